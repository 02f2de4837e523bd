// Kernels trust the functions that call them, and a file deserves no trust. So each op has a check, which refuses what
// no such function would pass on, brings the inputs into the memory order that the kernel needs, and applies the op.
#pragma once

#include <reel/ops/shape.hpp>
#include <reel/saved/value.hpp>

namespace reel::detail::saved {

/// An op whose last by-product only its kernels understand. The inputs end with that.
struct Forward {
    const Op* op;
    Attributes attributes;
    ir::Tensors inputs;
    Tensor result;
};

class OpCall {
public:
    const Op& op;
    const Node& node;
    const Values& given;
    ir::Tensors inputs = tensors_of(given);
    Attributes attributes = {{}, {node.reals[0], node.reals[1]}};
    bool hides_byproduct = false;

    static void need(bool condition) { require(condition, "its inputs or attributes do not fit it"); }

    /// The numbers of inputs and of integers.
    void takes(size_t count, size_t integers) {
        need(inputs.size() == count && node.ints.size() == integers && integers <= max_rank);
        for (const int64_t number : node.ints) attributes.ints.push_back(number);
    }
    /// For as many integers as there are.
    void takes(size_t count) { takes(count, node.ints.size()); }

    int64_t integer(size_t i, int64_t least, int64_t most) const {
        need(i < node.ints.size() && node.ints[i] >= least && node.ints[i] <= most);
        return node.ints[i];
    }
    bool flag(size_t i) const { return integer(i, 0, 1) != 0; }
    /// Of the first input. A scalar has axis 0.
    int axis(size_t i) const { return static_cast<int>(integer(i, 0, std::max((*this)[0].rank() - 1, 0))); }
    double fraction(size_t i) const {
        need(node.reals[i] >= 0 && node.reals[i] <= 1);
        return node.reals[i];
    }

    /// A copy, since a check may replace the input.
    View operator[](size_t i) const { return item(inputs, i).layout(); }
    View floating(size_t i, int least_rank = 0, int most_rank = max_rank) const {
        const View x = (*this)[i];
        need(is_floating(x.dtype) && x.rank() >= least_rank && x.rank() <= most_rank);
        return x;
    }
    void is(size_t i, const Shape& shape, DType dtype) const {
        need((*this)[i].shape == shape && (*this)[i].dtype == dtype);
    }
    void is_key(size_t i) const { is(i, {}, i64); }
    /// Also makes it contiguous. An optional one may be empty instead.
    void is_dense(size_t i, const Shape& shape, DType dtype, bool optional = false) {
        is(i, optional && (*this)[i].numel == 0 ? (*this)[i].shape : shape, dtype);
        inputs[i] = contiguous(inputs[i]);
    }
    void lay_out(size_t i, const View& like) {
        is(i, like.shape, like.dtype);
        inputs[i] = ir::laid_out(inputs[i], like);
    }
    /// For parameters that are checked here and not by the kernel.
    template <class T>
    const T* known(size_t i, const Shape& shape) const {
        is(i, shape, dtype_of<T>);
        need(!inputs[i].is_traced() && (*this)[i].contiguous);
        return (*this)[i].template as<T>();
    }

    bool is_tracked() const {
        return std::any_of(inputs.begin(), inputs.end(), [](const Tensor& x) { return x.requires_grad(); });
    }
    /// Whether the file has that by-product filled.
    bool wants(size_t byproduct) const {
        const Sizes& shape = item(node.results, 1 + byproduct).shape;
        return std::find(shape.begin(), shape.end(), 0) == shape.end();
    }
    /// It has no memory: the trace plans that.
    void add_byproduct(const View& layout, bool wanted = true) {
        inputs.push_back(Tensor(Ref<Array>(new Array([&] { return wanted ? layout : View(0, layout.dtype); }))));
    }

    Tensor apply(bool in_place = false) const {
        LeanVector<const Tensor*> all;
        for (const Tensor& input : inputs) all.push_back(&input);
        return detail::apply(op, all, attributes, in_place && node.overwrites ? Overwrite::first : Overwrite::nothing);
    }
};

using Check = Tensor (*)(OpCall&);

} // namespace reel::detail::saved
