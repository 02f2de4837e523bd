#include "rows.hpp"

namespace {

/// Operands whose axes have the given letters. `sizes` holds the sizes of a, b, c and so on, at each scale.
Cases lettered(const std::vector<std::string>& operands, const std::array<Extents, 3>& sizes) {
    return [=](const Scale& scale) -> std::vector<Case> {
        std::vector<Input> inputs;
        for (const std::string& letters : operands) {
            Extents shape;
            for (const char letter : letters) shape.push_back(scale(sizes[scale.level][letter - 'a']));
            inputs.push_back({shape});
        }
        return {{"contiguous", inputs}};
    };
}

} // namespace

int main() {
    const std::array<Extents, 3> line{{{100}, {100'000}, {10'000'000}}};
    const std::array<Extents, 3> matrix{{{10, 10}, {250, 400}, {2500, 4000}}};
    const std::array<Extents, 3> points{{{33, 3}, {33'000, 3}, {3'300'000, 3}}};
    const std::array<Extents, 3> batch{{{4, 5, 5, 5}, {40, 50, 50, 50}, {500, 100, 100, 100}}};
    const std::array<Extents, 3> heads{{{2, 4, 3, 4, 4}, {8, 50, 8, 32, 50}, {32, 200, 8, 64, 200}}};
    const std::array<Extents, 3> chain{{{10, 10, 10, 10}, {200, 300, 200, 20}, {1000, 2000, 1000, 50}}};
    serve({
        {"dot", lettered({"a", "a"}, line), OP(dot(a, b))},
        {"outer", lettered({"a", "b"}, matrix), OP(outer(a, b))},
        {"bmm", lettered({"abc", "acd"}, batch), OP(bmm(a, b))},
        {"tensordot", lettered({"abc", "cbd"}, batch), OP(tensordot(a, b, {1, 2}, {1, 0}))},
        {"einsum of rows", lettered({"ab", "ab"}, matrix), OP(einsum("ab,ab->a", {a, b}))},
        {"einsum of short rows", lettered({"ab", "ab"}, points), OP(einsum("ab,ab->a", {a, b}))},
        {"einsum of columns", lettered({"ab", "ab"}, matrix), OP(einsum("ab,ab->b", {a, b}))},
        {"einsum of a transpose", lettered({"ab", "ba"}, matrix), OP(einsum("ab,ba->", {a, b}))},
        {"einsum of outer products", lettered({"ab", "ac"}, batch), OP(einsum("ab,ac->abc", {a, b}))},
        {"einsum of matrices and vectors", lettered({"abc", "ac"}, batch), OP(einsum("abc,ac->ab", {a, b}))},
        {"einsum over a middle axis", lettered({"abc", "db"}, batch), OP(einsum("abc,db->adc", {a, b}))},
        {"einsum of attention scores", lettered({"abcd", "aecd"}, heads), OP(einsum("abcd,aecd->acbe", {a, b}))},
        {"einsum of a chain", lettered({"ab", "bc", "cd"}, chain), OP(einsum("ab,bc,cd->ad", {a, b, c}))},
    });
}
