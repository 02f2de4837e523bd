// A refusal names the op, the rule and the actual values.
#include "../support/matchers.hpp"

namespace reel::testing {

TEST_CASE("elementwise ops explain what they refuse") {
    CHECK_ERROR(zeros({2, 3}) + zeros(4), "add", "[2, 3]", "[4]", "broadcast");
    CHECK_ERROR(zeros(0) * zeros(2), "mul", "[0]", "[2]");
    CHECK_ERROR(zeros(2) > zeros(3), "gt", "[2]", "[3]");
    CHECK_ERROR(-ones(2, boolean), "neg", "boolean", ".to(i64)");
    CHECK_ERROR(where(ones(2), 1, 0), "where", "boolean", "f32");
    CHECK_ERROR(where(ones(2, boolean), zeros(3), 0), "where", "[2]", "[3]");
    CHECK_ERROR(pow(arange(3), -1), "pow", "i64", "-1", ".to(f32)");
}

TEST_CASE("reductions explain what they refuse") {
    const Tensor x = zeros({2, 3});
    CHECK_ERROR(sum(x, 2), "sum", "axis 2", "[-2, 1]");
    CHECK_ERROR(mean(x, -3), "mean", "axis -3");
    CHECK_ERROR(sum(x, {1, -1}), "sum", "[1, -1]", "twice");
    CHECK_ERROR(mean(arange(3)), "mean", "i64", ".to(f32)");
    CHECK_ERROR(max(zeros({2, 0}), 1), "max", "empty", "[2, 0]");
    CHECK_ERROR(argmax(zeros(0)), "argmax", "empty");
    CHECK_ERROR(softmax(x, 2), "softmax", "axis 2");
}

TEST_CASE("products explain what they refuse") {
    CHECK_ERROR(matmul(zeros({64, 784}), zeros({256, 784})),
                "matmul: inner sizes differ: [64, 784] x [256, 784]; transpose the second?");
    CHECK_ERROR(matmul(zeros(3), zeros(4)), "matmul", "[3] x [4]");
    CHECK_ERROR(matmul(tensor(1.F), zeros(1)), "matmul", "[] x [1]");
    CHECK_ERROR(matmul(zeros({2, 1, 1}), zeros({3, 1, 1})), "matmul", "batch", "[2]", "[3]");
    CHECK_ERROR(matmul(zeros(2), zeros(2, f64)), "matmul", "f32", "f64");
    CHECK_ERROR(linear(zeros({5, 3}), zeros({2, 4})), "linear", "[5, 3]", "[2, 4]");
    CHECK_ERROR(linear(zeros({5, 4}), zeros({2, 4}), zeros(4)), "linear", "bias [4]", "[2, 4]");
    CHECK_ERROR(linear(zeros({5, 4}, f64), zeros({2, 4})), "linear", "f64", "f32");
    CHECK_ERROR(linear(zeros({5, 4}), zeros({2, 4}), zeros(2, f64)), "linear", "f64", "f32");
}

TEST_CASE("rearrangements explain what they refuse") {
    const Tensor x = zeros({2, 3});
    CHECK_ERROR(reshape(x, {4, 2}), "reshape", "[2, 3]", "6 elements", "[4, 2]");
    CHECK_ERROR(reshape(x, {4, -1}), "reshape", "[4, -1]");
    CHECK_ERROR(reshape(x, {-1, -1}), "reshape", "single -1");
    CHECK_ERROR(reshape(zeros({0, 3}), {0, -1}), "reshape", "determine");
    CHECK_ERROR(flatten(x, 1, 0), "flatten", "after");
    CHECK_ERROR(permute(x, {0, 0}), "permute", "[0, 0]", "[2, 3]");
    CHECK_ERROR(permute(x, 0), "permute", "[0]");
    CHECK_ERROR(transpose(x, 0, 2), "transpose", "axis 2");
    CHECK_ERROR(slice(x, 0, 0, 2, 0), "slice", "step", "0");
    CHECK_ERROR(slice(tensor(1), 0, 0), "slice", "scalar");
    CHECK_ERROR(select(x, 1, 3), "select", "index 3", "[2, 3]");
    CHECK_ERROR(select(x, 1, -4), "select", "index -4");
    CHECK_ERROR(expand(x, {2, 6}), "expand", "[2, 3]", "[2, 6]");
    CHECK_ERROR(expand(x, 3), "expand", "[3]");
    CHECK_ERROR(expand(x, {-1, 2, 3}), "negative");
    CHECK_ERROR(stack({}), "stack", "at least one");
    CHECK_ERROR(stack({x, zeros(3)}), "stack", "[2, 3]", "tensor 1", "[3]");
    CHECK_ERROR(stack({x}, 3), "stack", "axis 3");
}

TEST_CASE("losses explain what they refuse") {
    const Tensor logits = zeros({2, 4});
    CHECK_ERROR(mse_loss(zeros({3, 1}), zeros(3)), "mse_loss", "[3, 1]", "[3]");
    CHECK_ERROR(cross_entropy(logits, tensor({1, 4})), "cross_entropy", "label 4", "4 classes");
    CHECK_ERROR(cross_entropy(logits, tensor({-1, 0})), "cross_entropy", "label -1");
    CHECK_ERROR(cross_entropy(zeros({1, 0}), tensor({0})), "cross_entropy", "0 classes");
    CHECK_ERROR(cross_entropy(logits, zeros(2)), "cross_entropy", "integers", "f32");
    CHECK_ERROR(cross_entropy(logits, zeros({2, 1}, i64)), "cross_entropy", "[2, 4]", "[2, 1]");
    CHECK_ERROR(cross_entropy(tensor(1.F), tensor(0)), "cross_entropy", "logits []");
}

} // namespace reel::testing
