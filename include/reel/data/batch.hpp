#pragma once

#include <reel/data/source.hpp>

namespace reel::data {

struct BatchOptions {
    /// Leaves out a last batch that is short.
    bool drop_remainder = false;
};

} // namespace reel::data

namespace reel::detail::pipeline {

Ref<Source> batched(const Ref<Source>& input, int64_t size, data::BatchOptions options);

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
#include <reel/ops/join.hpp>

#include <cstring>

namespace reel::detail::pipeline {

/// Whether a component of these elements can be copied as bytes: gapless rows of one table, with no gradient to keep.
inline bool are_plain_rows(std::span<const Element> elements, size_t index) {
    const Record* const table = elements[0].record.get();
    for (const Element& element : elements)
        if (element.record.get() != table || element.row == Element::whole) return false;
    const Tensor& column = table->components[index];
    return !(column.requires_grad() && recording) && column.layout().selected(0, 0).contiguous;
}

inline Tensor gather_rows(std::span<const Element> elements, size_t index) {
    const View& column = elements[0].record->components[index].layout();
    const int64_t count = std::ssize(elements);
    Shape shape = column.shape;
    shape[0] = count;
    Tensor batch(new_array(shape, column.dtype));
    const int64_t bytes = batch.layout().bytes() / count, stride = column.strides[0] * size_of(column.dtype);
    if (bytes == 0) return batch;
    // Shuffled rows miss the cache, so ask for them early. The processor follows a long row by itself.
    constexpr int64_t rows_ahead = 8, cache_line = 64, longest_prefetch = 1024;
    const int64_t prefetched = std::min(bytes, longest_prefetch);
    for (int64_t i = -rows_ahead; i < count; ++i) {
        if (i + rows_ahead < count) {
            const std::byte* const row = column.data + elements[i + rows_ahead].row * stride;
            for (int64_t at = 0; at < prefetched; at += cache_line) __builtin_prefetch(row + at);
            __builtin_prefetch(row + prefetched - 1);
        }
        if (i >= 0) std::memcpy(batch.layout().data + i * bytes, column.data + elements[i].row * stride, bytes);
    }
    return batch;
}

inline Tensor stack_components(std::span<const Element> elements, size_t index) {
    std::vector<Tensor> parts(elements.size());
    for (size_t i = 0; i < parts.size(); ++i) {
        parts[i] = component_of(elements[i], index);
        const View &first = parts[0].layout(), &part = parts[i].layout();
        if (part.shape != first.shape || part.dtype != first.dtype)
            fail("batch", "elements must agree in dtype and shape, but component ", index, " is ", first.dtype, " ",
                 first.shape, " in the batch's element 0 and ", part.dtype, " ", part.shape, " in its element ", i,
                 "; make them alike in a map");
    }
    return stack(parts);
}

class Batch final : public Source {
public:
    Batch(Ref<Source> input, int64_t size, bool drop_remainder)
        : input_(std::move(input)), size_(size), smallest_(drop_remainder ? size : 1) {}
    std::unique_ptr<Stream> open() const override { return open_pass<Pass>(*this); }
    int64_t cardinality() const override {
        const int64_t count = input_->cardinality();
        return count < 0 ? count : count / size_ + (count % size_ >= smallest_);
    }

private:
    struct Pass final : Stream {
        const Batch& stage;
        std::unique_ptr<Stream> input = stage.input_->open();
        std::vector<Element> elements;

        explicit Pass(const Batch& batch) : stage(batch) {}
        bool next(Element& element) override {
            elements.clear();
            while (std::ssize(elements) < stage.size_ && input->next(element)) elements.push_back(std::move(element));
            if (std::ssize(elements) < stage.smallest_) return false;
            std::vector<Tensor> components(elements[0].record->components.size());
            for (size_t i = 0; i < components.size(); ++i)
                components[i] = are_plain_rows(elements, i) ? gather_rows(elements, i) : stack_components(elements, i);
            elements.clear();
            element = {Ref<Record>(new Record{{}, std::move(components)})};
            return true;
        }
    };

    Ref<Source> input_;
    int64_t size_, smallest_;
};

REEL_DEFINE Ref<Source> batched(const Ref<Source>& input, int64_t size, data::BatchOptions options) {
    if (size < 1) fail("batch", "the size must be positive, not ", size);
    return Ref<Source>(new Batch(input, size, options.drop_remainder));
}

} // namespace reel::detail::pipeline
#endif
