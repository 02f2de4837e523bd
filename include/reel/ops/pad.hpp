#pragma once

#include <reel/base/scalar.hpp>
#include <reel/core/tensor.hpp>

namespace reel {

/// What lies before `a b c`: the value, `c b`, `a a` or `b c`.
enum class PadMode : std::uint8_t { constant, reflect, replicate, circular };

struct PadOptions {
    PadMode mode = PadMode::constant;
    Scalar value = 0;
};

/// `amounts` are how much to add before and after the last axis, then the one before it, and so on. Negative ones crop.
[[nodiscard]] Tensor pad(const Tensor& x, const Shape& amounts, const PadOptions& options = {});

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/pad_rows.hpp>
#include <reel/cuda/rearrange.hpp>
#include <reel/ops/rearrange.hpp>

namespace reel {
namespace detail {

/// The two borders of one padded axis.
struct Borders {
    int axis;
    int64_t before, after, length;

    /// Of pair `i` of the amounts, given the padded shape.
    Borders(const Sizes& padded, const Sizes& amounts, int i)
        : axis(padded.rank() - 1 - i), before(amounts[2 * int64_t{i}]), after(amounts[2 * int64_t{i} + 1]),
          length(padded[axis] - before - after) {}

    Cut inside() const { return {axis, before, length}; }
    Cut border(bool front) const { return front ? Cut{axis, 0, before} : Cut{axis, before + length, after}; }
    /// The positions that a border copies.
    Cut source(bool front, PadMode mode) const {
        const int64_t count = front ? before : after, last = before + length - 1;
        if (mode == PadMode::reflect) return {axis, front ? before + 1 : last - count, count};
        if (mode == PadMode::replicate) return {axis, front ? before : last, 1};
        return {axis, front ? length : before, count};
    }
    cpu::Margins margins(PadMode mode) const {
        if (mode == PadMode::reflect) return {before, after, before, length - 2, -1};
        if (mode == PadMode::replicate) return {before, after, 0, length - 1, 0};
        return {before, after, length - before, 0, 1};
    }
};

inline void write_padded(PadMode mode, const View& out, const View& x, const View& value, const Sizes& amounts) {
    // The part that is filled, once the first `done` pairs of borders are.
    const auto filled = [&](int done) {
        View part = out;
        for (int i = done; i < amounts.rank() / 2; ++i) {
            const Borders borders(out.shape, amounts, i);
            part = part.narrowed(borders.axis, borders.before, borders.length);
        }
        return part;
    };
    cpu::copy(filled(0), x);
    for (int i = 0; i < amounts.rank() / 2; ++i) {
        const Borders borders(out.shape, amounts, i);
        const View whole = filled(i + 1);
        const auto part = [&](Cut cut) { return whole.narrowed(borders.axis, cut.start, cut.count); };
        for (const bool front : {true, false}) {
            const View border = part(borders.border(front));
            if (mode == PadMode::constant)
                cpu::copy(border, value);
            else
                cpu::copy(border, cpu::flipped(part(borders.source(front, mode)),
                                               mode == PadMode::reflect ? 1 << borders.axis : 0));
        }
    }
}

REEL_ON_DEMAND void pad_kernel(PadMode mode, const Call& call, const View& out) {
    const View &x = call[0], &value = call[1];
    const Sizes& amounts = call.attributes.ints;
    if (out.device.is_cuda() || cpu::pads_by_rows(out, x)) {
        cpu::Margins margins[max_rank];
        for (int i = 0; i < x.rank(); ++i)
            margins[x.rank() - 1 - i] =
                2 * i < amounts.rank() ? Borders(out.shape, amounts, i).margins(mode) : cpu::Margins{};
        const View* const border = mode == PadMode::constant ? &value : nullptr;
        REEL_ON_GPU(out.device, cuda::pad(out, x, margins, border));
        return cpu::pad_rows(out, x, margins, border);
    }
    const int outer = x.numel < cpu::grain_elements ? x.rank() : static_cast<int>(out.memory_order().back());
    if (outer >= x.rank() - amounts.rank() / 2) return write_padded(mode, out, x, value, amounts);
    cpu::write_in_slabs(out, outer, {&x}, [&](const View& place, Range slab) {
        write_padded(mode, place, cpu::slab_of(x, outer, slab), value, amounts);
    });
}

/// Adds each border to the positions that it copied, and keeps the inside.
inline Tensor pad_gradient(PadMode mode, const Backward& b) {
    Tensor total = b.upstream;
    Cut insides[max_rank / 2];
    const int pairs = b.attributes.ints.rank() / 2;
    for (int i = 0; i < pairs; ++i) {
        const Borders borders(total.shape(), b.attributes.ints, i);
        insides[i] = borders.inside();
        for (const bool front : {true, false}) {
            if (mode == PadMode::constant || borders.border(front).count == 0) continue;
            Tensor border = cut(total, borders.border(front));
            border = mode == PadMode::reflect     ? flip(border, borders.axis)
                     : mode == PadMode::replicate ? sum_marked(border, 1U << borders.axis, 0)
                                                  : copy_as(border, border.dtype());
            CutWindow::add(total, border, Cuts(borders.source(front, mode)));
        }
    }
    return cut(total, LeanSpan(insides, pairs));
}

/// The attributes are the amounts, none negative, and the second input is the value.
template <PadMode mode>
inline constinit const Op pad_op =
    on_any_device({.name = "pad",
                   .rule =
                       [](const Call& call) {
                           Sizes shape = call[0].shape;
                           for (int i = 0; i < call.attributes.ints.rank(); ++i)
                               shape[shape.rank() - 1 - i / 2] += call.attributes.ints[i];
                           if (reaches_element_limit(shape)) fail(call.name, shape, " has too many elements");
                           return View(shape, call[0].dtype);
                       },
                   .cpu = [](const Call& call, const View& out) { pad_kernel(mode, call, out); },
                   .gradient = [](const Backward& b, int) { return pad_gradient(mode, b); },
                   .placement = Placement::numbers_stay,
                   .variant = mode == PadMode::reflect     ? "reflect"
                              : mode == PadMode::replicate ? "replicate"
                              : mode == PadMode::circular  ? "circular"
                                                           : nullptr});

/// How much the mode can add at each end of an axis.
inline int64_t most_padding(PadMode mode, int64_t length) {
    if (mode == PadMode::constant || (mode == PadMode::replicate && length > 0)) return max_elements;
    return mode == PadMode::reflect && length > 0 ? length - 1 : length;
}

/// Takes off what the negative amounts say.
inline Tensor cropped(const Tensor& x, const Shape& amounts) {
    Tensor result = x;
    for (int i = 0; i < amounts.rank(); i += 2) {
        const int axis = x.rank() - 1 - i / 2;
        const int64_t front = -std::min<int64_t>(amounts[i], 0), back = -std::min<int64_t>(amounts[i + 1], 0);
        const int64_t left = x.shape()[axis] - front - back;
        if (left < 0) fail("pad", amounts, " crops more than there is of axis ", axis, ", of size ", x.shape()[axis]);
        if (front + back > 0) result = cut(result, {axis, front, left});
    }
    return result;
}

} // namespace detail

REEL_BEGIN_OPS(Pad)
REEL_OP(Tensor) pad(const Tensor& x, const Shape& amounts, const PadOptions& options) {
    using namespace detail;
    using enum PadMode;
    const PadMode mode = options.mode;
    if (amounts.rank() % 2 != 0 || amounts.rank() > 2 * x.rank())
        fail("pad", "needs two amounts for each of the last axes of ", x.shape(), ", but has ", amounts);
    if (mode != constant && options.value.real() != 0) fail("pad", "only the constant mode takes a value");
    for (const int64_t amount : amounts)
        if (amount < -max_elements || amount > max_elements) fail("pad", "the amount ", amount, " is beyond 2^56");
    require_representable("pad", options.value, x.dtype());

    // As in PyTorch, a reflection or a replica may show what is cropped at the other end.
    const bool crops_first = mode == constant || mode == circular;
    const Tensor inside = crops_first ? cropped(x, amounts) : x;
    Attributes added;
    for (int i = 0; i < amounts.rank(); ++i) {
        const int64_t axis = x.rank() - 1 - i / 2, most = most_padding(mode, inside.shape()[axis]);
        if (amounts[i] > most)
            fail("pad", "this mode can add at most ", most, " to axis ", axis, " of ", inside.shape(), ", not ",
                 amounts[i]);
        added.ints.push_back(std::max<int64_t>(amounts[i], 0));
    }
    const Op& op = mode == constant    ? pad_op<constant>
                   : mode == reflect   ? pad_op<reflect>
                   : mode == replicate ? pad_op<replicate>
                                       : pad_op<circular>;
    const Tensor value = full({}, options.value, x.dtype()), padded = apply(op, {&inside, &value}, added);
    return crops_first ? padded : cropped(padded, amounts);
}
REEL_END_OPS(Pad)

} // namespace reel
#endif
