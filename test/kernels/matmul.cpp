// Matrix products of random shapes, layouts and thread counts against the triple loop. Most hold small whole numbers,
// whose sums are exact in any order, so one term lost or counted twice shows at any depth.
#include "../support/matchers.hpp"
#include "../support/reference.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <cmath>
#include <numeric>

namespace reel::testing {
namespace {

using Catch::Generators::range;

struct Sizes {
    int64_t rows, depth, cols;
};

/// Each up to 1,100, with at most `work` multiplications.
Sizes random_sizes(Random& random, int64_t work) {
    const auto side = [&] { return random.one_in(4) ? random.integer(1, 1100) : random.size(1100); };
    for (;;) {
        const Sizes sizes{side(), side(), side()};
        if (sizes.rows * sizes.depth * sizes.cols <= work) return sizes;
    }
}

Layout matrix_layout(bool transposed) { return transposed ? Layout{.order = {1, 0}} : Layout{}; }

Tensor whole_numbers(Random& random, const Shape& shape, DType dtype, const Layout& layout) {
    UNSCOPED_INFO(dtype << ' ' << shape << ", " << layout);
    return to_tensor(random.values(shape, dtype == u8 ? u8 : i64, {-9, 9}), dtype, layout);
}

Tensor whole_numbers(Random& random, const Shape& shape, DType dtype) {
    return whole_numbers(random, shape, dtype, random.layout(shape.rank()));
}

/// The result will reuse this block, so an element that the kernel skips, or adds to, shows.
void spoil_cached_memory(const Shape& shape, DType dtype) {
    static_cast<void>(full(shape, is_floating(dtype) ? nan : 99, dtype));
}

void check_matmul(const Tensor& a, const Tensor& b) {
    const Plain expected = reference::matmul(plain(a), plain(b));
    spoil_cached_memory(expected.shape, a.dtype());
    CHECK_THAT(matmul(a, b), Holds(expected, a.dtype()));
}

void check_linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
    const Plain expected = reference::linear(plain(x), plain(weight), bias.defined() ? plain(bias) : Plain({}));
    spoil_cached_memory(expected.shape, x.dtype());
    CHECK_THAT(linear(x, weight, bias), Holds(expected, x.dtype()));
}

} // namespace

TEST_CASE("matmul is exact at every small size, where tiles end") {
    const DType dtype = GENERATE(f32, f64);
    const bool turn_a = GENERATE(false, true), turn_b = GENERATE(false, true);
    Random random(1);
    for (int64_t rows = 1; rows <= 26; ++rows)
        for (int64_t cols = 1; cols <= 82; ++cols) {
            const int64_t depth = random.integer(1, 35);
            const Tensor a = whole_numbers(random, {rows, depth}, dtype, matrix_layout(turn_a));
            check_matmul(a, whole_numbers(random, {depth, cols}, dtype, matrix_layout(turn_b)));
        }
}

TEST_CASE("matmul is exact on random shapes in all four transpositions") {
    const int seed = GENERATE(range(0, 150));
    Random random(seed);
    const auto [rows, depth, cols] = random_sizes(random, 30'000'000);
    const DType dtype = random.pick(floating_dtypes);
    const Plain a = random.values({rows, depth}, i64, {-9, 9}), b = random.values({depth, cols}, i64, {-9, 9});
    const Holds expected(reference::matmul(a, b), dtype);
    for (const bool turn_a : {false, true})
        for (const bool turn_b : {false, true}) {
            const Threads threads(random.integer(1, 7));
            CAPTURE(seed, rows, depth, cols, turn_a, turn_b, get_num_threads());
            const Tensor left = to_tensor(a, dtype, matrix_layout(turn_a)),
                         right = to_tensor(b, dtype, matrix_layout(turn_b));
            spoil_cached_memory({rows, cols}, dtype);
            CHECK_THAT(matmul(left, right), expected);
        }
}

