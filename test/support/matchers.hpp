// Catch2 matchers for tensors and errors.
#pragma once

#include "plain.hpp"

#include <reel/reel.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers.hpp>

#include <string>

/// The expression throws reel::Error, with each of the given texts in its message.
#define CHECK_ERROR(expression, ...)                                                                                   \
    CHECK_THROWS_MATCHES(expression, reel::Error, reel::testing::Mentions({__VA_ARGS__}))

namespace reel::testing {

/// NaN matches only NaN, and an infinity only itself.
struct Tolerance {
    double relative = 0, absolute = 0;
    bool signed_zeros = false;
};

/// Checks the dtype, the shape and the values, and names the first that differs.
class Holds final : public Catch::Matchers::MatcherBase<Tensor> {
public:
    /// The expected values are first rounded to `dtype`.
    Holds(Plain expected, DType dtype, Tolerance tolerance = {});
    bool match(const Tensor& actual) const override;
    std::string describe() const override { return difference_; }

private:
    Plain expected_;
    DType dtype_;
    Tolerance tolerance_;
    mutable std::string difference_;
};

Holds equals(const Tensor& expected);
/// Within `tolerance` times one more than the expected value's size.
Holds near(const Tensor& expected, double tolerance = 1e-6);

inline int64_t bytes_in_use() { return memory_stats().reserved_bytes - memory_stats().cached_bytes; }

class Mentions final : public Catch::Matchers::MatcherBase<Error> {
public:
    explicit Mentions(std::initializer_list<const char*> texts);
    bool match(const Error& error) const override;
    std::string describe() const override;

private:
    std::vector<std::string> texts_;
};

} // namespace reel::testing
