// Makes lists of positions: from a mask, from counts, and from several index tensors.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/scan.hpp>
#include <reel/cuda/selection.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(positions_types,
    struct CombineArguments {
        Elements out, outer, inner;
        Walk<3> walk;
        IndexRange range;
        int64_t refused;
    };
    /// Each warp takes `span` flags, and has an entry in `counts`.
    struct MaskArguments {
        const uint8_t* flags;
        int64_t numel, span;
        int64_t *counts, *out;
        int rank;
        Divisor shape[12];
    };
    struct RepeatArguments {
        int64_t* out;
        const int64_t* ends;
        int64_t numel, count;
    };
);
// clang-format on

inline constexpr Kernel combine_kernel{
    "combine_positions", {walk_types, walk_source, selection_types, selection_source, positions_types}, R"cuda(
INLINE void run(const CombineArguments& a) {
    for (int64_t i = thread_number(); i < a.walk.numel; i += thread_count()) {
        int64_t at[3];
        locate(a.walk, i, at);
        const int64_t outer = load<int64_t>(a.outer, at[1]), inner = position_of(a.range, load<int64_t>(a.inner, at[2]));
        store(a.out, at[0], inner < 0 || outer == a.refused ? a.refused : outer * a.range.length + inner);
    }
}
)cuda"};

/// As `cpu::combine_positions`, for any integers. `refused`, a position that does not exist, stands for a bad one in
/// `out` and in `outer`.
inline void combine_positions(const View& out, const View& outer, const View& inner, const IndexRange& range,
                              int64_t refused = detail::max_elements) {
    combine_kernel.launch(out.device, grid_over(out.numel),
                          CombineArguments{elements_of(out), elements_of(outer, i64), elements_of(inner, i64),
                                           walk_over({&out, &outer, &inner}), range, refused});
}

/// Counts the set flags or, with `lists`, writes their coordinates.
inline constexpr Kernel mask_kernel{"mask", {walk_types, walk_source, selection_types, positions_types}, R"cuda(
INLINE void run(const MaskArguments& a) {
    const int64_t warp = thread_number() / 32, end = minimum((warp + 1) * a.span, a.numel);
    const int lane = threadIdx.x % 32;
    int64_t count = 0;
    if (lists) {
        const int64_t first_warp = warp - threadIdx.x / 32;
        for (int64_t earlier = threadIdx.x; earlier < first_warp; earlier += blockDim.x) count += a.counts[earlier];
        count = across_block(count, Plus());
        for (int64_t earlier = first_warp; earlier < warp; ++earlier) count += a.counts[earlier];
    }
    for (int64_t first = warp * a.span; first < end; first += 8 * 32) {
        bool set[8];
        for (int k = 0; k < 8; ++k) set[k] = first + 32 * k + lane < end && a.flags[first + 32 * k + lane];
        for (int k = 0; k < 8; ++k) {
            const uint32_t votes = __ballot_sync(~0u, set[k]);
            if (lists && set[k]) {
                int64_t* const out = a.out + (count + __popc(votes & ((1u << lane) - 1))) * a.rank;
                int64_t rest = first + 32 * k + lane;
                for (int axis = a.rank - 1; axis > 0; --axis) {
                    const int64_t outer = rest / a.shape[axis];
                    out[axis] = rest - outer * a.shape[axis].value;
                    rest = outer;
                }
                out[0] = rest;
            }
            count += __popc(votes);
        }
    }
    if (!lists && lane == 0) a.counts[warp] = count;
}
)cuda"};

/// The set elements of a contiguous mask that is not empty.
class SetElements {
public:
    explicit SetElements(const View& mask)
        : grid_(std::min<int64_t>(ceil_div(mask.numel, 4096), 1024), 256),
          counts_(8 * grid_.blocks[0], i64, mask.device), arguments_{mask.as<uint8_t>(),
                                                                     mask.numel,
                                                                     round_up(ceil_div(mask.numel, counts_.numel), 256),
                                                                     counts_.as<int64_t>(),
                                                                     nullptr,
                                                                     0,
                                                                     {}} {
        mask_kernel.launch(mask.device, grid_, arguments_, {{"lists", int64_t{0}}});
    }

    /// Waits for the device.
    int64_t count() const {
        const detail::Scratch<int64_t> counts(counts_.numel);
        download(counts_.device, reinterpret_cast<std::byte*>(counts.data()), counts_.data, counts_.bytes());
        int64_t total = 0;
        for (int64_t i = 0; i < counts_.numel; ++i) total += counts[i];
        return total;
    }

    /// Writes their coordinates in `shape`.
    void list(const View& out, const Sizes& shape) const {
        MaskArguments a = arguments_;
        a.out = out.as<int64_t>();
        for (const int64_t size : shape) a.shape[a.rank++] = divisor(size);
        mask_kernel.launch(out.device, grid_, a, {{"lists", 1}});
    }

private:
    Grid grid_;
    ScratchView counts_;
    MaskArguments arguments_;
};

inline constexpr Kernel repeat_kernel{"repeat_positions", {walk_types, selection_types, positions_types}, R"cuda(
INLINE void run(const RepeatArguments& a) {
    for (int64_t i = thread_number(); i < a.numel; i += thread_count()) {
        int64_t position = 0;
        for (int64_t left = a.count; left > 1; left -= left / 2)
            if (a.ends[position + left / 2 - 1] <= i) position += left / 2;
        a.out[i] = position;
    }
}
)cuda"};

/// As `cpu::repeat_positions`.
inline void repeat_positions(const View& out, const View& counts) {
    const ScratchView ends(counts.shape, i64, out.device);
    scan(running_sum, ends, counts, counts, 0, false);
    repeat_kernel.launch(out.device, grid_over(out.numel),
                         RepeatArguments{out.as<int64_t>(), ends.as<int64_t>(), out.numel, counts.numel});
}

} // namespace reel::cuda

#endif
