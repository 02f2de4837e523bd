#include "rows.hpp"

namespace {

Cases with_classes(int64_t classes) {
    return [=](const Scale& scale) -> std::vector<Case> {
        const Extents shape = scale.rows_of(classes);
        return {{"new", {{{shape[0]}, indices_below(shape[1])}}, shape[1]}};
    };
}

/// The axis stands for the number of samples.
std::vector<Case> weights(const Scale& scale) {
    const Values weight = without_gradient(above_zero);
    const Extents shape = scale.matrix();
    return {{"one of each row", {{shape, weight}}, 1},
            {"half of each row", {{shape, weight}}, shape[1] / 2},
            {"few of one row", {{{scale.elements()}, weight}}, 10}};
}

} // namespace

int main() {
    constexpr RowOptions drawn{.same_values = false};
    serve({
        {"full", no_inputs, OP(full(shape, 3, dtype))},
        {"zeros_like", unary(without_gradient(any_sign)), OP(zeros_like(a))},
        {"arange", no_inputs, OP(arange(shape[0] * shape[1], dtype))},
        {"eye", no_inputs, OP(eye(shape[0], shape[1], dtype))},
        {"linspace", no_inputs, OP(linspace(1, 2, shape[0] * shape[1], dtype))},
        {"logspace", no_inputs, OP(logspace(1, 2, shape[0] * shape[1], 10, dtype))},
        {"one_hot", with_classes(20), OP(one_hot(a, axis)), {"i64"}},
        {"rand", no_inputs, OP(rand(shape, dtype)), drawn},
        {"randn", no_inputs, OP(randn(shape, dtype)), drawn},
        {"randint", no_inputs, OP(randint(1000, shape, dtype)), {"i64 i32", false}},
        {"randperm", no_inputs, OP(randperm(shape[0] * shape[1], dtype)), {"i64", false}},
        {"uniform", no_inputs, OP(EITHER(uniform(-1, 2, shape, dtype), empty(shape, dtype).uniform_(-1, 2))), drawn},
        {"normal", no_inputs, OP(EITHER(normal(1, 2, shape, dtype), empty(shape, dtype).normal_(1, 2))), drawn},
        // libtorch lacks it, and Python's takes longer than one normal draw.
        {"trunc_normal", no_inputs, OP(EITHER(trunc_normal(shape, {.dtype = dtype}), randn(shape, dtype))), drawn},
        {"bernoulli", unary(without_gradient(between(0, 1))), OP(bernoulli(a)), drawn},
        {"multinomial", weights, OP(multinomial(a, axis)), drawn},
        {"multinomial with replacement", weights, OP(multinomial(a, axis, true)), drawn},
    });
}
