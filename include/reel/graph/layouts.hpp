// A graph is traced for the memory order of its inputs. These bring a tensor into the order that it wants.
#pragma once

#include <reel/core/primitives.hpp>

namespace reel::detail::ir {

/// The attributes are the strides, which are dense.
inline constexpr Op lay_out_op{.name = "lay_out",
                               .rule =
                                   [](const Call& call) {
                                       const View rows(call[0].shape, call[0].dtype);
                                       return rows.restrided(rows.shape, call.attributes.ints);
                                   },
                               .cpu = copy_op.cpu,
                               .cuda = copy_op.cuda,
                               .gradient = pass_upstream,
                               .only_copies = true};

/// `like` is dense, and has the shape of `x`.
inline Tensor laid_out(const Tensor& x, const View& like) {
    const View& own = x.layout();
    if (like.contiguous ? own.contiguous : own.strides == like.strides) return x;
    return apply(lay_out_op, {&x}, {.ints = like.strides});
}

/// Without gaps or repeats, so that there are few layouts to trace for.
inline Tensor densified(const Tensor& x) { return x.layout().dense() ? x : contiguous(x); }

/// As messages and printed graphs show it: "f32[2, 3]".
inline std::string type_of(const View& layout) {
    return layout.device.is_cuda() ? joined(layout.dtype, layout.shape, " on ", layout.device)
                                   : joined(layout.dtype, layout.shape);
}

inline bool same_type(const View& a, const View& b) {
    return a.dtype == b.dtype && a.shape == b.shape && a.device == b.device;
}

} // namespace reel::detail::ir
