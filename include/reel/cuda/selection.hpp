// Reads and writes at positions which an index tensor gives.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/elementwise.hpp>
#include <reel/cuda/word.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(selection_types,
    /// As `cpu::IndexRange`.
    struct IndexRange {
        Faults faults;
        int64_t length;
        bool wraps;
    };
    /// All steps are in bytes.
    struct SelectionArguments {
        char *base, *other;
        const char* index;
        bool wide_index;
        IndexRange range;
        /// From a position to its place in `base`.
        Walk<1> picked;
        /// Through `base`, `other` and `index`: over all words of the selection, or else from line to line.
        Walk<3> walk;
        /// Along a line.
        int64_t count, other_step, index_step;
    };
    enum Access { takes, writes, adds };
);
// clang-format on

inline constexpr const char* selection_source = R"cuda(
// -1 for an index that is refused.
INLINE int64_t position_of(const IndexRange& range, int64_t index) {
    const int64_t position = index < 0 && range.wraps ? index + range.length : index;
    if (uint64_t(position) < uint64_t(range.length)) return position;
    refuse(range.faults, "index {} is out of range for an axis of size {}", index, range.length);
    return -1;
}

INLINE int64_t index_at(const SelectionArguments& a, int64_t at) {
    return a.wide_index ? *reinterpret_cast<const int64_t*>(a.index + at) : *reinterpret_cast<const int32_t*>(a.index + at);
}

template <class Word> INLINE Word& word_at(char* data, int64_t at) { return *reinterpret_cast<Word*>(data + at); }

template <class Word> INLINE Word& selected(const SelectionArguments& a, int64_t line_start, int64_t position) {
    int64_t at[1];
    locate(a.picked, position, at);
    return word_at<Word>(a.base, line_start + at[0]);
}

template <class T, int lanes> INLINE Pack<T, lanes> operator+(Pack<T, lanes> a, Pack<T, lanes> b) {
    for (int lane = 0; lane < lanes; ++lane) a.at[lane] = T(a.at[lane] + b.at[lane]);
    return a;
}
)cuda";

/// A thread for each word. If it puts, no two may put different values in one place.
inline constexpr Kernel selection_kernel{
    "selection", {walk_types, walk_source, selection_types, selection_source}, R"cuda(
using Word = Pack<T, lanes>;

INLINE void run(const SelectionArguments& a) {
    for (int64_t i = thread_number(); i < a.walk.numel; i += thread_count()) {
        int64_t at[3];
        locate(a.walk, i, at);
        const int64_t position = position_of(a.range, index_at(a, at[2]));
        Word& other = word_at<Word>(a.other, at[1]);
        if (position < 0) {
            if (access == takes) other = Word();
            continue;
        }
        Word& own = selected<Word>(a, at[0], position);
        if constexpr (access == takes) other = own;
        else if constexpr (access == writes) own = other;
        else own = own + other;
    }
}
)cuda"};

/// The part of `whole` that an index picks.
struct Selection {
    const char* op;
    const View& whole;
    /// As in `cpu::Selection`, but the index may be i32.
    View base, index;
    int axis;
    /// A bit for each indexed axis of `whole`.
    int64_t axes;
    bool wraps;
};

/// A selection and a view that broadcasts to it, in the widest words that they allow.
struct SelectionPlan : SelectionArguments {
    Device device;
    Access access;
    Word word;

    /// The walk takes the axes of `order`. It may lack that of the indices.
    [[gnu::noinline]] SelectionPlan(Access how, const Selection& selection, const View& values, const Sizes& order)
        : SelectionArguments{}, device(selection.whole.device), access(how), word{} {
        const View *const whole[] = {&selection.whole}, *const views[] = {&selection.base, &values, &selection.index};
        const DType dtype = selection.whole.dtype;
        const int64_t size = size_of(dtype), index_size = size_of(selection.index.dtype);
        Sizes indexed;
        for (int axis = selection.whole.rank(); axis-- > 0;)
            if (selection.axes >> axis & 1) indexed.push_back(axis);
        base = selection.base.as<char>();
        other = values.as<char>();
        index = selection.index.as<char>();
        wide_index = index_size == 8;
        picked = walk_over<1>(selection.whole.shape, indexed, whole);
        range = {faults(device, selection.op), picked.numel, selection.wraps};
        walk = walk_over<3>(selection.base.shape, order, views);
        count = selection.base.shape[selection.axis];
        other_step = values.broadcast_stride(selection.axis, selection.base.rank()) * size;
        index_step = selection.index.broadcast_stride(selection.axis, selection.base.rank()) * index_size;

        auto& inner = walk.axes[0];
        const bool runs = inner.steps[0] == 1 && inner.steps[1] == 1 && inner.steps[2] == 0;
        uint64_t bits = address_of(base) | address_of(other) | other_step | (runs ? inner.size.value : 1) * size;
        for (int axis = 0; axis < picked.rank; ++axis) bits |= picked.axes[axis].steps[0] *= size;
        for (int axis = 0; axis < walk.rank; ++axis) {
            int64_t* const steps = walk.axes[axis].steps;
            const uint64_t both = (steps[0] *= size) | (steps[1] *= size);
            steps[2] *= index_size;
            if (axis > 0) bits |= both;
        }
        const int64_t widest = widest_word(bits);
        word = how == adds ? Word{dtype, widest == 16 && is_floating(dtype) ? 16 / size : 1} : Word::of_bytes(widest);
        if (!runs) return;
        inner = {divisor(inner.size.value * size / word.bytes()), {word.bytes(), word.bytes(), 0}};
        walk.numel /= word.bytes() / size;
    }

    const SelectionArguments& arguments() const { return *this; }

    template <class Arguments>
    void launch(const Kernel& kernel, const Grid& grid, const Arguments& a) const {
        kernel.launch(device, grid, a, {{"T", word.type}, {"lanes", word.lanes}, {"access", access}});
    }
    void launch_for_each_word() const { launch(selection_kernel, grid_over(walk.numel), arguments()); }
};

inline void take(const View& out, const Selection& from) {
    SelectionPlan(takes, from, out, out.memory_order()).launch_for_each_word();
}

} // namespace reel::cuda

#endif
