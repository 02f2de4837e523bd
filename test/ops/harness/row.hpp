// A row of the table of ops, and all that a file in table/ needs to write one. See ../README.md.
#pragma once

#include "draw.hpp"

#include <reel/core/creation.hpp>

#include <functional>
#include <source_location>

/// reel's side of a row: an expression in the Arguments `a`.
#define CALL(...) [=]([[maybe_unused]] const Arguments& a) { return results(__VA_ARGS__); }

namespace reel::testing {

using In = const Tensor&;
using Any = const Operand&;
using Call = std::function<Tensors(const Arguments&)>;
using Sampler = std::function<void(Draw&)>;

inline constexpr Domain positive{0.25, 4};

struct Bounds {
    Domain domain = {};
    bool declared = false;
    /// Ties and special values keep to the domain too.
    bool strict = false;
};

/// A deliberate difference from PyTorch.
struct Difference {
    /// The lowest order of gradient that it concerns; 0 for the values, the dtype or a refusal.
    int order;
    std::string reason, condition;
};

struct Row {
    /// The op's name, then any words that tell its rows apart.
    std::string name;
    Call call;
    std::string pytorch;
    Sampler sampler;

    std::string family = {};
    double allowed_ulps = 0;
    bool is_elementwise = false, may_cancel = false, may_underflow = false, has_signed_zeros = true, is_random = false,
         has_shared_sums = false;
    std::map<std::string, Bounds> bounds = {};
    std::vector<Difference> differences = {};
    std::string trace_refusal = {};

    /// The error allowed, in epsilons of the result's dtype. The default is none.
    Row& ulps(double count);
    /// For an elementwise op that subtracts: its error is measured as that of a sum is.
    Row& cancels();
    /// A result below the smallest normal number may be zero.
    Row& underflows();
    /// For an elementwise op that gives either zero in PyTorch, depending on the code path.
    Row& any_zero_sign();
    /// Only shapes and dtypes are compared.
    Row& random();
    /// Threads may share out one sum, so its rounding depends on their number.
    Row& shares_sums();
    /// Some samples cannot be traced, and their error has this text.
    Row& untraceable(const char* text);
    /// Where the ordinary values of an input lie. The default is [-4, 4].
    Row& domain(const char* input, Domain domain);
    /// The same, and no tie or special value lies outside.
    Row& within(const char* input, Domain domain);
    /// `condition` is a Python expression in the arguments. In an elementwise row, a mask excuses only its elements.
    Row& differs(const char* reason, const char* condition);
    Row& gradients_differ(const char* reason, const char* condition);
    Row& second_gradients_differ(const char* reason, const char* condition);

    Bounds bounds_of(const char* input) const;
    /// The same seed gives the same sample.
    Sample draw(const Regime& regime, uint64_t seed) const;
};

Row row(std::string name, Call call, std::string pytorch, Sampler sampler);
/// Each result depends on one element of each input, so its error is relative even near zero.
Row elementwise(std::string name, Call call, std::string pytorch, Sampler sampler);
/// Elementwise in `x`.
Row unary(std::string name, Tensor (*call)(In), std::string pytorch);
/// Elementwise in `x` and `y`, of which one may be a number if the op takes Operands.
Row binary(std::string name, Tensor (*call)(Any, Any), std::string pytorch);
Row binary(std::string name, Tensor (*call)(In, In), std::string pytorch);

using Rows = std::vector<Row>;

/// Adds rows to the table as the program starts.
struct Family {
    explicit Family(Rows (*rows)(), std::source_location where = std::source_location::current());
};

const std::vector<Row>& table();

inline Tensors results(const Tensor& result) { return {result}; }
inline Tensors results(Tensors several) { return several; }
/// A bool or another number, or a struct of two tensors.
template <class T>
Tensors results(const T& result) {
    if constexpr (detail::Number<T>) {
        return {tensor(result)};
    } else {
        const auto& [first, second] = result;
        return {first, second};
    }
}

} // namespace reel::testing
