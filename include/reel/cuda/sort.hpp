// The stable order of each row's elements, for sort, topk, median and the sums of a scatter.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/elementwise.hpp>
#include <reel/cuda/radix.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(short_sort_types,
    struct ShortSortArguments {
        Unsorted in;
        Ranked out;
        /// A row takes 2^`row_bits` of a block's `slots`.
        int row_bits, slots;
    };
);
// clang-format on

/// A bitonic network in shared memory. Positions settle ties, which makes it stable.
inline constexpr Kernel short_sort_kernel{"short_sort",
                                          {sort_types, sort_source, short_sort_types},
                                          R"cuda(
using Key = KeyOf<wide>::type;
struct alignas(2 * sizeof(Key)) Item { Key key; uint32_t position; };

INLINE void order(Item& a, Item& b, bool rising) {
    if ((a.key > b.key || (a.key == b.key && a.position > b.position)) != rising) return;
    const Item first = a;
    a = b;
    b = first;
}

INLINE void run(const ShortSortArguments& a) {
    Item* const items = reinterpret_cast<Item*>(dynamic_shared);
    const int width = 1 << a.row_bits;
    const int64_t first_row = int64_t(blockIdx.x) * (a.slots >> a.row_bits);
    for (int slot = threadIdx.x; slot < a.slots; slot += blockDim.x) {
        const int64_t row = first_row + (slot >> a.row_bits), i = slot & (width - 1);
        items[slot] = row < a.in.rows && i < a.in.length ? Item{key_at<Key>(a.in, row, i), position_at(a.in, row, i)}
                                                         : Item{~Key(), ~0u};
    }
    // A thread takes four items, `gap` apart, through two stages.
    for (int bits = 1; bits <= a.row_bits; ++bits)
        for (int stage = bits - 1; stage >= 0; stage -= 2) {
            __syncthreads();
            const int gap = 1 << maximum(stage - 1, 0), low = threadIdx.x & (gap - 1), slot = 4 * (threadIdx.x - low) + low;
            const auto rising = [&](int at) { return !(at & (width - 1) & 1 << bits); };
            Item x[4];
            for (int k = 0; k < 4; ++k) x[k] = items[slot + k * gap];
            if (stage > 0) order(x[0], x[2], rising(slot)), order(x[1], x[3], rising(slot));
            order(x[0], x[1], rising(slot)), order(x[2], x[3], rising(slot + 2 * gap));
            for (int k = 0; k < 4; ++k) items[slot + k * gap] = x[k];
        }
    __syncthreads();
    for (int slot = threadIdx.x; slot < a.slots; slot += blockDim.x) {
        const int64_t row = first_row + (slot >> a.row_bits), rank = slot & (width - 1);
        const Item item = items[a.in.nan_wins && items[slot - rank].key == 0 ? slot - rank : slot];
        if (row < a.in.rows) place(a.out, row, rank, item.key, item.position);
    }
}
)cuda",
                                          1024};

/// Sorts rows whose keys have `key_bytes` each, and are less than 2^`bits`.
class RowSort {
public:
    RowSort(const char* op, Device device, int64_t key_bytes, int bits)
        : op_(op), device_(device), key_bytes_(key_bytes), digits_(static_cast<int>(ceil_div(bits, 8))) {}

    /// Either the first ranks are wanted or a single one, as it must be if NaN wins.
    [[gnu::noinline]] void run(const Ranked& out, const Unsorted& in) const {
        if (in.length > INT32_MAX) fail(op_, "a GPU orders at most ", INT32_MAX, " elements a row, not ", in.length);
        // A search passes over the keys a few times, and a sorting network some eighty times.
        const bool few_of_many = in.length >= 1024 && out.count <= in.length / 16 && in.rows * in.length > 1 << 20;
        if (in.length <= longest_short_row && !few_of_many) return sort_short_rows(out, in);
        const int64_t tile = radix_tile_bytes / key_bytes_;
        // As many blocks as can run at once.
        const int64_t spans = std::max<int64_t>(4 * int64_t{context(device_).multiprocessors} / in.rows, 1);
        const int64_t span = round_up(ceil_div(in.length, spans), tile);
        RadixArguments a{in, out, nullptr, nullptr, span, static_cast<int>(ceil_div(in.length, span)), 0};
        const Scratch counts(device_, in.rows * a.spans * 256 * 4);
        a.counts = reinterpret_cast<uint32_t*>(counts.data());
        // A search moves little memory, but takes more launches.
        const bool searches = in.nan_wins || (out.count <= in.length / 4 && in.rows * in.length > 1 << 18);
        searches ? select(a) : sort_by_digits(a);
    }

private:
    static constexpr int64_t longest_short_row = 4096;

