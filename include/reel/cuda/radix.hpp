// Sorting and selection in long rows, by digits of 8 bits. A row is cut into spans, and each span has a block of one
// thread for each value of a digit. One launch counts the digits of each span, and the next acts on the counts.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/sort_keys.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(radix_types,
    /// The search for the key of a row's last wanted rank.
    struct Search {
        /// The leading digits found so far, and how many keys lie below all that have them.
        uint64_t key;
        uint32_t below;
        /// From the first NaN that wins to the end of the row; 0 if there is none.
        uint32_t from_nan;
    };
    enum RadixStep { count_digits, deal_digits, count_candidates, choose_digit, count_sides, deal_sides };
    struct RadixArguments {
        Unsorted in;
        Ranked out;
        /// [rows, spans, 256]
        uint32_t* counts;
        Search* searches;
        int64_t span;
        int spans, shift;
    };
);
// clang-format on

/// Of the keys that a block takes at once.
inline constexpr int64_t radix_tile_bytes = 16384;

inline constexpr Kernel radix_kernel{"radix", {sort_types, sort_source, radix_types}, R"cuda(
using Key = KeyOf<wide>::type;
constexpr int per_thread = 64 / sizeof(Key), tile = 256 * per_thread;
constexpr bool by_sides = step == count_sides || step == deal_sides;

// Keys below the one that was found come first, then those that equal it.
INLINE uint32_t digit_of(const RadixArguments& a, Key key, Key found) {
    return by_sides ? (key < found ? 0 : key == found ? 1 : 255) : uint32_t(key >> a.shift) & 255;
}

INLINE uint32_t sum_before_thread(uint32_t x) {
    __shared__ uint32_t of_warps[8];
    uint32_t sum = x;
    for (int distance = 1; distance < 32; distance *= 2) {
        const uint32_t earlier = __shfl_up_sync(~0u, sum, distance);
        if (threadIdx.x % 32 >= distance) sum += earlier;
    }
    __syncthreads();
    if (threadIdx.x % 32 == 31) of_warps[threadIdx.x / 32] = sum;
    __syncthreads();
    for (int warp = 0; warp < threadIdx.x / 32; ++warp) sum += of_warps[warp];
    return sum - x;
}

// Of the thread's digit.
INLINE uint32_t count_in_spans(const RadixArguments& a, int64_t row, int begin, int end) {
    uint32_t total = 0;
    _Pragma("unroll 16")
    for (int span = begin; span < end; ++span) total += a.counts[(row * a.spans + span) * 256 + threadIdx.x];
    return total;
}

INLINE void count(const RadixArguments& a, int64_t row, int64_t begin, int64_t end, Key found) {
    __shared__ uint32_t counts[256];
    counts[threadIdx.x] = 0;
    __syncthreads();
    uint32_t from_nan = 0;
    for (int64_t first = begin + threadIdx.x; first < end; first += tile) {
        Key keys[per_thread];
        for (int k = 0; k < per_thread; ++k) keys[k] = key_at<Key>(a.in, row, minimum(first + 256 * k, end - 1));
        for (int k = 0; k < per_thread; ++k) {
            const uint32_t digit = digit_of(a, keys[k], found);
            const bool counted = by_sides ? digit < 2 : step == count_digits || (keys[k] ^ found) >> a.shift < 256;
            if (counted && first + 256 * k < end) atomicAdd(counts + digit, 1u);
            if (by_sides && keys[k] == 0 && !from_nan && first + 256 * k < end) from_nan = a.in.length - first - 256 * k;
        }
    }
    if (a.in.nan_wins && from_nan) atomicMax(&a.searches[row].from_nan, from_nan);
    __syncthreads();
    a.counts[blockIdx.x * int64_t(256) + threadIdx.x] = counts[threadIdx.x];
}

INLINE void choose(const RadixArguments& a, Search& search) {
    const uint32_t earlier = search.below, own = count_in_spans(a, blockIdx.x, 0, a.spans);
    const uint32_t below = earlier + sum_before_thread(own);
    if (uint32_t(a.out.first + a.out.count - 1) - below >= own) return;
    search.key |= uint64_t(threadIdx.x) << a.shift;
    search.below = below;
}

// A tile is put in order in shared memory, so that neighbouring threads write neighbouring items.
INLINE void deal(const RadixArguments& a, int64_t row, int span, int64_t begin, int64_t end, Key found) {
    __shared__ Key sorted_keys[tile];
    __shared__ uint32_t sorted_positions[tile], slots[8][256], slot_to_rank[256];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const uint32_t from_nan = by_sides ? a.searches[row].from_nan : 0;
    uint32_t next_rank = count_in_spans(a, row, 0, span);
    next_rank += sum_before_thread(next_rank + count_in_spans(a, row, span, a.spans));

    for (; begin < end; begin += tile) {
        const int64_t first = begin + warp * 32 * per_thread + lane;
        Key keys[per_thread];
        uint32_t ranks[per_thread];
        for (int k = 0; k < per_thread; ++k) keys[k] = key_at<Key>(a.in, row, minimum(first + 32 * k, end - 1));
        for (int digit = lane; digit < 256; digit += 32) slots[warp][digit] = 0;
        _Pragma("unroll")
        for (int k = 0; k < per_thread; ++k) {
            const uint32_t digit = digit_of(a, keys[k], found);
            const bool kept = first + 32 * k < end && !(by_sides && digit > 1);
            uint32_t peers = __ballot_sync(~0u, kept);
            ranks[k] = ~0u;
            if (!peers) continue;
            for (int bit = 0; bit < (by_sides ? 1 : 8); ++bit)
                peers &= __ballot_sync(~0u, digit >> bit & 1) ^ (digit >> bit & 1 ? 0 : ~0u);
            __syncwarp();
            if (kept) ranks[k] = slots[warp][digit] + __popc(peers & ((1u << lane) - 1));
            __syncwarp();
            if (peers >> lane == 1) slots[warp][digit] = ranks[k] + 1;
        }
        __syncthreads();

        __shared__ uint32_t filled;
        uint32_t total = 0;
        for (int w = 0; w < 8; ++w) total += slots[w][threadIdx.x];
        uint32_t slot = sum_before_thread(total);
        slot_to_rank[threadIdx.x] = next_rank - slot;
        next_rank += total;
        for (int w = 0; w < 8; ++w) {
            const uint32_t taken = slots[w][threadIdx.x];
            slots[w][threadIdx.x] = slot;
            slot += taken;
        }
        if (threadIdx.x == 255) filled = slot;
        __syncthreads();

        _Pragma("unroll")
        for (int k = 0; k < per_thread; ++k) {
            if (ranks[k] == ~0u) continue;
            slot = slots[warp][digit_of(a, keys[k], found)] + ranks[k];
            sorted_keys[slot] = keys[k];
            sorted_positions[slot] = position_at(a.in, row, first + 32 * k);
        }
        __syncthreads();
        for (slot = threadIdx.x; slot < filled; slot += 256)
            place(a.out, row, uint32_t(slot_to_rank[digit_of(a, sorted_keys[slot], found)] + slot), sorted_keys[slot],
                  from_nan ? a.in.length - from_nan : sorted_positions[slot]);
    }
}

INLINE void run(const RadixArguments& a) {
    const int64_t row = blockIdx.x / a.spans, span = blockIdx.x % a.spans;
    const int64_t begin = span * a.span, end = minimum(begin + a.span, a.in.length);
    const Key found = step == count_candidates || by_sides ? a.searches[row].key : 0;
    if constexpr (step == choose_digit) choose(a, a.searches[blockIdx.x]);
    else if constexpr (step == deal_digits || step == deal_sides) deal(a, row, span, begin, end, found);
    else count(a, row, begin, end, found);
}
)cuda"};

} // namespace reel::cuda

#endif
