// Results so large that they are streamed past the caches must equal the same op done a part at a time.
#include "../support/matchers.hpp"

#include <functional>

namespace reel::testing {
namespace {

using Unary = std::function<Tensor(const Tensor&)>;

/// Over 32 MiB, in rows that do not end on cache lines. Neighbours differ in every dtype.
Tensor large(DType dtype) {
    const int64_t count = dtype == u8 ? 1203 : dtype == f32 ? 303 : 153;
    return reshape(remainder(arange(count * 113 * 251, i32), dtype == u8 ? 241 : 1'000'003).to(dtype),
                   {count, 113, 251});
}

bool identical(const Tensor& a, const Tensor& b) { return a.shape() == b.shape() && all(a == b).item<bool>(); }

/// `f` treats the positions along the first axis alike.
bool agrees_with_parts(const Tensor& x, const Unary& f) {
    const std::vector<Tensor> parts = chunk(x, 9), results = chunk(f(x), 9);
    for (size_t i = 0; i < parts.size(); ++i)
        if (!identical(results[i], f(parts[i]))) return false;
    return true;
}

} // namespace

TEST_CASE("large copies equal those of their parts") {
    const Tensor rows = remainder(arange(113) * 7, 50), cols = remainder(arange(251) * 3, 100);
    const std::vector<Unary> ops{
        [](const Tensor& x) { return flip(x, {1}); },
        [](const Tensor& x) { return flip(x, {2}); },
        [](const Tensor& x) { return roll(x, {3, 5}, {1, 2}); },
        [](const Tensor& x) { return roll(x, {3}, {1}); },
        [](const Tensor& x) { return roll(transpose(x, 1, 2), {-3}, {1}); },
        [](const Tensor& x) { return cat({narrow(x, 2, 200, 51), narrow(x, 2, 7, 0), narrow(x, 2, 0, 203)}, 2); },
        [&](const Tensor& x) { return cat({x, broadcast_to(cols.to(x.dtype()), x.shape())}, 2); },
        [](const Tensor& x) { return cat({x, flip(x, {1})}, 2); },
        [](const Tensor& x) { return cat({narrow(x, 1, 50, 63), narrow(x, 1, 0, 51)}, 1); },
        [](const Tensor& x) { return repeat(x, {1, 1, 2}); },
        [](const Tensor& x) { return repeat_interleave(x, 2, 2); },
        [](const Tensor& x) { return narrow(x, 2, 1, 249).to(x.dtype() == f32 ? f64 : f32); },
        [](const Tensor& x) { return contiguous(transpose(x, 1, 2)); },
        [](const Tensor& x) { return pad(x, {1, 2, 3, 4}, {.value = 7}); },
        [](const Tensor& x) { return pad(x, {3, 0, 1, 2}, {.mode = PadMode::reflect}); },
        [](const Tensor& x) { return pad(x, {20, 9, 1, 2}, {.mode = PadMode::circular}); },
        [](const Tensor& x) { return tril(transpose(x, 1, 2), 5); },
        [&](const Tensor& x) { return index_select(x, 1, rows); },
        [&](const Tensor& x) { return index_add(x, 1, rows, x); },
        [&](const Tensor& x) { return index_add(x, 2, cols, x); },
        [](const Tensor& x) { return gather(transpose(x, 1, 2), 2, contiguous(transpose(x, 1, 2)).to(i64) % 113); },
        [](const Tensor& x) { return scatter_add(x, 2, x.to(i64) * 7 % 100, x); },
    };
    for (const DType dtype : {u8, f32, f64}) {
        const Tensor x = large(dtype);
        for (size_t i = 0; i < ops.size(); ++i) {
            CAPTURE(dtype, i);
            CHECK(agrees_with_parts(x, ops[i]));
        }
    }
}

TEST_CASE("large copies along the first axis") {
    const Tensor x = large(f32), index = remainder(arange(x.size(0)) * 7, 100);
    CHECK(identical(stack(unbind(x, 1)), transpose(x, 0, 1)));
    CHECK(identical(stack(unbind(x, 2)), permute(x, {2, 0, 1})));
    CHECK(identical(narrow(roll(x, {3}, {0}), 0, 3, 300), narrow(x, 0, 0, 300)));
    const Tensor added = index_add(x, 0, index, x), taken = index_select(x, 0, index);
    for (const int64_t col : {0, 100, 250}) {
        const Tensor part = narrow(x, 2, col, 1);
        CHECK(identical(narrow(added, 2, col, 1), index_add(part, 0, index, part)));
        CHECK(identical(narrow(taken, 2, col, 1), index_select(part, 0, index)));
    }
    CHECK_THROWS(index_add(x, 0, index + 250, x));
}

} // namespace reel::testing
