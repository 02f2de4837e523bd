#include "../support/matchers.hpp"

#include <reel/reel.hpp>

namespace reel::testing {

TEST_CASE("einsum takes its operands in a list or one by one, tensors or variables") {
    const Variable a(reshape(arange(6, f32), {2, 3})), b(ones({3, 2}));
    const Tensor expected = matmul(a, b);
    CHECK_THAT(einsum("ij,jk->ik", {a, b}), equals(expected));
    CHECK_THAT(einsum("ij,jk->ik", a, b.value()), equals(expected));
    CHECK_THAT(einsum(std::string("ij,jk"), std::vector{a, b}), equals(expected));
    CHECK_THAT(einsum("ij->ji", {a}), equals(transpose(a, 0, 1)));
    CHECK_THAT(einsum("", tensor(2.F)), equals(tensor(2.F)));
}

TEST_CASE("einsum promotes operands of different dtypes") {
    CHECK_THAT(einsum("i,i", tensor({1, 2}), tensor({0.5F, 2.F})), equals(tensor(4.5F)));
    CHECK_THAT(einsum("ij,j->", full({2, 2}, 200, u8), full(2, 2, u8)), equals(tensor(1600)));
}

TEST_CASE("einsum picks an order that spares it a huge partial product") {
    const int64_t n = 1'000'000; // from left to right there would be n * n elements
    const Tensor v = ones(n, f64), column = ones({n, 2}, f64);
    CHECK_THAT(einsum("i,j,i,j->", v, v, v, v), equals(tensor(1e12)));
    CHECK_THAT(einsum("ia,ja,jb->ib", column, column, column), equals(full({n, 2}, 2 * n, f64)));
}

TEST_CASE("einsum contracts a long chain") {
    std::string equation = "a";
    std::vector<Tensor> operands{ones(2, f64)};
    for (char letter = 'a'; letter < 'z'; ++letter) {
        equation += {',', letter, static_cast<char>(letter + 1)};
        operands.push_back(ones({2, 2}, f64));
    }
    CHECK_THAT(einsum(equation, operands), equals(full(2, 1 << 25, f64)));
}

TEST_CASE("einsum copies no operand whose axes merge where they lie") {
    const Tensor x = permute(ones({100, 200, 300}), {2, 0, 1}), y = ones({200, 100});
    const auto contract = [&] { return einsum("kij,ji->k", x, y); };
    CHECK_THAT(contract(), equals(full(300, 20'000.)));
    release_cached_memory();
    const auto before = memory_stats().reserved_bytes;
    CHECK(contract().numel() == 300);
    CHECK(memory_stats().reserved_bytes - before < x.numel() * 2);
}

TEST_CASE("a long dot product is accurate, and the same for any number of threads") {
    const Tensor a = full(5'000'003, 0.1), product = dot(a, ones(5'000'003));
    CHECK_THAT(product, near(tensor(500'000.3F), 4e-6)); // equal terms round alike; one long sum is 4% off
    const Threads threads(3);
    CHECK_THAT(dot(a, ones(5'000'003)), equals(product));
}

TEST_CASE("the cosine with a zero vector is zero, with PyTorch's finite gradient") {
    const Variable a(zeros({1, 2}));
    const Tensor cosine = cosine_similarity(a, tensor({3.F, 4.F}, {1, 2}));
    CHECK_THAT(cosine, equals(zeros(1)));
    CHECK_THAT(grad(cosine, {a})[0], near(tensor({6e7F, 8e7F}, {1, 2})));
}

TEST_CASE("einsum says what is wrong with an equation") {
    const Tensor a = zeros({2, 3}), b = zeros({4, 5});
    CHECK_ERROR(einsum("ij,jk", a), "einsum", "\"ij,jk\"", "2 operands", "1");
    CHECK_ERROR(einsum("ij"), "einsum", "0 were given");
    CHECK_ERROR(einsum("ijk", a), "einsum", "3 letters", "[2, 3]");
    CHECK_ERROR(einsum("i", a), "einsum", "operand 0", "[2, 3]");
    CHECK_ERROR(einsum("ij,jk->ik", a, b), "einsum", "j the size 4", "[4, 5]", "3");
    CHECK_ERROR(einsum("...,...", a, b), "einsum", "... the size 4");
    CHECK_ERROR(einsum("ii", a), "einsum", "repeats i", "2 and 3");
    CHECK_ERROR(einsum("ij->k", a), "einsum", "k in its output");
    CHECK_ERROR(einsum("ij->ii", a), "einsum", "i twice");
    CHECK_ERROR(einsum("i1", a), "einsum", "'1' at position 1");
    CHECK_ERROR(einsum("i..j", a), "einsum", "'.' at position 1");
    CHECK_ERROR(einsum("ij->i->j", a), "einsum", "'-' at position 5");
    CHECK_ERROR(einsum("...i...", a), "einsum", "two ellipses");
    const Tensor deep = zeros({1, 1, 1, 1, 1, 1, 1});
    CHECK_ERROR(einsum("abcdefg,hijklmn", deep, deep), "einsum", "12 axes");
    CHECK_ERROR(einsum("i,i", ones(2, boolean), ones(2, boolean)), "einsum", "boolean");
}

TEST_CASE("products name themselves and the shapes that they refuse") {
    const Tensor a = zeros({2, 3}), b = zeros({4, 5});
    CHECK_ERROR(dot(zeros(2), zeros(3)), "dot", "[2] x [3]");
    CHECK_ERROR(dot(zeros(2), zeros(2, f64)), "dot", "f32", "f64");
    CHECK_ERROR(outer(a, zeros(3)), "outer", "[2, 3]");
    CHECK_ERROR(mv(a, zeros(2)), "mv", "[2, 3] x [2]");
    CHECK_ERROR(mm(a, zeros(3)), "mm", "[2, 3] x [3]");
    CHECK_ERROR(bmm(zeros({1, 2, 3}), zeros({4, 3, 2})), "bmm", "[1, 2, 3] x [4, 3, 2]");
    CHECK_ERROR(tensordot(a, b, 3), "tensordot", "3 axes", "[2, 3]");
    CHECK_ERROR(tensordot(a, b, 1), "tensordot", "axis 1 of [2, 3]", "axis 0 of [4, 5]");
    CHECK_ERROR(tensordot(a, b, {0, 1}, 0), "tensordot", "[0, 1] and [0]");
    CHECK_ERROR(tensordot(a, a, {0, 0}, {0, 1}), "tensordot", "twice");
    CHECK_ERROR(tensordot(a, a, 2, 0), "tensordot", "axis 2");
    CHECK_ERROR(cosine_similarity(a, b), "cosine_similarity", "[2, 3]", "[4, 5]");
}

} // namespace reel::testing
