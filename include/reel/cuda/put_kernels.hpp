// Three ways to write or add at positions that may repeat, none with atomic sums: the order is the same on every run.
// A line is the words of a selection that differ only along the axis of the indices. No two lines meet in one place.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/selection.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(put_types,
    struct PutByLineArguments {
        SelectionArguments to;
        int sharers;
    };
    struct AddByPositionArguments {
        SelectionArguments to;
        bool onto_zeros;
    };
    /// The index is sorted along each line.
    struct PutSortedArguments {
        SelectionArguments to;
        /// Where along its line each index was. It is laid out as the index; if null, the values are sorted too.
        const int64_t* order;
        Divisor lines;
        /// [chunks, lines]: the position that each chunk goes on with, if any, and its sum for that.
        int64_t* carried_positions;
        char* carried;
        /// Whether the values and the index are those of an earlier launch.
        bool takes_carried;
    };
    constexpr int sorted_chunk = 16;
);
// clang-format on

/// Lanes of one warp go along a line, and settle among themselves which of them have the same position.
inline constexpr Kernel put_by_line_kernel{
    "put_by_line", {walk_types, walk_source, selection_types, selection_source, put_types}, R"cuda(
using Word = Pack<T, lanes>;

INLINE void run(const PutByLineArguments& arguments) {
    const SelectionArguments& a = arguments.to;
    const int sharers = arguments.sharers, lane = threadIdx.x % 32, share = lane & (sharers - 1);
    const int64_t line = thread_number() >> (__ffs(sharers) - 1);
    int64_t start[3];
    locate(a.walk, line, start);
    for (int64_t i = share; i - share < a.count; i += sharers) {
        const bool exists = line < a.walk.numel && i < a.count;
        const Word value = exists ? word_at<Word>(a.other, start[1] + i * a.other_step) : Word();
        const int64_t position = exists ? position_of(a.range, index_at(a, start[2] + i * a.index_step)) : -1;
        uint32_t peers = 1u << lane;
        if (sharers > 1) {
            peers = __match_any_sync(~0u, uint32_t(position)) & ~0u >> (32 - sharers) << (lane - share);
            if (a.range.length >> 31) peers &= __match_any_sync(~0u, uint32_t(position >> 32));
        }
        const bool last = position >= 0 && peers >> lane == 1;
        Word total = value;
        if constexpr (access == adds) {
            if (last) total = selected<Word>(a, start[0], position);
            uint32_t earlier = last ? peers ^ 1u << lane : 0;
            for (; sharers > 1 && __ballot_sync(~0u, earlier != 0); earlier &= earlier - 1) {
                Word theirs;
                for (int k = 0; k < lanes; ++k) theirs.at[k] = T(__shfl_sync(~0u, value.at[k], __ffs(earlier) - 1));
                if (earlier) total = total + theirs;
            }
            total = total + value;
        }
        if (last) selected<Word>(a, start[0], position) = total;
        if (sharers > 1) __syncwarp();
    }
}
)cuda"};

/// For few positions and one list of indices. A block sums 32 lines at one position, and its warps share the list.
inline constexpr Kernel add_by_position_kernel{"add_by_position",
                                               {walk_types, walk_source, selection_types, selection_source, put_types},
                                               R"cuda(
using Word = Pack<T, lanes>;

INLINE void run(const AddByPositionArguments& arguments) {
    const SelectionArguments& a = arguments.to;
    __shared__ Word totals[1024];
    const int lane = threadIdx.x % 32;
    const int64_t position = blockIdx.x, line = blockIdx.y * 32 + lane;
    int64_t start[3];
    locate(a.walk, minimum(line, a.walk.numel - 1), start);
    Word total = Word();
    for (int64_t first = threadIdx.x - lane; first < a.count; first += blockDim.x) {
        const bool hit = first + lane < a.count && position_of(a.range, index_at(a, (first + lane) * a.index_step)) == position;
        for (uint32_t hits = __ballot_sync(~0u, hit); hits;) {
            Word values[4];
            for (int k = 0; k < 4; ++k, hits &= hits - 1)
                values[k] = hits ? word_at<Word>(a.other, start[1] + (first + __ffs(hits) - 1) * a.other_step) : Word();
            for (int k = 0; k < 4; ++k) total = total + values[k];
        }
    }
    totals[threadIdx.x] = total;
    __syncthreads();
    if (threadIdx.x >= 32 || line >= a.walk.numel) return;
    for (int other = lane + 32; other < blockDim.x; other += 32) total = total + totals[other];
    Word& own = selected<Word>(a, start[0], position);
    own = arguments.onto_zeros ? total : own + total;
}
)cuda",
                                               1024};

/// A thread takes a chunk of a line, and adds the runs of equal positions that start there. The sum of a run that
/// started earlier is carried to the next launch, so that a long one is shared among many threads.
inline constexpr Kernel put_sorted_kernel{
    "put_sorted", {walk_types, walk_source, selection_types, selection_source, put_types}, R"cuda(
using Word = Pack<T, lanes>;

INLINE void run(const PutSortedArguments& arguments) {
    const SelectionArguments& a = arguments.to;
    const int64_t job = thread_number(), lines = arguments.lines.value, none = a.range.length;
    const int64_t chunk = job / arguments.lines, line = job - chunk * lines;
    const int64_t begin = chunk * sorted_chunk, end = minimum(begin + sorted_chunk, a.count);
    if (begin >= end) return;
    int64_t start[3];
    locate(a.walk, line, start);
    if (arguments.takes_carried) start[1] = line * sizeof(Word), start[2] = line * sizeof(int64_t);
    const int64_t* const order = arguments.order ? arguments.order + start[2] / (a.wide_index ? 8 : 4) : nullptr;
    const auto position_at = [&](int64_t i) { return i >= 0 && i < a.count ? index_at(a, start[2] + i * a.index_step) : none; };
    const auto value_at = [&](int64_t i) { return word_at<Word>(a.other, start[1] + (order ? order[i] : i) * a.other_step); };

    int64_t position = position_at(begin);
    bool goes_on = position != none && position == position_at(begin - 1);
    if (arguments.carried) arguments.carried_positions[job] = goes_on ? position : none;
    Word total = Word();
    for (int64_t i = begin, next; i < end; ++i, position = next) {
        next = position_at(i + 1);
        if (position == none) continue;
        if constexpr (access == writes) {
            if (next != position) selected<Word>(a, start[0], position) = value_at(i);
        } else {
            total = total + value_at(i);
            if (next == position && i + 1 < end) continue;
            Word& own = goes_on ? word_at<Word>(arguments.carried, job * sizeof(Word)) : selected<Word>(a, start[0], position);
            own = goes_on ? total : own + total;
            total = Word();
            goes_on = false;
        }
    }
}
)cuda"};

} // namespace reel::cuda

#endif
