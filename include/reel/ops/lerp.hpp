// Linear interpolation.
#pragma once

#include <reel/core/operand.hpp>

namespace reel {

/// start + weight (end - start), which is exactly `end` for a weight of 1. Integers are an error.
[[nodiscard]] Tensor lerp(const Operand& start, const Operand& end, const Operand& weight);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/formula.hpp>
#include <reel/ops/arithmetic.hpp>

namespace reel {
namespace detail {

struct Lerp : Formula<Lerp, 3, Typing::floating_only> {
    static constexpr const char* name = "lerp";
    static auto value(auto start, auto end, auto weight) { return lerp(start, end, weight); }
    static auto backward(First, const auto& upstream, const auto&, const auto&, const auto& weight) {
        return upstream * (1 - weight);
    }
    static auto backward(Second, const auto& upstream, const auto&, const auto&, const auto& weight) {
        return upstream * weight;
    }
    static auto backward(Third, const auto& upstream, const auto& start, const auto& end, const auto&) {
        return upstream * (end - start);
    }
};

} // namespace detail

REEL_BEGIN_OPS(Lerp)
REEL_OP(Tensor) lerp(const Operand& start, const Operand& end, const Operand& weight) {
    return detail::elementwise<detail::Lerp>(start.get(), end.get(), weight.get());
}
REEL_END_OPS(Lerp)

} // namespace reel
#endif
