// The inputs that an op is timed on, described without either library.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace bench {

using Extents = std::vector<int64_t>;

/// Random bits from a counter (SplitMix64).
constexpr uint64_t mixed(uint64_t counter) {
    uint64_t bits = (counter + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/// What an input holds. Reals take the dtype that is being timed, indices are i64, and flags are boolean.
struct Values {
    enum class Kind : std::uint8_t { bell, uniform, indices, flags };
    Kind kind = Kind::bell;
    double low = 0, high = 0;
    bool differentiable = true;

    auto operator<=>(const Values&) const = default;
};

/// Bell-shaped, with mean 0 and variance 1.
inline constexpr Values any_sign{};
constexpr Values between(double low, double high) { return {Values::Kind::uniform, low, high}; }
inline constexpr Values above_zero = between(0.1, 3);
constexpr Values indices_below(int64_t end) { return {Values::Kind::indices, 0, static_cast<double>(end), false}; }
constexpr Values flags(double share_true = 0.5) { return {Values::Kind::flags, 0, share_true, false}; }
constexpr Values without_gradient(Values values) { return {values.kind, values.low, values.high, false}; }

struct Input {
    Extents shape;
    Values values = any_sign;
    /// Whether the last two axes are swapped in memory.
    bool transposed = false;
};

inline Input transposed(const Extents& shape, Values values = any_sign) { return {shape, values, true}; }

/// One set of arguments. An op sees the inputs as `a`, `b`, `c` and `d`, and the rest under these names.
struct Case {
    std::string label;
    std::vector<Input> inputs;
    int64_t axis = 0;
    Extents shape = {};
};

/// About 100 elements, 100 thousand or 10 million. Every size goes through it, so that --jitter reaches them all.
struct Scale {
    static constexpr std::array names{"small", "medium", "large"};
    size_t level;
    uint64_t seed;

    /// `size`, moved by up to a quarter under --jitter. Equal sizes stay equal.
    int64_t operator()(int64_t size) const {
        if (seed == 0) return size;
        const double unit = static_cast<double>(mixed(seed * 1'000'003 + size) >> 11) * 0x1p-53;
        return std::max<int64_t>(1, std::llround(static_cast<double>(size) * (0.75 + unit / 2)));
    }
    int64_t pick(int64_t small, int64_t medium, int64_t large) const {
        return (*this)(std::array{small, medium, large}[level]);
    }
    int64_t elements() const { return pick(100, 100'000, 10'000'000); }
    Extents matrix() const { return {pick(10, 250, 2500), pick(10, 400, 4000)}; }
    Extents cube() const { return {pick(4, 40, 200), pick(5, 50, 200), pick(5, 50, 250)}; }
    /// A matrix whose rows have about `length` elements.
    Extents rows_of(int64_t length) const { return {std::max<int64_t>(1, elements() / length), (*this)(length)}; }
};

using Cases = std::function<std::vector<Case>(const Scale&)>;

inline Cases unary(Values a = any_sign) {
    return [=](const Scale& scale) -> std::vector<Case> {
        const Extents shape = scale.matrix();
        return {{"contiguous", {{shape, a}}}, {"transposed", {transposed(shape, a)}}};
    };
}

inline Cases binary(Values a = any_sign, Values b = any_sign) {
    return [=](const Scale& scale) -> std::vector<Case> {
        const Extents shape = scale.matrix();
        return {{"contiguous", {{shape, a}, {shape, b}}},
                {"transposed", {{shape, a}, transposed(shape, b)}},
                {"broadcast row", {{shape, a}, {{shape[1]}, b}}},
                {"broadcast column", {{shape, a}, {{shape[0], 1}, b}}}};
    };
}

inline Cases ternary(Values a = any_sign, Values b = any_sign, Values c = any_sign) {
    return [=](const Scale& scale) -> std::vector<Case> {
        const Extents shape = scale.matrix();
        return {{"contiguous", {{shape, a}, {shape, b}, {shape, c}}},
                {"transposed", {{shape, a}, transposed(shape, b), {shape, c}}},
                {"broadcast", {{shape, a}, {shape, b}, {{shape[1]}, c}}}};
    };
}

inline Cases along_axes(Values a = any_sign) {
    return [=](const Scale& scale) -> std::vector<Case> {
        const Extents shape = scale.cube();
        return {{"first axis", {{shape, a}}, 0},
                {"middle axis", {{shape, a}}, 1},
                {"last axis", {{shape, a}}, 2},
                {"last axis, transposed", {transposed(shape, a)}, 2}};
    };
}

/// For ops that take only `shape` and `dtype`.
inline std::vector<Case> no_inputs(const Scale& scale) { return {{"new", {}, 0, scale.matrix()}}; }

} // namespace bench
