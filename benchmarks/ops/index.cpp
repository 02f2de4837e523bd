#include "rows.hpp"

namespace {

std::vector<Case> one_matrix(const Scale& scale) { return {{"contiguous", {{scale.matrix()}}}}; }
std::vector<Case> one_cube(const Scale& scale) { return {{"contiguous", {{scale.cube()}}}}; }

std::vector<Case> two_along_axes(const Scale& scale) {
    const Input x{scale.cube()};
    return {{"first axis", {x, x}, 0}, {"middle axis", {x, x}, 1}, {"last axis", {x, x}, 2}};
}

} // namespace

int main() {
    serve({
        {"transpose", one_matrix, OP(contiguous(transpose(a, 0, 1)))},
        {"permute", one_cube, OP(contiguous(permute(a, {2, 0, 1})))},
        {"slice", along_axes(), OP(contiguous(slice(a, axis, 0, a.size(axis), 2)))},
        {"stack", two_along_axes, OP(stack({a, b}, axis))},
    });
}
