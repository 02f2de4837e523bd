#include "../io/files.hpp"
#include "../support/matchers.hpp"

#include <catch2/generators/catch_generators.hpp>

namespace reel::testing {
namespace {

/// Every bit pattern in order: the positive numbers, infinity, the NaNs, and the same again with a sign.
Tensor all_patterns(DType dtype) {
    const Tensor counts = arange(65536);
    return data::decode_raw(flatten(stack({counts % 256, floor_divide(counts, 256)}, 1)).to(u8), dtype);
}

int64_t fraction_bits(DType dtype) { return dtype == f16 ? 10 : 7; }
int64_t infinity_pattern(DType dtype) { return dtype == f16 ? 0x7c00 : 0x7f80; }

/// By the definition. Infinity's pattern gives the power of two that follows the largest number.
double value_of(int64_t pattern, DType dtype) {
    const int64_t bits = fraction_bits(dtype), exponent = pattern >> bits, fraction = pattern % (1 << bits);
    const int64_t bias = dtype == f16 ? 15 : 127, leading = exponent > 0 ? 1 << bits : 0;
    return std::ldexp(leading + fraction, static_cast<int>(std::max<int64_t>(exponent, 1) - bias - bits));
}

} // namespace

TEST_CASE("every f16 and bf16 widens exactly, and comes back") {
    const DType half = GENERATE(f16, bf16), wide = GENERATE(f32, f64);
    std::vector<double> expected;
    for (int64_t pattern = 0; pattern < 65536; ++pattern) {
        const int64_t size = pattern & 0x7fff, limit = infinity_pattern(half);
        expected.push_back((pattern >> 15 ? -1 : 1) * (size < limit    ? value_of(size, half)
                                                       : size == limit ? inf
                                                                       : nan));
    }
    const Holds right(plain(tensor(expected)), wide, {.signed_zeros = true});
    CHECK_THAT(all_patterns(half).to(wide), right);
    CHECK_THAT(all_patterns(half).to(wide).to(half).to(wide), right);
}

TEST_CASE("narrowing rounds to the nearest, and ties to the even") {
    const DType half = GENERATE(f16, bf16), wide = GENERATE(f32, f64);
    const double sign = GENERATE(1, -1);
    const auto next = [](double x, double to) { return std::nextafter(static_cast<float>(x), static_cast<float>(to)); };
    std::vector<double> given{1e300}, expected{inf};
    for (int64_t low = 0; low < infinity_pattern(half); ++low) {
        const double below = value_of(low, half), tie = (below + value_of(low + 1, half)) / 2;
        const double above = low + 1 < infinity_pattern(half) ? value_of(low + 1, half) : inf;
        given.insert(given.end(), {next(tie, 0), tie, next(tie, inf)});
        expected.insert(expected.end(), {below, low % 2 ? above : below, above});
    }
    CHECK_THAT((sign * tensor(given)).to(wide).to(half).to(f64), equals(sign * tensor(expected)));
}

TEST_CASE("f16 and bf16 convert to and from every dtype") {
    const DType half = GENERATE(f16, bf16);
    const Tensor x = arange(700) % 200;
    for (const DType other : {boolean, u8, i32, i64, f16, bf16})
        CHECK_THAT(x.to(other).to(half).to(other).to(i64), equals(x.to(other).to(i64)));
    CHECK(full({}, 0.1, f16).item<double>() == 0.0999755859375);
    CHECK(size_of(half) == 2);
}

TEST_CASE("f16 and bf16 can be viewed, copied, joined, batched and printed") {
    const DType half = GENERATE(f16, bf16);
    const Shape shape = GENERATE(Shape{3, 5}, Shape{301, 270});
    const Tensor x = randn(shape).to(half).to(f32);
    const auto same_on_halves = [&](const auto& f) {
        const Tensor y = f(x.to(half));
        CHECK(y.dtype() == half);
        CHECK_THAT(contiguous(y).to(f32), equals(f(x)));
        CHECK(y.to_vector<float>() == f(x).template to_vector<float>());
    };
    same_on_halves([](const Tensor& t) { return transpose(t, 0, 1); });
    same_on_halves([](const Tensor& t) { return flatten(slice(t, 1, 1, 5, 2)); });
    same_on_halves([](const Tensor& t) { return expand(t[{Slice(), Slice(0, 1)}], {2, -1, 40}); });
    same_on_halves([](const Tensor& t) { return cat({t, flip(t, {0, 1}), roll(t, 2, 1)}, 1); });
    same_on_halves([](const Tensor& t) { return stack(unbind(repeat(t, {2, 1}), 1)); });
    same_on_halves([](const Tensor& t) { return cat({zeros_like(t), eye(t.size(1), t.size(1), t.dtype())}); });
    same_on_halves([](Tensor t) { return t.set(0, 2), t.set(1, t[2].to(f64)), t; });
    same_on_halves([](const Tensor& t) {
        auto rows = data::from_tensor_slices(t).map([](const Tensor& row) { return flip(row, 0); });
        auto cursor = rows.shuffle(3, {.seed = 1}).batch(2).cursor();
        (void)cursor.next();
        cursor.restore(cursor.position());
        return cursor.next().value();
    });
    CHECK(detail::joined(tensor({1.5, -2.}, half)) ==
          detail::joined("tensor([ 1.5000, -2.0000], shape=[2], dtype=", half, ")"));
}

TEST_CASE("gradients pass through f16 and bf16 in f32") {
    const Variable w(tensor({1.F, 2.F}));
    const Tensor h = Tensor(w).to(bf16);
    sum(h.to(f32) * 1.001 + h[0].to(f32)).backward();
    CHECK_THAT(w.grad(), near(tensor({3.001F, 1.001F})));
}

TEST_CASE("arithmetic on f16 and bf16 says to convert") {
    const DType half = GENERATE(f16, bf16);
    const Tensor h = ones({2, 2}, half), x = ones({2, 2});
    const char* const name = name_of(half);
    CHECK_ERROR(h + 1, "add", name, ".to(f32)");
    CHECK_ERROR(x * h, "mul", name, ".to(f32)");
    CHECK_ERROR(h == h, name, ".to(f32)");
    CHECK_ERROR(sum(h), name, ".to(f32)");
    CHECK_ERROR(argmax(h), name, ".to(f32)");
    CHECK_ERROR(matmul(h, h), name, ".to(f32)");
    CHECK_ERROR(mse_loss(x, h), name, ".to(f32)");
    CHECK_ERROR(cross_entropy(x, h), name, ".to(f32)");
    CHECK_ERROR(cat({x, h}), "cat", name, ".to(f32)");
    CHECK_ERROR(stack({x.to(f16), x.to(bf16)}), "stack", ".to(f32)");
    CHECK_ERROR(h[tensor({0})], name, ".to(f32)");
    CHECK_ERROR(randn(2, half), name, ".to(f32)");
    CHECK_ERROR(randint(3, {2}, half), name, ".to(f32)");
    CHECK_ERROR(Variable(h), name, ".to(f32)");
    CHECK_ERROR(nn::Dense(1, 1).to(half), name, "f32 or f64");
}

TEST_CASE("npy holds f16, but not bf16") {
    const TemporaryFolder folder;
    io::write_npy(folder / "x", tensor({0.5, -3.}, f16));
    CHECK_THAT(io::read_npy(folder / "x"), equals(tensor({0.5F, -3.F})));
    CHECK_ERROR(io::write_npy(folder / "x", ones(2, bf16)), "bf16", ".to(f32)");
}

} // namespace reel::testing
