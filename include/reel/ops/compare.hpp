// Comparisons, which give boolean tensors, and selection by them.
#pragma once

#include <reel/core/operand.hpp>

namespace reel {

[[nodiscard]] Tensor eq(const Operand& a, const Operand& b);
[[nodiscard]] Tensor ne(const Operand& a, const Operand& b);
[[nodiscard]] Tensor lt(const Operand& a, const Operand& b);
[[nodiscard]] Tensor le(const Operand& a, const Operand& b);
[[nodiscard]] Tensor gt(const Operand& a, const Operand& b);
[[nodiscard]] Tensor ge(const Operand& a, const Operand& b);

[[nodiscard]] Tensor operator==(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator!=(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator<(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator<=(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator>(const Operand& a, const Operand& b);
[[nodiscard]] Tensor operator>=(const Operand& a, const Operand& b);

/// Whether the shapes are the same and all elements equal. NaN equals nothing.
[[nodiscard]] bool equal(const Tensor& a, const Tensor& b);

/// `a` where the boolean `condition` holds, else `b`.
[[nodiscard]] Tensor where(const Tensor& condition, const Operand& a, const Operand& b);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/elementwise.hpp>

namespace reel {
namespace detail {

struct Equal : Elementwise<2, Typing::comparison> {
    static constexpr const char* name = "eq";
    static auto value(auto a, auto b) { return a == b; }
};

struct NotEqual : Elementwise<2, Typing::comparison> {
    static constexpr const char* name = "ne";
    static auto value(auto a, auto b) { return a != b; }
};

struct Less : Elementwise<2, Typing::comparison> {
    static constexpr const char* name = "lt";
    static auto value(auto a, auto b) { return a < b; }
};

struct LessOrEqual : Elementwise<2, Typing::comparison> {
    static constexpr const char* name = "le";
    static auto value(auto a, auto b) { return a <= b; }
};

/// The comparison with its sides exchanged, on the same loops.
template <class Maths>
constexpr Op mirrored(const char* name) {
    return on_any_device({.name = name,
                          .rule = op_of<Maths>().rule,
                          .cpu =
                              [](const Call& call, const View& out) {
                                  const View* const inputs[] = {&call[1], &call[0]};
                                  elementwise_kernel<Maths>({call.name, inputs, call.attributes}, out);
                              },
                          .placement = Placement::numbers_stay});
}

REEL_ON_DEMAND inline constinit const Op greater_op = mirrored<Less>("gt");
REEL_ON_DEMAND inline constinit const Op greater_or_equal_op = mirrored<LessOrEqual>("ge");

struct Where : Elementwise<3, Typing::selection> {
    static constexpr const char* name = "where";
    static auto value(auto condition, auto a, auto b) { return where(condition, a, b); }
    static constexpr std::uint8_t reads[3] = {reads_nothing, reads_first, reads_first};
    static Tensor gradient(const Backward& b, int input) {
        return input == 1 ? where(b.input(0), b.upstream, 0) : where(b.input(0), 0, b.upstream);
    }
};

/// For the result of a comparison, whose elements fill their memory.
inline bool contains(const char* op, const Tensor& flags, bool value) {
    require_readable(op, flags);
    return flags.numel() > 0 && std::memchr(flags.to(Device::cpu()).layout().data, value, flags.numel());
}

} // namespace detail

REEL_BEGIN_OPS(Compare)
REEL_OP(Tensor) eq(const Operand& a, const Operand& b) { return detail::elementwise<detail::Equal>(a.get(), b.get()); }
REEL_OP(Tensor) ne(const Operand& a, const Operand& b) {
    return detail::elementwise<detail::NotEqual>(a.get(), b.get());
}
REEL_OP(Tensor) lt(const Operand& a, const Operand& b) { return detail::elementwise<detail::Less>(a.get(), b.get()); }
REEL_OP(Tensor) le(const Operand& a, const Operand& b) {
    return detail::elementwise<detail::LessOrEqual>(a.get(), b.get());
}
REEL_OP(Tensor) gt(const Operand& a, const Operand& b) {
    return detail::apply(detail::greater_op<>, {a.get(), b.get()});
}
REEL_OP(Tensor) ge(const Operand& a, const Operand& b) {
    return detail::apply(detail::greater_or_equal_op<>, {a.get(), b.get()});
}

REEL_OP(bool) equal(const Tensor& a, const Tensor& b) {
    return a.shape() == b.shape() && !detail::contains("equal", a == b, false);
}

REEL_OP(Tensor) where(const Tensor& condition, const Operand& a, const Operand& b) {
    if (condition.dtype() != boolean)
        detail::fail("where", "the condition must be boolean, not ", condition.dtype(), "; compare it with 0");
    return detail::elementwise<detail::Where>(&condition, a.get(), b.get());
}

REEL_OP(Tensor) operator==(const Operand& a, const Operand& b) { return eq(a, b); }
REEL_OP(Tensor) operator!=(const Operand& a, const Operand& b) { return ne(a, b); }
REEL_OP(Tensor) operator<(const Operand& a, const Operand& b) { return lt(a, b); }
REEL_OP(Tensor) operator<=(const Operand& a, const Operand& b) { return le(a, b); }
REEL_OP(Tensor) operator>(const Operand& a, const Operand& b) { return gt(a, b); }
REEL_OP(Tensor) operator>=(const Operand& a, const Operand& b) { return ge(a, b); }
REEL_END_OPS(Compare)

} // namespace reel
#endif
