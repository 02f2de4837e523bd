// What can stand between the brackets of `x[...]`.
#pragma once

#include <reel/core/tensor.hpp>

#include <optional>

namespace reel {

/// A bound of a Slice that is left out.
inline constexpr std::nullopt_t none = std::nullopt;
/// In an index, adds an axis of size 1.
inline constexpr std::nullopt_t new_axis = std::nullopt;
/// In an index, stands for all the axes that the rest leaves over.
inline constexpr struct EllipsisIndex {
} ellipsis;

/// Python's `start:stop:step`. `Slice()` is a whole axis, and `Slice(1)` is `1:`.
struct Slice {
    explicit Slice(std::optional<int64_t> from = none, std::optional<int64_t> to = none,
                   std::optional<int64_t> by = none)
        : start(from), stop(to), step(by.value_or(1)) {}

    std::optional<int64_t> start, stop;
    int64_t step;
};

/// One entry of an index: a position, a Slice, `new_axis`, `ellipsis`, a tensor of positions or a boolean mask.
struct TensorIndex {
    enum class Kind : std::uint8_t { position, slice, added_axis, remaining_axes, tensor };

    template <detail::Integer T>
    TensorIndex(T at) : kind(Kind::position), position(static_cast<int64_t>(at)) {}
    TensorIndex(const Slice& bounds) : kind(Kind::slice), slice(bounds) {}
    TensorIndex(std::nullopt_t) : kind(Kind::added_axis) {}
    TensorIndex(EllipsisIndex) : kind(Kind::remaining_axes) {}
    TensorIndex(const char (&dots)[4]) : TensorIndex(ellipsis) {
        if (std::string_view(dots, 3) != "...") detail::fail("index", R"(the only text in an index is "...")");
    }
    TensorIndex(Tensor picks) : kind(Kind::tensor), tensor(std::move(picks)) {}

    Kind kind;
    int64_t position = 0;
    Slice slice;
    Tensor tensor;
};

/// libtorch's spellings.
namespace indexing {

using reel::Slice;
using reel::TensorIndex;
inline constexpr EllipsisIndex Ellipsis;
#ifndef None // a macro of X11
inline constexpr std::nullopt_t None = std::nullopt;
#endif

} // namespace indexing
} // namespace reel
