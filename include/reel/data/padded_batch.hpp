// Batches of elements that differ in length.
#pragma once

#include <reel/base/scalar.hpp>
#include <reel/data/batch.hpp>

namespace reel::data {

struct PaddingOptions {
    /// A shape for each component, where -1 stands for the largest size in the batch. Without any, all are -1.
    std::vector<Shape> shapes = {};
    /// One for each component, or one for all. Without any, 0.
    std::vector<Scalar> values = {};
    /// Leaves out batches that are short.
    bool drop_remainder = false;
};

} // namespace reel::data

namespace reel::detail::pipeline {

Ref<Source> padded(const Ref<Source>& input, int64_t size, const data::PaddingOptions& options);

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
#include <reel/core/creation.hpp>
#include <reel/ops/pad.hpp>

namespace reel::detail::pipeline {

/// A template only so that other programs do not compile `pad`.
template <class Options>
struct Padding {
    const char* stage;
    const Options& options;
    /// The size of open axes, or -1 for the largest in the batch.
    int64_t open_size = -1;

    Tensor operator()(LeanSpan<const Element> elements, size_t index) const {
        const size_t count = elements[0].size(), shapes = options.shapes.size(), values = options.values.size();
        if ((shapes > 0 && shapes != count) || (values > 1 && values != count))
            fail(stage, "the elements have ", count, " components, but there are ", shapes, " shapes and ", values,
                 " padding values; give one for each");
        std::vector<Tensor> parts = column_of(stage, elements, index);
        const Shape shape = padded_shape(parts, index, elements[0]);
        const Scalar value = values ? options.values[values > 1 ? index : 0] : Scalar(0);
        require_representable(stage, value, parts[0].dtype());
        if (recording && std::any_of(parts.begin(), parts.end(), [](const Tensor& x) { return x.requires_grad(); }))
            return with_gradients(parts, shape, value);

        const Tensor batch = full(shape.inserted(0, std::ssize(parts)), value, parts[0].dtype(), parts[0].device());
        const View first = batch.layout().selected(0, 0);
        for (int64_t i = 0; i < std::ssize(parts); ++i)
            copy_elements(first.restrided(parts[i].shape(), first.strides, i * first.numel), parts[i].layout());
        return batch;
    }

    Shape padded_shape(const std::vector<Tensor>& parts, size_t index, const Element& element) const {
        const View& first = parts[0].layout();
        Shape asked = first.shape, largest = first.shape;
        for (int axis = 0; axis < first.rank(); ++axis) asked[axis] = axis == 0 ? open_size : -1;
        if (!options.shapes.empty()) asked = options.shapes[index];
        if (asked.rank() != first.rank())
            fail(stage, "component ", label_of(element, index), " has the shape ", first.shape,
                 ", which cannot be padded to ", asked, "; give a size or -1 for each axis");
        for (int axis = 0; axis < first.rank() && !options.shapes.empty(); ++axis)
            if (asked[axis] < 0) asked[axis] = open_size;

        for (size_t i = 0; i < parts.size(); ++i) {
            const View& part = parts[i].layout();
            if (part.rank() != first.rank() || part.dtype != first.dtype || part.device != first.device)
                refuse_unlike(stage, label_of(element, index), first, part, i, "padding mends only the sizes");
            for (int axis = 0; axis < first.rank(); ++axis) {
                if (asked[axis] >= 0 && part.shape[axis] > asked[axis])
                    fail(stage, "component ", label_of(element, index), " has the shape ", part.shape,
                         ", which does not fit in ", asked, "; cut it in a map, or pad to more");
                largest[axis] = std::max({largest[axis], part.shape[axis], asked[axis]});
            }
        }
        return largest;
    }

    static Tensor with_gradients(std::vector<Tensor>& parts, const Shape& shape, Scalar value) {
        for (Tensor& part : parts) {
            Shape amounts;
            for (int axis = shape.rank(); axis-- > 0;) {
                amounts.push_back(0);
                amounts.push_back(shape[axis] - part.size(axis));
            }
            if (part.shape() != shape) part = pad(part, amounts, {.value = value});
        }
        return stack(parts);
    }
};

REEL_BEGIN_OPS(PaddedBatch)
REEL_OP(Ref<Source>) padded(const Ref<Source>& input, int64_t size, const data::PaddingOptions& options) {
    return batching_stage("padded_batch", input, size, options.drop_remainder,
                          [options](LeanSpan<const Element> elements, size_t index) {
                              return Padding<data::PaddingOptions>{"padded_batch", options}(elements, index);
                          });
}
REEL_END_OPS(PaddedBatch)

} // namespace reel::detail::pipeline
#endif