    /// Room for `count` keys and positions in each row.
    struct Items {
        Scratch memory;
        Ranked ranked;
        Unsorted unsorted;

        Items(const RowSort& sort, int64_t rows, int64_t count)
            : memory(sort.device_, rows * count * (sort.key_bytes_ + 4)),
              ranked{memory.data(), reinterpret_cast<uint32_t*>(memory.data() + rows * count * sort.key_bytes_),
                     nullptr, 0, count},
              unsorted{ranked.keys, ranked.positions, rows, count, 0, false, false} {}
    };

    void sort_short_rows(const Ranked& out, const Unsorted& in) const {
        const int row_bits = static_cast<int>(std::bit_width<uint64_t>(in.length - 1));
        const int slots = std::max(1 << row_bits, 512);
        short_sort_kernel.launch(device_, {ceil_div(in.rows, slots >> row_bits), slots / 4, 2 * key_bytes_ * slots},
                                 ShortSortArguments{in, out, row_bits, slots}, {{"wide", key_bytes_ == 8}});
    }

    void launch(RadixStep step, const RadixArguments& a) const {
        radix_kernel.launch(device_, {a.in.rows * (step == choose_digit ? 1 : a.spans), 256}, a,
                            {{"wide", key_bytes_ == 8}, {"step", step}});
    }

    void sort_by_digits(RadixArguments a) const {
        const Ranked out = a.out;
        const Items turns[] = {{*this, a.in.rows, digits_ > 1 ? a.in.length : 0},
                               {*this, a.in.rows, digits_ > 2 ? a.in.length : 0}};
        for (int digit = 0; digit < digits_; ++digit) {
            a.shift = 8 * digit;
            a.out = digit + 1 < digits_ ? turns[digit % 2].ranked : out;
            launch(count_digits, a);
            launch(deal_digits, a);
            a.in = turns[digit % 2].unsorted;
        }
    }

    /// Finds the last wanted key a digit at a time, and then sorts only the items up to it.
    void select(RadixArguments a) const {
        const ScratchView searches(a.in.rows * int64_t{sizeof(Search)}, u8, device_);
        fill_zeros(searches);
        a.searches = searches.as<Search>();
        for (a.shift = 8 * (digits_ - 1); a.shift >= 0; a.shift -= 8) {
            launch(count_candidates, a);
            launch(choose_digit, a);
        }
        launch(count_sides, a);
        if (a.out.count == 1) return launch(deal_sides, a);
        const Items chosen(*this, a.in.rows, a.out.count);
        const Ranked out = std::exchange(a.out, chosen.ranked);
        launch(deal_sides, a);
        run(out, chosen.unsorted);
    }

    const char* op_;
    Device device_;
    int64_t key_bytes_;
    int digits_;
};

/// As `cpu::order_rows`.
REEL_ON_DEMAND void order_rows(const View& out, const View& in, bool descending, bool nan_wins, int64_t first) {
    const int64_t length = in.rank() ? in.shape.back() : 1, rows = in.numel / length;
    const bool floating = is_floating(in.dtype);
    const Contiguous words(in, size_of(in.dtype) >= 4 ? in.dtype : floating ? f32 : i32);
    const int bits = in.dtype <= u8 ? 8 : 8 * static_cast<int>(size_of(words.dtype));
    const uint64_t sign = floating || in.dtype <= u8 ? 0 : uint64_t{1} << (bits - 1);
    const uint64_t flip = descending ? sign ^ UINT64_MAX >> (64 - bits) : sign;
    RowSort("sort", out.device, size_of(words.dtype), bits)
        .run({nullptr, nullptr, out.as<int64_t>(), first, out.numel / rows},
             {words.data, nullptr, rows, length, flip, floating, floating && nan_wins});
}

} // namespace reel::cuda

#endif
