// What the kernels that sort have in common: elements become unsigned keys that compare as they do.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/walk.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(sort_types,
    /// Contiguous rows of 4 or 8 bytes an element. By default the elements are keys already.
    struct Unsorted {
        const void* words;
        /// Where each came from. If null, it is where it stands.
        const uint32_t* positions;
        int64_t rows, length;
        /// The bits to invert in each key.
        uint64_t flip;
        bool floating, nan_wins;
    };
    /// Rows of the items with `count` ranks from `first` on. What is null is not written.
    struct Ranked {
        void* keys;
        uint32_t* positions;
        int64_t* order;
        int64_t first, count;
    };
);
// clang-format on

inline constexpr const char* sort_source = R"cuda(
template <bool wide> struct KeyOf { using type = uint32_t; };
template <> struct KeyOf<true> { using type = uint64_t; };

// The two zeros are equal. NaN has the greatest key, or 0 if it wins.
template <class Key> INLINE Key key_at(const Unsorted& in, int64_t row, int64_t i) {
    constexpr Key sign = Key(1) << (8 * sizeof(Key) - 1), infinite = sizeof(Key) == 4 ? 0x7f800000 : Key(0x7ffULL << 52);
    Key key = static_cast<const Key*>(in.words)[row * in.length + i];
    const Key magnitude = key & ~sign;
    if (in.floating) key = magnitude > infinite ? (in.nan_wins ? 0 : ~Key()) : key & sign ? sign - magnitude : sign + magnitude;
    return key ^ Key(in.flip);
}

INLINE uint32_t position_at(const Unsorted& in, int64_t row, int64_t i) {
    return in.positions ? in.positions[row * in.length + i] : uint32_t(i);
}

template <class Key> INLINE void place(const Ranked& out, int64_t row, int64_t rank, Key key, uint32_t position) {
    if (uint64_t(rank - out.first) >= uint64_t(out.count)) return;
    const int64_t at = row * out.count + rank - out.first;
    if (out.keys) static_cast<Key*>(out.keys)[at] = key;
    if (out.positions) out.positions[at] = position;
    if (out.order) out.order[at] = position;
}
)cuda";

} // namespace reel::cuda

#endif
