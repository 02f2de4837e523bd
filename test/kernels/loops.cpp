// Elementwise ops, copies, reductions and softmax on random shapes, layouts, dtypes and thread counts.
#include "../support/matchers.hpp"
#include "../support/reference.hpp"

#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <algorithm>
#include <cmath>

namespace reel::testing {
namespace {

using Catch::Generators::range;
using reference::Values;

/// Of rank 0 to 6. The sizes gather around a vector, a conversion buffer, and the points where threads join in.
Shape random_shape(Random& random, int least_rank = 0) {
    const int64_t numel =
        random.one_in(2) ? random.size(3000) : random.pick({16, 1024, 1024, 2048, 4096, 8192, 32'768, 32'768, 120'000});
    const int64_t jitter = random.one_in(2) ? random.integer(-1, 1) : random.integer(0, numel / 4);
    return random.shape(static_cast<int>(random.integer(least_rank, 6)), std::max<int64_t>(1, numel + jitter));
}

/// A shape that broadcasts to `shape`.
Shape narrowed(Random& random, Shape shape) {
    if (random.one_in(2)) return shape;
    for (int axis = 0; axis < shape.rank(); ++axis)
        if (random.one_in(3)) shape[axis] = 1;
    while (shape.rank() > 0 && random.one_in(3)) shape = shape.erased(0);
    return shape;
}

Tensor scattered(Random& random, const Plain& values, DType dtype) {
    const Layout layout = random.layout(values.rank());
    UNSCOPED_INFO(dtype << ' ' << values.shape << ", " << layout);
    return to_tensor(values, dtype, layout);
}

/// Whole numbers, so that every dtype computes exactly.
Tensor whole_numbers(Random& random, const Shape& shape, DType dtype, Domain domain) {
    return scattered(random, random.values(shape, std::min(dtype, i64), domain), dtype);
}

/// PyTorch's rule for two tensors: a scalar counts only if it is of a higher kind.
DType promoted(const Tensor& a, const Tensor& b) {
    if ((a.rank() == 0) == (b.rank() == 0)) return std::max(a.dtype(), b.dtype());
    const DType scalar = (a.rank() == 0 ? a : b).dtype(), other = (a.rank() == 0 ? b : a).dtype();
    return other == boolean || (is_floating(scalar) && !is_floating(other)) ? scalar : other;
}

/// Some of the axes, in any order and with either sign.
Axes random_axes(Random& random, int rank) {
    Axes axes;
    for (const int64_t axis : random.permutation(rank))
        if (random.one_in(2)) axes.push_back(random.one_in(2) ? axis : axis - rank);
    return axes;
}

} // namespace

TEST_CASE("binary ops broadcast any layouts and dtypes") {
    const int seed = GENERATE(range(0, 1000));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const Shape shape = random_shape(random);
    const DType first = random.pick(all_dtypes), second = random.one_in(2) ? first : random.pick(all_dtypes);
    CAPTURE(seed, get_num_threads());
    const Tensor a = whole_numbers(random, narrowed(random, shape), first, {-250, 250}),
                 b = whole_numbers(random, narrowed(random, shape), second, {-250, 250});
    const auto expected = [&](double (*f)(Values)) { return reference::elementwise({plain(a), plain(b)}, f); };
    const DType dtype = promoted(a, b);
    switch (random.integer(0, 3)) {
    case 0: CHECK_THAT(a + b, Holds(expected([](Values v) { return v[0] + v[1]; }), dtype)); break;
    case 1: CHECK_THAT(a * b, Holds(expected([](Values v) { return v[0] * v[1]; }), dtype)); break;
    case 2: CHECK_THAT(a / b, Holds(expected([](Values v) { return v[0] / v[1]; }), std::max(dtype, f32))); break;
    default: CHECK_THAT(a < b, Holds(expected([](Values v) -> double { return v[0] < v[1]; }), boolean));
    }
}

TEST_CASE("where broadcasts three operands of any layouts and dtypes") {
    const int seed = GENERATE(range(1000, 1300));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const Shape shape = random_shape(random);
    const auto operand = [&](DType dtype) { return whole_numbers(random, narrowed(random, shape), dtype, {0, 250}); };
    CAPTURE(seed, get_num_threads());
    const Tensor condition = operand(boolean), a = operand(random.pick(all_dtypes)),
                 b = operand(random.pick(all_dtypes));
    const Plain expected = reference::elementwise({plain(condition), plain(a), plain(b)},
                                                  [](Values v) { return v[0] != 0 ? v[1] : v[2]; });
    CHECK_THAT(where(condition, a, b), Holds(expected, promoted(a, b)));
}

TEST_CASE("a function of one input takes any layout and dtype") {
    const int seed = GENERATE(range(2000, 2200));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const DType dtype = random.pick(all_dtypes);
    CAPTURE(seed, get_num_threads());
    const Tensor x = whole_numbers(random, random_shape(random), dtype, {0, 10'000});
    const Plain expected = reference::elementwise({plain(x)}, [](Values v) { return std::sqrt(v[0]); });
    CHECK_THAT(sqrt(x), Holds(expected, std::max(dtype, f32)));
}

TEST_CASE("+= gives the sum whether or not it can write in place") {
    const int seed = GENERATE(range(3000, 3200));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const Shape shape = random_shape(random);
    const DType dtype = random.pick(all_dtypes);
    CAPTURE(seed, get_num_threads());
    Tensor x = whole_numbers(random, shape, dtype, {-250, 250});
    const DType narrower = std::min(dtype, random.pick(all_dtypes));
    const Tensor y = whole_numbers(random, narrowed(random, shape), narrower, {-250, 250});
    const Plain expected = reference::elementwise({plain(x), plain(y)}, reference::sum);
    CHECK_THAT(x += y, Holds(expected, dtype));
}

TEST_CASE("copies and casts read any layout") {
    const int seed = GENERATE(range(4000, 4600));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const DType from = random.pick(all_dtypes), to = random.pick(all_dtypes);
    const Domain domain{to == u8 && is_floating(from) ? 0. : -255., 255};
    CAPTURE(seed, to, get_num_threads());
    const Tensor x = scattered(random, random.values(random_shape(random), from, domain), from);
    const Plain values = plain(x);
    CHECK_THAT(x.to(to), Holds(values, to));
    CHECK_THAT(contiguous(x), Holds(values, from));
    CHECK_THAT(flatten(x), Holds(reference::reshape(values, -1), from));
    CHECK((x.to_vector<double>() == values.values));
}

TEST_CASE("stack writes along any axis from any layouts and dtypes") {
    const int seed = GENERATE(range(5000, 5200));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const Shape stacked = random_shape(random, 1);
    const auto axis = static_cast<int>(random.integer(0, stacked.rank() - 1));
    const DType widest = random.pick(all_dtypes);
    std::vector<Tensor> inputs;
    std::vector<Plain> values;
    for (int64_t i = 0; i < std::min<int64_t>(stacked[axis], 70); ++i) {
        const DType dtype = i == 0 || !random.one_in(4) ? widest : std::min(widest, random.pick(all_dtypes));
        inputs.push_back(whole_numbers(random, stacked.erased(axis), dtype, {-250, 250}));
        values.push_back(plain(inputs.back()));
    }
    CAPTURE(seed, axis, get_num_threads());
    CHECK_THAT(stack(inputs, axis), Holds(reference::stack(values, axis), widest));
}

TEST_CASE("reductions take any axes, layout and dtype") {
    const int seed = GENERATE(range(6000, 6800));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const DType dtype = random.pick(all_dtypes);
    // A narrow domain gives ties, and a negative one shows a maximum that starts from zero.
    const Domain domain = dtype == u8 ? Domain{0, 100} : random.pick({Domain{-2, 2}, {-100, -1}, {-100, 100}});
    const Tensor x = whole_numbers(random, random_shape(random), dtype, domain);
    const Axes axes = random_axes(random, x.rank());
    const bool keepdim = random.one_in(2);
    const Plain values = plain(x);
    const auto expected = [&](double (*f)(Values)) { return reference::reduce(values, axes, keepdim, f); };
    CAPTURE(seed, axes, keepdim, get_num_threads());
    CHECK_THAT(sum(x, axes, keepdim), Holds(expected(reference::sum), std::max(dtype, i64)));
    CHECK_THAT(max(x, axes, keepdim), Holds(expected(reference::max), dtype));
    CHECK_THAT(argmax(x, axes, keepdim), Holds(expected(reference::argmax), i64));
}

TEST_CASE("max and argmax find a lone peak or NaN anywhere") {
    const int seed = GENERATE(range(7000, 7200));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const DType dtype = random.pick(floating_dtypes);
    Plain values = random.values(random_shape(random), dtype);
    for (int i = 0; i < 3; ++i) values.values[random.integer(0, values.size() - 1)] = random.pick({nan, inf, -inf, 9.});
    const Tensor x = scattered(random, values, dtype);
    const Axes axes = random_axes(random, x.rank());
    CAPTURE(seed, axes, get_num_threads());
    CHECK_THAT(max(x, axes), Holds(reference::reduce(plain(x), axes, false, reference::max), dtype));
    CHECK_THAT(argmax(x, axes), Holds(reference::reduce(plain(x), axes, false, reference::argmax), i64));
}

TEST_CASE("softmax and log_softmax take any axis and layout") {
    const int seed = GENERATE(range(8000, 8150));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const DType dtype = random.pick(floating_dtypes);
    const Tensor x = scattered(random, random.values(random_shape(random, 1), dtype), dtype);
    const auto axis = static_cast<int>(random.integer(0, x.rank() - 1));
    const double tolerance = 64 * epsilon(dtype);
    CAPTURE(seed, axis, get_num_threads());
    CHECK_THAT(softmax(x, axis), Holds(reference::softmax(plain(x), axis), dtype, {tolerance}));
    CHECK_THAT(log_softmax(x, axis), Holds(reference::log_softmax(plain(x), axis), dtype, {tolerance, tolerance}));
}

TEST_CASE("cross_entropy and its gradient take any number of rows and classes") {
    const int seed = GENERATE(range(9000, 9150));
    Random random(seed);
    const Threads threads(random.integer(1, 7));
    const DType dtype = random.pick(floating_dtypes);
    const Shape shape = random.shape(2, random.size(60'000));
    const Plain values = random.values(shape, dtype), labels = random.values(shape[0], i64, {0, shape[1] - 1.});
    const Tensor logits = to_tensor(values, dtype, {.order = random.permutation(2)}, Tracked::yes);
    const Tensor losses = cross_entropy(logits, to_tensor(labels, random.pick({i32, i64})), {-1, Reduction::none});
    Plain gradient = reference::softmax(values, 1);
    for (int64_t row = 0; row < shape[0]; ++row)
        gradient.values[row * shape[1] + static_cast<int64_t>(labels.values[row])] -= 1;
    const double tolerance = 64 * epsilon(dtype);
    CAPTURE(seed, shape, get_num_threads());
    CHECK_THAT(losses,
               Holds(reference::cross_entropy(values, labels, {-1, Reduction::none}), dtype, {tolerance, tolerance}));
    CHECK_THAT(grad(sum(losses), {logits})[0], Holds(gradient, dtype, {tolerance, epsilon(dtype)}));
}

} // namespace reel::testing
