#include "../support/matchers.hpp"

namespace reel::testing {
namespace {

int64_t pick(int64_t count) { return randint(count, {}).item<int64_t>(); }

/// Operands of every way of broadcasting and lying in memory, from those of one shape.
std::vector<Tensor> operands_from(const Tensor& x, const Tensor& y, const Tensor& wide) {
    return {x,
            y,
            select(x, 0, 0),
            slice(y, -1, 0, 1),
            slice(x, 1, 0, 1),
            sum(x),
            slice(wide, -1, 1, x.size(-1) + 1),
            slice(wide, -1, 0, 2 * x.size(-1), 2),
            movedim(contiguous(movedim(y, 1, 2)), 2, 1),
            (x * 3).to(i32)};
}

Tensor combine(int64_t kind, const Tensor& a, const Tensor& b, const Tensor& c) {
    switch (kind) {
    case 0: return a + b;
    case 1: return a * a - b;
    case 2: return tanh(a) * 0.5;
    case 3: return where(a > b, c, -a);
    case 4: return maximum(a, b) + 1;
    case 5: return where(a < 5'000'000'000, b, 2);
    case 6: return sigmoid(a) * (b >= 0);
    default: return a + mean(b * 1.);
    }
}

} // namespace

TEST_CASE("random chains of elementwise ops give eager's bits") {
    for (uint64_t seed = 0; seed < 150; ++seed) {
        manual_seed(seed);
        const Shape shapes[] = {{2, 3, 5},    {1, 1, 1},    {3, 20, 37}, {2, 2, 2500},
                                {1, 1, 9000}, {40, 60, 17}, {90, 7, 3}};
        const Shape shape = shapes[seed % std::size(shapes)];
        const DType dtype = seed % 3 == 0 ? f64 : f32;
        const int64_t length = seed % 10 == 0 ? 150 : 1 + pick(14);
        const std::vector<int64_t> choices = randint(1 << 30, {length, 5}).to_vector<int64_t>();
        const auto program = [&](const Tensor& x, const Tensor& y, const Tensor& wide) {
            std::vector<Tensor> values = operands_from(x, y, wide), results;
            for (auto choice = choices.begin(); choice != choices.end(); choice += 5) {
                const auto any = [&](int i) { return values[choice[i] % std::ssize(values)]; };
                values.push_back(combine(choice[0] % 8, choice[1] % 4 ? values.back() : any(1), any(2), any(3)));
                if (choice[4] % 5 == 0) results.push_back(values.back());
            }
            results.push_back(values.back());
            return results;
        };
        const Tensor x = randn(shape, dtype), y = randn(shape, dtype);
        const Tensor wide = randn({shape[0], shape[1], 2 * shape[2]}, dtype);
        const std::vector<Tensor> expected = program(x, y, wide), found = trace(program)(x, y, wide);
        CAPTURE(seed);
        for (size_t i = 0; i < expected.size(); ++i) {
            REQUIRE(found[i].dtype() == expected[i].dtype());
            REQUIRE(all((found[i] == expected[i]) | (isnan(found[i]) & isnan(expected[i]))).item<bool>());
        }
    }
}

TEST_CASE("a running sum does not keep all its terms") {
    const auto f = trace([](Tensor x) {
        Tensor total = x;
        for (int i = 0; i < 60; ++i) total = total + (x = flip(x, 0));
        return total;
    });
    const Tensor x = ones(1 << 20);
    release_cached_memory();
    const int64_t before = memory_stats().reserved_bytes;
    CHECK(f(x)[7].item<float>() == 61);
    CHECK(memory_stats().reserved_bytes - before < 16 * x.numel() * 4);
}

TEST_CASE("a chain on very large tensors needs memory only for its result") {
    const auto f = [](const Tensor& x) { return abs(x * 2 + 1) * x - 3; };
    const auto traced = trace(f);
    const Tensor x = randn((9 << 20) + 5);
    release_cached_memory();
    const int64_t before = memory_stats().reserved_bytes;
    const Tensor y = traced(x);
    CHECK(memory_stats().reserved_bytes - before < 2 * x.numel() * 4);
    CHECK(equal(y, f(x)));
}

} // namespace reel::testing
