// Type promotion, integer arithmetic and casts. Expected values are PyTorch's unless a test says otherwise.
#include "../support/matchers.hpp"

#include <algorithm>
#include <cmath>

namespace reel::testing {

TEST_CASE("tensors of equal standing promote to the later dtype") {
    for (const DType a : all_dtypes)
        for (const DType b : all_dtypes) {
            CAPTURE(a, b);
            CHECK((ones(2, a) * ones(2, b)).dtype() == std::max(a, b));
            CHECK((ones({}, a) * ones({}, b)).dtype() == std::max(a, b));
            CHECK(stack({ones(2, a), ones(2, b)}).dtype() == std::max(a, b));
        }
}

TEST_CASE("a scalar tensor or a literal promotes only to a higher kind") {
    const DType with_scalar[6][6] = {{boolean, u8, i32, i64, f32, f64}, {u8, u8, u8, u8, f32, f64},
                                     {i32, i32, i32, i32, f32, f64},    {i64, i64, i64, i64, f32, f64},
                                     {f32, f32, f32, f32, f32, f32},    {f64, f64, f64, f64, f64, f64}};
    for (int row = 0; row < 6; ++row) {
        const DType dtype = all_dtypes[row];
        CAPTURE(dtype);
        for (int col = 0; col < 6; ++col) {
            CHECK((ones(2, dtype) + ones({}, all_dtypes[col])).dtype() == with_scalar[row][col]);
            CHECK((ones({}, all_dtypes[col]) + ones(2, dtype)).dtype() == with_scalar[row][col]);
        }
        for (const Tensor& x : {ones(2, dtype), ones({}, dtype)}) {
            CHECK((x + true).dtype() == dtype);
            CHECK((x + 2).dtype() == (dtype == boolean ? i64 : dtype));
            CHECK((0.5 + x).dtype() == std::max(dtype, f32));
        }
    }
    CHECK_THAT(where(tensor({true, false}), 1, 0.5), equals(tensor({1.F, .5F})));
}

TEST_CASE("a literal has the precision of the tensor that it meets") {
    CHECK((tensor(1.) * 0.1).item<double>() == 0.1);
    CHECK((tensor(0.1F) == 0.1).item<bool>());
    const Variable x(tensor(1.));
    (0.1 * x + x / 0.3).backward();
    CHECK(x.grad().item<double>() == 0.1 + 1 / 0.3);
}

TEST_CASE("a literal base keeps f64's precision in the gradient of pow") {
    const Variable exponent(tensor(0.));
    CHECK_THAT(grad(pow(0.1, exponent), {exponent})[0], near(tensor(std::log(0.1)), 1e-15));
}

TEST_CASE("each input of mixed dtypes gets its gradient in its own") {
    const Variable narrow(tensor({2.F, 3.F})), wide(tensor({.1, .2})), scalar(tensor(2.));
    sum(pow(narrow, tensor({2, 1})) * wide + narrow * scalar).backward();
    CHECK_THAT(narrow.grad(), near(tensor({2.4F, 2.2F})));
    CHECK_THAT(wide.grad(), equals(tensor({4., 3.})));
    CHECK_THAT(scalar.grad(), equals(tensor(5.)));
}

TEST_CASE("integers divide to f32 and sum to i64") {
    CHECK_THAT(tensor({7, -7}) / 2, equals(tensor({3.5F, -3.5F})));
    CHECK_THAT(tensor({1, 0}) / 0, equals(tensor({inf, nan}).to(f32)));
    CHECK_THAT(tensor({255, 0}).to(u8) / 255, equals(tensor({1.F, 0.F})));
    CHECK_THAT(sum(tensor({200, 100}).to(u8)), equals(tensor(300)));
    CHECK_THAT(full(67, -7) / 2, equals(full(67, -3.5)));
    CHECK_THAT(full(67, 255, u8) / 255, equals(ones(67)));
    CHECK_THAT(sum(full(67, 200, u8)), equals(tensor(13'400)));
    CHECK_THAT(sum(full(67, 2'000'000'000, i32)), equals(tensor(134'000'000'000)));
}

TEST_CASE("integer arithmetic wraps around") {
    CHECK_THAT(full(67, 200, u8) + 100, equals(full(67, 44, u8)));
    CHECK_THAT(-full(67, 1, u8), equals(full(67, 255, u8)));
    CHECK_THAT(full(67, 65'537, i32) * 65'536, equals(full(67, 65'536, i32)));
    CHECK_THAT(full(67, (int64_t{1} << 60) + 1) * -16, equals(full(67, -16)));
    CHECK_THAT(pow(full(67, 3, i32), 21), equals(full(67, 1'870'418'611, i32)));
    CHECK_THAT(pow(tensor({2, 1, -1, 0}), tensor({-1, -1, -3, -1})), equals(tensor({0, 1, -1, 0})));
}

TEST_CASE("integers compare by their true values with a number out of their range, where PyTorch wraps it") {
    const int64_t far = int64_t{1} << 32;
    CHECK_THAT(full(67, 44, u8) == 300, equals(zeros(67, boolean)));
    CHECK_THAT(zeros(67, u8) > -1, equals(ones(67, boolean)));
    for (const DType dtype : {u8, i32}) {
        CHECK_THAT(zeros(67, dtype) == far, equals(zeros(67, boolean)));
        CHECK_THAT(ones(67, dtype) < tensor(far), equals(ones(67, boolean)));
    }
}

TEST_CASE("i64 is exact over its whole range") {
    using Limits = std::numeric_limits<int64_t>;
    const int64_t word = int64_t{1} << 32;
    const std::vector<int64_t> rising{Limits::min(), Limits::min() + 1, -word - 1,    -word, -1, 0, word / 2, word - 1,
                                      word,          Limits::max() - 1, Limits::max()};
    const Tensor x = tensor(rising), column = reshape(x, {-1, 1}), rank = arange(x.numel());
    CHECK_THAT(column < x, equals(reshape(rank, {-1, 1}).to(f32) < rank));
    CHECK_THAT(column <= x, equals(reshape(rank, {-1, 1}).to(f32) <= rank));
    CHECK_THAT(column == x, equals(reshape(rank, {-1, 1}).to(f32) == rank));
    CHECK(max(x).item<int64_t>() == Limits::max());
    CHECK(argmax(x).item<int64_t>() == x.numel() - 1);
    CHECK(max(slice(x, 0, 0, 1)).item<int64_t>() == Limits::min());
    CHECK(sum(full(67, word * 9'999'999 + 1)).item<int64_t>() == 67 * (word * 9'999'999 + 1));
    CHECK((full(67, word + 1) * (word / 4 + 1)).to_vector<int64_t>() == std::vector(67, (word + 1) * (word / 4 + 1)));
    // Its bits are those of a signalling NaN, which a copy through floating-point registers must keep.
    const int64_t nan_bits = 0x7FF0'0000'0000'0001;
    CHECK(transpose(full({17, 17}, nan_bits), 0, 1).to_vector<int64_t>() == std::vector(17 * 17, nan_bits));
}

TEST_CASE("casts cut towards zero, and are defined for every value") {
    const Tensor x = expand(tensor({nan, inf, -1.5, 300.7, 1e20}), {67, 5});
    const auto rows = [](const Tensor& row) { return equals(expand(row, {67, 5})); };
    const int64_t least32 = std::numeric_limits<std::int32_t>::min(), least64 = std::numeric_limits<int64_t>::min();
    for (const Tensor& from : {x, x.to(f32)}) {
        CHECK_THAT(from.to(boolean), rows(ones(5, boolean)));
        CHECK_THAT(from.to(u8), rows(tensor<std::uint8_t>({0, 0, 255, 44, 0})));
        CHECK_THAT(from.to(i32), rows(tensor<int64_t>({least32, least32, -1, 300, least32}).to(i32)));
        CHECK_THAT(from.to(i64), rows(tensor<int64_t>({least64, least64, -1, 300, least64})));
    }
    CHECK_THAT(tensor({256, 0}).to(boolean), equals(tensor({true, false})));
    CHECK_THAT(tensor(1e300).to(f32), Holds(Plain({}, inf), f32));
}

} // namespace reel::testing
