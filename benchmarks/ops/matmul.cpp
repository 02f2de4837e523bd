// The scale is that of the largest operand, except where that would be a second's work.
#include "rows.hpp"

namespace {

using Triple = std::array<int64_t, 3>;

/// [m, k] x [k, n] in all four transpositions, given each size at the three scales. With a batch, of so many matrices.
Cases products(Triple m, Triple k, Triple n, Triple batch = {}) {
    return [=](const Scale& scale) -> std::vector<Case> {
        const auto size = [&](const Triple& sizes) { return scale(sizes[scale.level]); };
        Extents a{size(m), size(k)}, b{size(k), size(n)};
        if (batch[0] > 0)
            for (Extents* shape : {&a, &b}) shape->insert(shape->begin(), size(batch));
        return {{"NN", {{a}, {b}}},
                {"NT", {{a}, transposed(b)}},
                {"TN", {transposed(a), {b}}},
                {"TT", {transposed(a), transposed(b)}}};
    };
}

Cases batches_of(int64_t side) {
    const Triple sides{side, side, side};
    const int64_t each = side * side;
    return products(sides, sides, sides, {100 / each + 1, 100'000 / each, 10'000'000 / each});
}

std::vector<Case> broadcast_batch(const Scale& scale) {
    const int64_t count = scale.pick(4, 40, 1000), side = scale.pick(5, 50, 100);
    const Input batch{{count, side, side}}, matrix{{side, side}};
    return {{"right shared", {batch, matrix}},
            {"left shared", {matrix, batch}},
            {"right shared, TN", {transposed(batch.shape), matrix}},
            {"both", {{{scale.pick(2, 5, 25), 1, side, side}}, {{scale.pick(2, 8, 40), side, side}}}}};
}

std::vector<Case> with_vector(const Scale& scale) {
    const Extents matrix = scale.matrix(), cube = scale.cube(), narrow = scale.rows_of(5);
    const Input row{{matrix[0]}}, column{{matrix[1]}}, all{{scale.elements()}};
    return {{"matrix-vector, N", {{matrix}, column}},
            {"matrix-vector, T", {transposed(matrix), column}},
            {"vector-matrix, N", {row, {matrix}}},
            {"vector-matrix, T", {row, transposed(matrix)}},
            {"narrow matrix-vector", {{narrow}, {{narrow[1]}}}},
            {"vector-narrow matrix", {{{narrow[0]}}, {narrow}}},
            {"batched matrix-vector", {{cube}, {{cube[0], cube[2], 1}}}},
            {"batched vector-matrix", {{{cube[0], 1, cube[1]}}, {cube}}},
            {"dot", {all, all}}};
}

std::vector<Case> layer(const Scale& scale) {
    const int64_t batch = scale.pick(8, 128, 512), in = scale.pick(12, 400, 2000), out = scale.pick(10, 250, 1500);
    return {{"with bias", {{{batch, in}}, {{out, in}}, {{out}}}}};
}

} // namespace

int main() {
    const Triple side{10, 316, 1500}, few{3, 8, 8}, wide{10, 316, 3162}, narrow{4, 16, 32}, many{25, 6250, 312'500};
    const Triple count{4, 40, 1000}, block{5, 50, 100}, integer_side{10, 316, 700};
    serve({
        {"square", products(side, side, side), OP(matmul(a, b))},
        {"few rows", products(few, wide, wide), OP(matmul(a, b))},
        {"few columns", products(wide, wide, few), OP(matmul(a, b))},
        {"shallow", products(wide, few, wide), OP(matmul(a, b))},
        {"tall", products(many, narrow, narrow), OP(matmul(a, b))},
        {"deep", products(narrow, many, narrow), OP(matmul(a, b))},
        {"batched", products(block, block, block, count), OP(matmul(a, b))},
        {"batched 2x2", batches_of(2), OP(matmul(a, b))},
        {"batched 4x4", batches_of(4), OP(matmul(a, b))},
        {"batched 16x16", batches_of(16), OP(matmul(a, b))},
        {"broadcast", broadcast_batch, OP(matmul(a, b))},
        {"vector", with_vector, OP(matmul(a, b))},
        {"linear", layer, OP(linear(a, b, c))},
        {"integer", products(integer_side, integer_side, integer_side), OP(matmul(a, b)), {.dtypes = "i64 i32"}},
    });
}
