#include "rows.hpp"

namespace {

/// A tensor, an index for each of its elements and, if `with_source`, a value for each.
Cases index_each(bool with_source) {
    return [=](const Scale& scale) {
        std::vector<Case> cases = along_axes()(scale);
        cases.push_back({"vector", {{{scale.elements()}}}, 0});
        for (Case& each : cases) {
            const Extents shape = each.inputs[0].shape;
            each.inputs.push_back({shape, indices_below(shape[each.axis])});
            if (with_source) each.inputs.push_back({shape});
        }
        return cases;
    };
}

/// The same with one list of indices, as long as the axis.
Cases index_list(bool with_source) {
    return [=](const Scale& scale) {
        std::vector<Case> cases = along_axes()(scale);
        cases.push_back({"vector", {{{scale.elements()}}}, 0});
        cases.push_back({"embedding", {{scale.rows_of(32)}}, 0});
        for (Case& each : cases) {
            const Extents shape = each.inputs[0].shape;
            each.inputs.push_back({{shape[each.axis]}, indices_below(shape[each.axis])});
            if (with_source) each.inputs.push_back({shape});
        }
        return cases;
    };
}

std::vector<Case> one_list(const Scale& scale) {
    const auto picking = [](const char* label, const Extents& shape) -> Case {
        return {label, {{shape}, {{shape[0]}, indices_below(shape[0])}}};
    };
    return {picking("rows", scale.matrix()), picking("vector", {scale.elements()})};
}

std::vector<Case> two_lists(const Scale& scale) {
    const Extents shape = scale.matrix(), list{scale.elements()};
    return {{"two tensors", {{shape}, {list, indices_below(shape[0])}, {list, indices_below(shape[1])}}}};
}

std::vector<Case> masked(const Scale& scale) {
    const Extents shape = scale.matrix();
    return {{"contiguous", {{shape}, {shape, flags()}}},
            {"sparse", {{shape}, {shape, flags(0.02)}}},
            {"transposed", {transposed(shape), {shape, flags()}}},
            {"broadcast", {{shape}, {{shape[1]}, flags()}}}};
}

std::vector<Case> one_mask(const Scale& scale) { return {{"mask", {{scale.matrix()}, {scale.matrix(), flags()}}}}; }

std::vector<Case> masks(const Scale& scale) {
    return {{"half", {{scale.matrix(), flags()}}}, {"sparse", {{scale.matrix(), flags(0.02)}}}};
}

template <class Index>
Tensor with_zeros(const Tensor& x, const Index& index) {
    Tensor result = EITHER(x, x.clone());
    EITHER(result.set(index, 0), result.index_put_({index}, 0));
    return result;
}

} // namespace

int main() {
    serve({
        {"gather", index_each(false), OP(gather(a, axis, b))},
        {"scatter", index_each(true), OP(scatter(a, axis, b, c)), {.same_values = false}},
        {"scatter_add", index_each(true), OP(scatter_add(a, axis, b, c))},
        {"index_select", index_list(false), OP(index_select(a, axis, b))},
        {"index_add", index_list(true), OP(index_add(a, axis, b, c))},
        {"index", one_list, OP(a.index({b}))},
        {"index", two_lists, OP(a.index({b, c}))},
        {"index", one_mask, OP(a.index({b}))},
        {"set", one_list, OP(with_zeros(a, b))},
        {"set", one_mask, OP(with_zeros(a, b))},
        {"set", unary(), OP(with_zeros(a, indexing::Slice(1, indexing::None, 2)))},
        {"masked_fill", masked, OP(masked_fill(a, b, 1))},
        {"masked_select", masked, OP(masked_select(a, b))},
        {"nonzero", masks, OP(nonzero(a)), {.dtypes = "boolean"}},
    });
}
