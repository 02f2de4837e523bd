#include "op_case.hpp"

namespace reel::testing {

void for_each_op(void (*test)(const OpCase&)) {
    for (const OpCase& op : op_cases()) DYNAMIC_SECTION(op.name) test(op);
}

Sample::Sample(const OpCase& row, DType input_dtype, int64_t size) : op(row), dtype(input_dtype) {
    Random random(size);
    for (const Input& input : op.inputs) {
        Shape shape;
        for (const int64_t given : input.shape) shape.push_back(given == n ? size : given);
        values.push_back(random.values(shape, input.fixed_dtype.value_or(dtype), input.domain));
    }
}

Tensor Sample::input(size_t i, const Layout& layout, Tracked tracked) const {
    return to_tensor(values[i], op.inputs[i].fixed_dtype.value_or(dtype), layout, varies(i) ? tracked : Tracked::no);
}

Tensors Sample::inputs(Tracked tracked) const {
    Tensors result;
    for (size_t i = 0; i < values.size(); ++i) result.push_back(input(i, {}, tracked));
    return result;
}

Holds Sample::expected() const {
    const DType result = *op.result_dtype(dtype);
    const double relative = op.ulps * epsilon(result);
    if (!op.elementwise) return {op.reference(values), result, {relative, relative}};
    // Below the smallest normal number, the spacing stops shrinking.
    const double smallest = result == f32 ? std::numeric_limits<float>::min() : std::numeric_limits<double>::min();
    return {op.reference(values), result, {relative, op.underflows ? smallest : relative * smallest, true}};
}

Tensor upstream_for(const Tensor& output, const Layout& layout, Tracked tracked) {
    return to_tensor(Random(99).values(output.shape(), f32, {-1, 1}), output.dtype(), layout, tracked);
}

Tensors gradients_of(const OpCase& op, const Tensors& inputs, const Layout& upstream, bool create_graph) {
    const Tensor output = op.call(inputs);
    return grad(output, tracked_among(inputs),
                {.grad_output = upstream_for(output, upstream), .create_graph = create_graph});
}

Tensors tracked_among(const Tensors& tensors) {
    Tensors result;
    for (const Tensor& x : tensors)
        if (x.requires_grad()) result.push_back(x);
    return result;
}

} // namespace reel::testing
