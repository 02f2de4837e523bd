// What the table cannot reach of reductions, scans and sorts: long lines, accuracy, overloads and errors.
#include "../support/matchers.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <numeric>

using namespace reel;
using namespace reel::testing;

namespace {

template <class F>
std::vector<double> slopes(const Tensor& at, F f) {
    const Variable x(at);
    return grad(sum(f(x)), {x})[0].template to_vector<double>();
}

std::vector<int64_t> stable_order(const std::vector<double>& x, bool descending) {
    std::vector<int64_t> order(x.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int64_t i, int64_t j) {
        const double a = x[descending ? j : i], b = x[descending ? i : j];
        return a < b || (std::isnan(b) && !std::isnan(a));
    });
    return order;
}

} // namespace

TEST_CASE("norm and std are flat where they vanish") {
    const int64_t n = GENERATE(3, 67);
    const DType dtype = GENERATE(f32, f64);
    const std::vector<double> flat(n);
    for (const double p : {0.5, 1.0, 2.0, 3.0, inf})
        CHECK(slopes(zeros(n, dtype), [&](const Tensor& x) { return norm(x, p); }) == flat);
    for (const double value : {7.0, 0.1}) {
        CHECK(stddev(full(n, value, dtype)).item<double>() == 0);
        CHECK(slopes(full(n, value, dtype), [](const Tensor& x) { return reel::std(x); }) == flat);
    }
}

TEST_CASE("the norm of one element is its magnitude, however small or large") {
    const Tensor x = tensor({-1e-40F, 1e-30F, -3e38F}, {3, 1});
    for (const double p : {2.0, 3.0, 0.5, -2.5}) CHECK_THAT(norm(x, p, 1, true), equals(abs(x)));
}

TEST_CASE("logsumexp takes large and infinite values") {
    const int64_t n = GENERATE(2, 67);
    CHECK(std::abs(logsumexp(full(n, 1000.0)).item<double>() - 1000 - std::log(n)) < 1e-4);
    CHECK(logsumexp(full(n, -inf)).item<double>() == -inf);
}

TEST_CASE("variance and running sums stay accurate") {
    CHECK(var(tensor({30000.f, 30001.f, 30002.f})).item<float>() == 1);
    CHECK(var(arange(67, f32) + 1e7, {}, {.correction = 0}).item<float>() == 374);
    CHECK_THAT(var((arange(6000) % 3).to(f64), {}, {.correction = 0}), near(tensor(2. / 3), 4e-15));
    CHECK(select(cumsum(expand(ones(1), 18'000'000), 0), 0, -1).item<float>() == 18'000'000);
}

TEST_CASE("positions and counts are exact beyond the integers of f32") {
    const int64_t n = (1 << 24) + 2;
    const Tensor x = cat({full(n - 1, 2.0), ones(1)});
    CHECK(argmin(x).item<int64_t>() == n - 1);
    CHECK(count_nonzero(slice(x, 0, 1)).item<int64_t>() == n - 1);
}

TEST_CASE("several axes reduce as one that merges them") {
    const Tensor x = permute(randint(9, {5, 4, 67}).to(f64), {2, 1, 0}), merged = flatten(transpose(x, 0, 1), 1);
    CHECK_THAT(argmin(x, {0, 2}), equals(argmin(merged, 1)));
    CHECK_THAT(median(x, {2, 0}), equals(median(merged, 1)));
    CHECK_THAT(prod(sign(x - 3.5), {0, 2}), equals(prod(sign(merged - 3.5), 1)));
}

TEST_CASE("softmax of long lines agrees with its definition") {
    const auto [shape, axis] = GENERATE(std::pair{Shape{3, 20'001}, 1}, std::pair{Shape{50'001}, 0},
                                        std::pair{Shape{3'001, 19}, 0}, std::pair{Shape{2, 70, 1'100}, 1});
    const Variable x(randn(shape).to(f64));
    const Tensor weights = randn(shape).to(f64), plain = exp(x) / sum(exp(x), axis, true);
    const auto slope = [&](const Tensor& y) { return grad(y, {x}, {.grad_output = weights, .retain_graph = true})[0]; };
    const auto gap = [](const Tensor& a, const Tensor& b) { return norm(a - b, inf).item<double>(); };
    CHECK(gap(softmax(x, axis), plain) < 1e-13);
    CHECK(gap(log_softmax(x, axis), log(plain)) < 1e-13);
    CHECK(gap(slope(softmax(x, axis)), slope(plain)) < 1e-12);
    CHECK(gap(slope(log_softmax(x, axis)), slope(log(plain))) < 1e-11);
}

