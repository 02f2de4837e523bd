#include "rows.hpp"

namespace {

std::vector<Case> one_matrix(const Scale& scale) { return {{"contiguous", {{scale.matrix()}}}}; }
std::vector<Case> one_cube(const Scale& scale) { return {{"contiguous", {{scale.cube()}}}}; }

std::vector<Case> matrices(const Scale& scale) {
    return {{"wide", {{scale.matrix()}}},
            {"short rows", {{scale.rows_of(3)}}},
            {"few rows", {{{3, scale.elements() / 3}}}}};
}

std::vector<Case> two_along_axes(const Scale& scale) {
    const Input x{scale.cube()}, swapped = transposed(scale.cube());
    return {{"first axis", {x, x}, 0},
            {"middle axis", {x, x}, 1},
            {"last axis", {x, x}, 2},
            {"last axis, transposed", {swapped, swapped}, 2}};
}

std::vector<Case> short_rows(const Scale& scale) { return {{"short rows", {{scale.rows_of(3)}, {scale.rows_of(3)}}}}; }

std::vector<Case> one_vector(const Scale& scale) { return {{"contiguous", {{{scale.pick(10, 316, 3162)}}}}}; }

template <class List>
Tensor joined_backwards(List pieces, int64_t axis) {
    std::reverse(pieces.begin(), pieces.end());
    return cat(pieces, axis);
}

} // namespace

#define PAD(name, ...) OP(EITHER(pad(a, __VA_ARGS__, {.mode = PadMode::name}), pad(a, __VA_ARGS__, #name)))

int main() {
    serve({
        {"transpose", matrices, OP(contiguous(transpose(a, 0, 1)))},
        {"permute", one_cube, OP(contiguous(permute(a, {2, 0, 1})))},
        {"slice", along_axes(), OP(contiguous(slice(a, axis, 0, a.size(axis), 2)))},
        {"narrow", along_axes(), OP(contiguous(narrow(a, axis, 1, a.size(axis) - 2)) * 2)},
        {"unsqueeze", one_matrix, OP(squeeze(unsqueeze(a, 1), 1))},
        {"stack", two_along_axes, OP(stack({a, b}, axis))},
        {"cat", two_along_axes, OP(cat({a, b}, axis))},
        {"cat", short_rows, OP(cat({a, b}, 1))},
        {"chunk", along_axes(), OP(joined_backwards(chunk(a, 4, axis), axis))},
        {"unbind", along_axes(), OP(stack(unbind(a, axis), 0))},
        {"flip", along_axes(), OP(flip(a, {axis}))},
        {"roll", along_axes(), OP(roll(a, {3}, {axis}))},
        {"repeat", unary(), OP(EITHER(repeat(a, {2, 2}), a.repeat({2, 2})))},
        {"repeat_interleave", along_axes(), OP(repeat_interleave(a, 2, axis))},
        {"pad constant", one_cube, PAD(constant, {2, 2, 2, 2})},
        {"pad reflect", one_cube, PAD(reflect, {2, 2, 2, 2})},
        {"pad replicate", one_cube, PAD(replicate, {2, 2, 2, 2})},
        {"pad circular", one_cube, PAD(circular, {2, 2, 2, 2})},
        {"tril", unary(), OP(tril(a))},
        {"triu", one_cube, OP(triu(a, 1))},
        {"diag", one_vector, OP(diag(a))},
        {"trace", one_matrix, OP(trace(a))},
    });
}
