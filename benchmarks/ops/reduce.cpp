#include "rows.hpp"

namespace {

/// The three axes, and then rows that are very short, long, and the whole tensor.
Cases any_length(Values a = any_sign) {
    return [=](const Scale& scale) {
        std::vector<Case> cases = along_axes(a)(scale);
        cases.push_back({"short rows", {{scale.rows_of(8), a}}, 1});
        cases.push_back({"one row", {{{scale.elements()}, a}}, 0});
        if (scale.level > 0) cases.push_back({"long rows", {{scale.rows_of(2000), a}}, 1});
        return cases;
    };
}

constexpr Values near_one = between(0.999, 1.001);

} // namespace

int main() {
    serve({
        {"sum", any_length(), OP(sum(a, axis))},
        {"sum of all", unary(), OP(sum(a))},
        {"sum of integers", along_axes(between(0, 100)), OP(sum(a, axis)), {.dtypes = "i32 u8"}},
        {"mean", along_axes(), OP(mean(a, axis))},
        {"prod", along_axes(near_one), OP(prod(a, axis))},
        {"max", any_length(), OP(EITHER(max(a, axis), amax(a, axis)))},
        {"min of all", unary(), OP(min(a))},
        {"argmax", any_length(), OP(argmax(a, axis))},
        {"any", along_axes(flags(0.001)), OP(any(a, axis)), {.dtypes = "boolean"}},
        {"count_nonzero", along_axes(), OP(count_nonzero(a, Shape{axis}))},
        {"var", any_length(), OP(var(a, Shape{axis}))},
        {"norm", along_axes(), OP(norm(a, 2, axis))},
        {"norm 1", along_axes(), OP(norm(a, 1, axis))},
        {"norm 3", along_axes(), OP(norm(a, 3, axis))},
        {"normalize", along_axes(), OP(EITHER(normalize(a, 2, axis), a / norm(a, 2, axis, true).clamp_min(1e-12)))},
        {"logsumexp", along_axes(), OP(logsumexp(a, axis))},
        {"softmax", any_length(), OP(softmax(a, axis))},
        {"log_softmax", any_length(), OP(log_softmax(a, axis))},
        {"cumsum", any_length(), OP(cumsum(a, axis))},
        {"cumprod", along_axes(near_one), OP(cumprod(a, axis))},
        {"sort", any_length(), OP(EITHER(sort(a, axis).values, std::get<0>(sort(a, true, axis, false))))},
        {"topk", any_length(), OP(EITHER(topk(a, 3, axis).values, std::get<0>(topk(a, 3, axis))))},
        {"median", any_length(), OP(EITHER(median(a, axis), std::get<0>(median(a, axis))))},
    });
}
