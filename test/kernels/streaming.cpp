// Results so large that they are stored past the caches, against the same work on their small parts.
#include "../support/matchers.hpp"

namespace reel::testing {
namespace {

/// Rows of f64 that start anywhere in a cache line.
constexpr int64_t rows = 6400, cols = 1003, band = 800;

void check_by_bands(const Tensor& whole, const auto& part) {
    for (int64_t row = 0; row < rows; row += band) {
        const auto cut = [=](const Tensor& x) { return slice(x, 0, row, row + band); };
        CHECK(all(cut(whole) == part(cut)).template item<bool>());
    }
}

TEST_CASE("a large elementwise result is that of its parts") {
    const Tensor x = rand({rows, cols}, f64), row = rand({cols}, f64), column = rand({rows, 1}, f64);
    check_by_bands(x * x, [&](auto cut) { return cut(x) * cut(x); });
    check_by_bands(x + row, [&](auto cut) { return cut(x) + row; });
    check_by_bands(column * row, [&](auto cut) { return cut(column) * row; });
    check_by_bands(where(column > 0.5, x, 2), [&](auto cut) { return where(cut(column) > 0.5, cut(x), 2); });
}

TEST_CASE("a large result with short rows is that of its columns") {
    const Tensor x = rand({2'000'003, 3}, f64), y = rand({3, 2'000'003}, f64), total = x + transpose(y, 0, 1);
    for (int64_t col = 0; col < 3; ++col)
        CHECK(all(select(total, 1, col) == select(x, 1, col) + select(y, 0, col)).item<bool>());
}

TEST_CASE("a large conversion is that of its parts") {
    const Tensor x = floor(rand({rows, cols}, f64) * 3);
    for (const DType dtype : {boolean, u8, i32, i64, f32})
        check_by_bands(x.to(dtype), [&](auto cut) { return cut(x).to(dtype); });
}

TEST_CASE("a large arange counts to its end") {
    const int64_t count = rows * cols - 1;
    for (const DType dtype : {i64, f64})
        CHECK(all(arange(1, count + 1, 1, dtype) == cumsum(ones({count}, dtype), 0)).item<bool>());
}

TEST_CASE("a large gradient of nll_loss has its entries at the labels") {
    const Variable scores(zeros({rows, cols}, f64));
    const Tensor labels = arange(rows) % cols;
    const Tensor gradient = grad(nll_loss(scores, labels), {scores})[0];
    CHECK(all((gradient != 0) == one_hot(labels, cols)).item<bool>());
}

} // namespace
} // namespace reel::testing