TEST_CASE("matmul is exact on stepped, cut and expanded operands") {
    const int seed = GENERATE(range(1000, 1300));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const auto [rows, depth, cols] = random_sizes(random, 20'000'000);
    const DType dtype = random.pick(floating_dtypes);
    CAPTURE(seed, get_num_threads());
    const Tensor a = whole_numbers(random, {rows, depth}, dtype);
    check_matmul(a, whole_numbers(random, {depth, cols}, dtype));
}

TEST_CASE("matmul and linear are exact on shapes that span several cache blocks") {
    const auto [rows, depth, cols] =
        GENERATE(Sizes{1100, 1030, 1061}, Sizes{512, 512, 512}, Sizes{64, 784, 256}, Sizes{256, 64, 784},
                 Sizes{13, 1100, 1100}, Sizes{1100, 1100, 3}, Sizes{1100, 2, 1100}, Sizes{2100, 40, 70},
                 Sizes{70, 40, 4200}, Sizes{3, 20'000, 5}, Sizes{65, 1031, 130}, Sizes{131, 777, 707});
    const DType dtype = GENERATE(f32, f64);
    if (rows * depth * cols > 1'000'000'000 && std::getenv("QEMU_LD_PREFIX"))
        SKIP("this shape takes twenty minutes under qemu");
    // The loop takes too long for so many elements, so both sides are compared by their products with random vectors.
    Random random(2);
    const Plain a = random.values({rows, depth}, i64, {-9, 9}), b = random.values({depth, cols}, i64, {-9, 9}),
                bias = random.values(cols, i64), probes = random.values({cols, 2}, i64, {1, 1000});
    const Plain product = reference::matmul(a, reference::matmul(b, probes)),
                biased = reference::elementwise({product, reference::matmul(bias, probes)}, reference::sum);
    const auto probed = [&](const Tensor& c) { return reference::matmul(plain(c), probes).values; };
    for (const bool turn_a : {false, true})
        for (const bool turn_b : {false, true}) {
            const Tensor left = to_tensor(a, dtype, matrix_layout(turn_a)),
                         right = to_tensor(b, dtype, matrix_layout(turn_b));
            for (const int64_t count : {int64_t{1}, random.integer(2, 7)}) {
                const Threads threads(count);
                CAPTURE(dtype, rows, depth, cols, turn_a, turn_b, count);
                CHECK((probed(matmul(left, right)) == product.values));
                CHECK((probed(linear(left, transpose(right, 0, 1), to_tensor(bias, dtype))) == biased.values));
            }
        }
}

TEST_CASE("matmul is exact on vectors and broadcast batches of any numeric dtype") {
    const int seed = GENERATE(range(2000, 2400));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const DType dtype = random.pick({u8, i32, i64, f32, f32, f32, f64, f64});
    const Shape batch = random.shape(static_cast<int>(random.integer(0, 3)), random.size(70));
    Sizes sizes{};
    const int64_t count = batch.product(0, batch.rank());
    do sizes = random_sizes(random, 3'000'000 / count);
    while (count * (sizes.rows * sizes.depth + sizes.depth * sizes.cols + sizes.rows * sizes.cols) > 200'000);
    const auto operand = [&](Shape shape) {
        if (random.one_in(8)) return whole_numbers(random, sizes.depth, dtype);
        for (int axis = batch.rank(); axis-- > 0 && !random.one_in(8);)
            shape = shape.inserted(0, random.one_in(4) ? 1 : batch[axis]);
        return whole_numbers(random, shape, dtype);
    };
    CAPTURE(seed, get_num_threads());
    const Tensor a = operand({sizes.rows, sizes.depth});
    check_matmul(a, operand({sizes.depth, sizes.cols}));
}

TEST_CASE("matmul is exact on long batches of small matrices") {
    const int seed = GENERATE(range(2400, 2700));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const DType dtype = random.pick({u8, i32, i64, f32, f32, f64});
    const int64_t rows = random.size(10), depth = random.size(10), cols = random.size(10);
    const Shape batch{random.size(3), random.integer(2, 700)};
    const auto operand = [&](int64_t height, int64_t width) {
        const Shape shape{random.one_in(4) ? 1 : batch[0], random.one_in(6) ? 1 : batch[1], height, width};
        if (random.one_in(3)) return whole_numbers(random, shape, dtype);
        return whole_numbers(random, shape, dtype, random.one_in(2) ? Layout{} : Layout{.order = {0, 1, 3, 2}});
    };
    CAPTURE(seed, get_num_threads());
    const Tensor a = operand(rows, depth);
    check_matmul(a, operand(depth, cols));
}

TEST_CASE("the gradients of matmul are exact for vectors, shared matrices and broadcast batches") {
    const int seed = GENERATE(range(0, 400));
    Random random(seed);
    const int64_t rows = random.size(20), depth = random.size(20), cols = random.size(20);
    const auto operand = [&](Shape shape) {
        if (random.one_in(4)) return whole_numbers(random, depth, f64);
        for (int axis = 0; axis < 2 && !random.one_in(3); ++axis)
            shape = shape.inserted(0, random.one_in(3) ? 1 : 3 - axis);
        return whole_numbers(random, shape, f64);
    };
    CAPTURE(seed);
    const Variable a(operand({rows, depth})), b(operand({depth, cols}));
    const Tensor c = matmul(a, b), upstream = whole_numbers(random, c.shape(), f64);
    c.backward(upstream);
    // The product is linear in each operand, so its gradient must predict the product of any other.
    const auto dot = [](const Plain& x, const Plain& y) {
        return std::inner_product(x.values.begin(), x.values.end(), y.values.begin(), 0.0);
    };
    const Plain other_a = random.values(a.shape(), i64, {-9, 9}), other_b = random.values(b.shape(), i64, {-9, 9});
    CHECK(dot(plain(a.grad()), other_a) == dot(plain(upstream), reference::matmul(other_a, plain(b))));
    CHECK(dot(plain(b.grad()), other_b) == dot(plain(upstream), reference::matmul(plain(a), other_b)));
}

TEST_CASE("a matrix that a batch of vectors shares does not get a gradient for each of them") {
    constexpr int64_t side = 300, count = 500;
    const Shape shared = GENERATE(Shape{side, side}, Shape{1, side, side});
    const bool on_left = GENERATE(false, true);
    const Variable matrix(ones(shared));
    const Tensor rows = permute(ones({side, 2, count}), {2, 1, 0});
    release_cached_memory();
    const auto before = memory_stats().reserved_bytes;
    const Tensor c = on_left ? matmul(matrix, transpose(rows, 1, 2)) : matmul(rows, matrix);
    c.backward(ones(c.shape()));
    CHECK(memory_stats().reserved_bytes - before < side * side * count); // a quarter of their bytes
    CHECK(matrix.grad().to_vector<float>() == std::vector<float>(side * side, 2 * count));
}

TEST_CASE("linear is exact on random shapes and layouts, with and without a bias") {
    const int seed = GENERATE(range(3000, 3300));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const auto [rows, depth, cols] = random_sizes(random, 20'000'000);
    const DType dtype = random.pick(floating_dtypes);
    Shape shape = random.shape(random.pick({0, 1, 1, 1, 1, 2, 3}), rows);
    shape.push_back(depth);
    CAPTURE(seed, get_num_threads());
    const Tensor x = whole_numbers(random, shape, dtype), weight = whole_numbers(random, {cols, depth}, dtype);
    check_linear(x, weight, random.one_in(4) ? Tensor() : whole_numbers(random, cols, dtype));
}

TEST_CASE("matmul keeps the precision of its dtype") {
    const int seed = GENERATE(range(4000, 4060));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const auto [rows, depth, cols] = random_sizes(random, 5'000'000);
    const DType dtype = random.pick(floating_dtypes);
    CAPTURE(seed, rows, depth, cols, get_num_threads());
    // Positive terms cannot cancel, so the error is relative, and it grows as a random walk.
    const Plain a = random.values({rows, depth}, dtype, {0.5, 1}), b = random.values({depth, cols}, dtype, {0.5, 1});
    const Tensor left = to_tensor(a, dtype, matrix_layout(random.one_in(2))),
                 right = to_tensor(b, dtype, matrix_layout(random.one_in(2)));
    CHECK_THAT(matmul(left, right), Holds(reference::matmul(a, b), dtype, {2 * epsilon(dtype) * std::sqrt(depth)}));
}

TEST_CASE("NaN and infinity in a matmul reach their own row or column and no other") {
    const int seed = GENERATE(range(5000, 5150));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const auto [rows, depth, cols] = random_sizes(random, 2'000'000);
    const DType dtype = random.pick(floating_dtypes);
    const auto operand = [&](const Shape& shape) {
        Plain x = random.values(shape, i64, {-9, 9});
        const int64_t anywhere = random.integer(0, x.size() - 1),
                      position = random.pick({int64_t{0}, anywhere, x.size() - 1});
        x.values[position] = random.pick({nan, inf, -inf});
        return to_tensor(x, dtype, matrix_layout(random.one_in(2)));
    };
    CAPTURE(seed, rows, depth, cols, get_num_threads());
    const Tensor a = operand({rows, depth});
    check_matmul(a, operand({depth, cols}));
}

TEST_CASE("integer matmul is exact on random shapes and layouts") {
    const int seed = GENERATE(range(6000, 6150));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const auto [rows, depth, cols] = random_sizes(random, 10'000'000);
    const DType dtype = random.pick({i32, i64});
    CAPTURE(seed, get_num_threads());
    // Small integers are denormal numbers or NaNs to the code that moves them, and zeros must not be taken as sparse.
    const Tensor a = whole_numbers(random, {rows, depth}, dtype);
    check_matmul(a, whole_numbers(random, {depth, cols}, dtype));
}

TEST_CASE("integer matmul is exact beyond 2^53, and wraps around") {
    const int64_t big = (int64_t{1} << 60) + 1;
    CHECK(matmul(tensor({big, big}), tensor({1, 2})).item<int64_t>() == 3 * big);
    CHECK(matmul(tensor({big}), tensor({16})).item<int64_t>() == 16);
    CHECK(matmul(tensor({65'537}).to(i32), tensor({65'536}).to(i32)).item<int>() == 65'536);
}

TEST_CASE("matmul and linear are exact when one operand is mostly zeros") {
    const int seed = GENERATE(range(0, 120));
    Random random(seed);
    const int64_t rows = random.integer(8, 300), cols = random.integer(8, 300);
    const int64_t depth = random.one_in(12) ? random.integer(2049, 2300) : random.integer(1, 300);
    const bool first_is_sparse = random.one_in(2);
    Plain x = random.values({rows, depth}, i64, {-9, 9}), weight = random.values({cols, depth}, i64, {-9, 9});
    const double density = random.pick({0.0, 0.02, 0.2, 0.5});
    for (double& value : (first_is_sparse ? x : weight).values) value *= random.real() < density;
    // Zero times infinity is NaN, whether or not the zero is skipped.
    for (Plain* operand : {&x, &weight})
        if (random.one_in(4)) operand->values[random.integer(0, operand->size() - 1)] = random.pick({inf, -inf, nan});

    const Threads threads(random.integer(1, 4));
    CAPTURE(seed, rows, depth, cols, density, first_is_sparse, get_num_threads());
    const Tensor a = to_tensor(x, f32, matrix_layout(random.one_in(2)));
    const Tensor b = to_tensor(weight, f32, matrix_layout(random.one_in(2)));
    check_matmul(a, transpose(b, 0, 1));
    check_linear(a, b, whole_numbers(random, cols, f32));
}

} // namespace reel::testing
