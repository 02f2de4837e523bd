// Chooses how to write or add to a selection. Of writes to one place the last wins. The choice depends on the layouts
// alone, so that sums do not differ between GPUs.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/positions.hpp>
#include <reel/cuda/put_kernels.hpp>
#include <reel/cuda/sort.hpp>

namespace reel::cuda {

inline void put_in_chunks(const SelectionPlan& plan, PutSortedArguments a) {
    const int64_t lines = a.lines.value, chunks = ceil_div(a.to.count, sorted_chunk);
    const int64_t carried = plan.access == adds && chunks > 1 ? chunks * lines : 0;
    const Scratch positions(plan.device, carried * 8), sums(plan.device, carried * plan.word.bytes());
    a.carried_positions = reinterpret_cast<int64_t*>(positions.data());
    a.carried = reinterpret_cast<char*>(sums.data());
    plan.launch(put_sorted_kernel, {ceil_div(chunks * lines, 128), 128}, a);
    if (carried == 0) return;
    a.to.other = a.carried;
    a.to.index = reinterpret_cast<char*>(a.carried_positions);
    a.to.wide_index = a.takes_carried = true;
    a.to.count = chunks;
    a.to.other_step = lines * plan.word.bytes();
    a.to.index_step = lines * 8;
    a.order = nullptr;
    put_in_chunks(plan, a);
}

/// Sorts each list of indices once, however many lines share it.
inline void put_sorted(const SelectionPlan& unsorted, Selection to, const View& values, const Sizes& across) {
    const int64_t length = unsorted.range.length, count = unsorted.count;
    Sizes shape = to.index.shape, strides = to.index.strides;
    int64_t numel = shape[to.axis] = count;
    strides[to.axis] = 1;
    for (const int64_t axis : across) {
        if (to.index.strides[axis] == 0) shape[axis] = 1;
        strides[axis] = std::exchange(numel, numel * shape[axis]);
    }
    const DType key = length > INT32_MAX ? i64 : i32;
    const ScratchView positions(numel, key, unsorted.device), sorted(numel, key, unsorted.device),
        order(numel, i64, unsorted.device);
    int64_t zero = 0;
    combine_positions(positions.restrided(shape, strides), View({}, i64, reinterpret_cast<std::byte*>(&zero)),
                      to.index.restrided(shape, to.index.strides), unsorted.range, length);
    RowSort(to.op, unsorted.device, size_of(key), static_cast<int>(std::bit_width<uint64_t>(length)))
        .run({sorted.data, nullptr, order.as<int64_t>(), 0, count},
             {positions.data, nullptr, numel / count, count, 0, false, false});
    to.index = sorted.restrided(shape, strides);
    const SelectionPlan plan(unsorted.access, to, values, across);
    put_in_chunks(plan, {plan, order.as<int64_t>(), divisor(plan.walk.numel), nullptr, nullptr, false});
}

inline bool suits_add_by_position(const SelectionPlan& plan, const Selection& to) {
    for (int axis = 0; axis < plan.walk.rank; ++axis)
        if (plan.walk.axes[axis].steps[2] != 0) return false;
    const bool reaches_all = plan.walk.numel * plan.range.length * plan.word.bytes() == to.whole.bytes();
    return plan.access == adds && reaches_all && plan.count <= 16384 &&
           plan.range.length * ceil_div(plan.walk.numel, 32) <= 1024;
}

/// How many lanes should go along each line, or 0 if the lines are too few and too long for that.
inline int sharers_of_line(const SelectionPlan& plan) {
    const int64_t lines = plan.walk.numel, *const across = plan.walk.axes[0].steps;
    const bool follows_memory = lines == 1 || plan.other_step < across[1];
    const int64_t wanted = follows_memory ? plan.count : std::min(plan.count, ceil_div(1 << 16, lines));
    const int64_t sharers = std::min<int64_t>(std::bit_ceil<uint64_t>(wanted), 32);
    const bool fills_gpu = follows_memory ? lines >= 512 : sharers <= 4;
    return fills_gpu || plan.count <= 16 * sharers ? static_cast<int>(sharers) : 0;
}

/// `values` have the selection's shape. With `distinct`, no line has an index twice. With `onto_zeros`, the dense
/// tensor that is selected from has yet to be zeroed.
REEL_ON_DEMAND void put(Access access, const Selection& to, const View& values, bool distinct, bool onto_zeros) {
    if (to.base.numel == 0) return onto_zeros ? fill_zeros(to.whole) : void();
    const Sizes order = (values.dense() ? values : View(values.shape, values.dtype)).memory_order();
    Sizes across;
    for (const int64_t axis : order)
        if (axis != to.axis) across.push_back(axis);
    const SelectionPlan plan(access, to, values, across);
    if (suits_add_by_position(plan, to)) {
        Grid grid(plan.range.length, 32 * std::min<int64_t>(ceil_div(plan.count, 64), 32));
        grid.blocks[1] = ceil_div(plan.walk.numel, 32);
        return plan.launch(add_by_position_kernel, grid, AddByPositionArguments{plan, onto_zeros});
    }
    if (onto_zeros) fill_zeros(to.whole);
    if (distinct || plan.count == 1 || (access == writes && plan.other_step == 0))
        return SelectionPlan(access, to, values, order).launch_for_each_word();
    const int sharers = sharers_of_line(plan);
    if (sharers == 0) return put_sorted(plan, to, values, across);
    plan.launch(put_by_line_kernel, {ceil_div(plan.walk.numel * sharers, 128), 128}, PutByLineArguments{plan, sharers});
}

} // namespace reel::cuda

#endif