TEST_CASE("a long row is ordered as by a stable sort") {
    const int64_t n = GENERATE(1'000, 70'001);
    const DType dtype = GENERATE(f32, f64, i64);
    const Tensor noise = randn(n).to(f64);
    const Tensor skewed = where(noise > 3, is_floating(dtype) ? std::nan("") : 0x1p62, round(noise * 2));
    for (const Tensor& values : {noise * 1e6, skewed, arange(n, f64), zeros(n)}) {
        const Tensor x = values.to(dtype);
        const auto elements = x.to_vector<double>();
        for (const bool descending : {false, true}) {
            const auto order = stable_order(elements, descending);
            CHECK((sort(x, 0, descending).indices.to_vector<int64_t>() == order));
            for (const int64_t k : {1, 200}) {
                const auto [best, indices] = topk(x, k, 0, descending);
                CHECK(indices.to_vector<int64_t>() == std::vector(order.begin(), order.begin() + k));
            }
        }
        const auto order = stable_order(elements, false);
        if (std::isnan(elements[order.back()]))
            CHECK(std::isnan(median(x).item<double>()));
        else
            CHECK(median(x).item<double>() == elements[order[(n - 1) / 2]]);
    }
}

TEST_CASE("many short rows are ordered as each is alone") {
    manual_seed(3);
    for (const DType dtype : {i32, i64, f32, f64})
        for (const int64_t length : {1, 2, 5, 12, 13}) {
            Tensor x = (randint(5, {37, length}) - 2).to(dtype);
            if (is_floating(dtype)) x = x / (randint(3, {37, length}) - 1); // both zeros, infinities and NaN
            const Tensor rising = argsort(x), best = topk(x, (length + 1) / 2).indices;
            for (int64_t row = 0; row < x.size(0); ++row) {
                CAPTURE(dtype, length, row);
                CHECK(all(select(rising, 0, row) == argsort(select(x, 0, row))).item<bool>());
                CHECK(all(select(best, 0, row) == topk(select(x, 0, row), (length + 1) / 2).indices).item<bool>());
            }
        }
}

TEST_CASE("max and min tell a second tensor from axes") {
    using namespace std;
    const Tensor a = tensor({1.f, 4.f}), b = tensor({3.f, 2.f});
    const Variable v(b);
    CHECK_THAT(max(a, b), equals(tensor({3.f, 4.f})));
    CHECK_THAT(min(a, v).detach(), equals(tensor({1.f, 2.f})));
    CHECK(max(a, 0).item<float>() == 4);
    CHECK(min(a, {}).item<float>() == 1);
    CHECK(max(1, 2) == 2);
}

TEST_CASE("an argument out of its place does not compile") {
    const auto check = [](const auto& x) {
        STATIC_CHECK(requires { sort(x, 1), argsort(x, 0, true), topk(x, 2, 0), topk(x, 2, -1, false); });
        STATIC_CHECK(requires { norm(x, 1, {1}), normalize(x, 1, {0, 1}), cosine_similarity(x, x, 0, 1e-6); });
        STATIC_CHECK_FALSE(requires { sort(x, true); });
        STATIC_CHECK_FALSE(requires { argsort(x, true); });
        STATIC_CHECK_FALSE(requires { topk(x, 2, false); });
        STATIC_CHECK_FALSE(requires { norm(x, {1}); });
        STATIC_CHECK_FALSE(requires { norm(x, {}, 1); });
        STATIC_CHECK_FALSE(requires { normalize(x, {-1}); });
        STATIC_CHECK_FALSE(requires { cosine_similarity(x, x, 1e-6); });
    };
    check(ones(2));
    check(Variable(ones(2)));
}

TEST_CASE("reductions, scans and sorts name what they refuse") {
    const Tensor x = zeros({2, 3}), none = zeros({0, 3});
    CHECK_ERROR(amin(none, 0), "amin", "empty", "[0, 3]");
    CHECK_ERROR(median(none, 0), "median", "empty", "[0, 3]");
    CHECK_ERROR(norm(none, -1, 0), "norm", "-1", "empty");
    CHECK_ERROR(normalize(x.to(i64)), "normalize", "i64");
    CHECK_ERROR(var(x, {1, -1}), "var", "twice");
    CHECK_ERROR(cumprod(x, 2), "cumprod", "axis 2");
    CHECK_ERROR(topk(x, 4), "topk", "[0, 3]", "not 4");
    CHECK_ERROR(topk(x, -1), "topk", "not -1");
}
