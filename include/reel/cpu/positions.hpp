// Makes lists of positions: from a mask, from counts, and from several index tensors.
#pragma once

#include <reel/cpu/selection_loop.hpp>

#include <atomic>

namespace reel::cpu {
inline namespace REEL_ARCH {

inline int64_t count_set(const std::uint8_t* flags, Range range) {
    int64_t count = 0, i = range.begin;
    for (constexpr int64_t group = 128; i + group <= range.end; i += group) {
        std::uint8_t some = 0; // compilers vectorise a loop of fixed length even at -O2
        for (int64_t j = 0; j < group; ++j) some += flags[i + j] != 0;
        count += some;
    }
    for (; i < range.end; ++i) count += flags[i] != 0;
    return count;
}

/// How many elements of a contiguous boolean view are true.
inline int64_t count_set(const View& mask) {
    std::atomic<int64_t> total = 0;
    parallel_for(mask.numel, 16 * grain_elements,
                 [&](Range range) { total += count_set(mask.as<std::uint8_t>(), range); });
    return total;
}

/// Lists the set positions of `range`, and gives their number. It may write one entry more.
inline int64_t list_set(int64_t* positions, const std::uint8_t* flags, Range range) {
    int64_t count = 0, i = range.begin;
    const auto visit = [&](int64_t at) {
        positions[count] = at;
        count += flags[at] != 0;
    };
    for (constexpr int64_t group = 32; i + group <= range.end; i += group) {
        uint64_t words[group / 8];
        std::memcpy(words, flags + i, group);
        if ((words[0] | words[1] | words[2] | words[3]) == 0) continue;
#pragma GCC unroll 8
        for (int64_t j = 0; j < group; ++j) visit(i + j);
    }
    for (; i < range.end; ++i) visit(i);
    return count;
}

/// Writes the coordinates in `shape` of rising row-major positions.
inline void unravel(int64_t* out, const int64_t* positions, int64_t count, const Sizes& shape) {
    const int last = shape.rank() - 1;
    if (last == 0) return copy_run(out, positions, count);
    const int64_t cols = shape[last];
    int64_t row[max_rank], row_start = -cols;
    for (int64_t i = 0; i < count; ++i, out += last + 1) {
        if (positions[i] >= row_start + cols) {
            int64_t rest = positions[i] / cols;
            row_start = rest * cols;
            for (int axis = last - 1; axis > 0; rest /= shape[axis--]) row[axis] = rest % shape[axis];
            row[0] = rest;
        }
        out[0] = row[0];
        for (int axis = 1; axis < last; ++axis) out[axis] = row[axis];
        out[last] = positions[i] - row_start;
    }
}

/// Writes the coordinates in `shape` of each true element of a contiguous mask.
inline void find_set(const View& out, const View& mask, const Sizes& shape) {
    const auto* const flags = mask.as<std::uint8_t>();
    const int parts = parts_for(mask.numel, 2 * grain_elements);
    int64_t before[max_threads];
    before[0] = 0;
    run_parts(parts - 1, [&](int part) { before[part + 1] = count_set(flags, share(mask.numel, part, parts)); });
    for (int part = 1; part < parts; ++part) before[part] += before[part - 1];
    run_parts(parts, [&](int part) {
        const Range own = share(mask.numel, part, parts);
        int64_t* next = out.as<int64_t>() + before[part] * shape.rank();
        int64_t positions[buffer_elements + 1];
        for (int64_t i = own.begin; i < own.end; i += buffer_elements) {
            const int64_t count = list_set(positions, flags, {i, std::min(i + buffer_elements, own.end)});
            unravel(next, positions, count, shape);
            next += count * shape.rank();
        }
    });
}

/// Writes each position as often as `counts`, a contiguous vector of i64, says.
REEL_ON_DEMAND void repeat_positions(const View& out, const View& counts) {
    using V = Lanes<int64_t>;
    int64_t* next = out.as<int64_t>();
    for (int64_t i = 0; i < counts.numel; ++i) {
        const int64_t count = counts.as<int64_t>()[i];
        for (int64_t j = 0; j < count; j += V::size) V(i).store(next + j, count - j);
        next += count;
    }
}

/// `outer * range.length + inner`, with `inner` checked. All are i64, and the inputs broadcast.
inline void combine_positions(const View& out, const View& outer, const View& inner, IndexRange range) {
    const View* const inputs[] = {&outer, &inner};
    Walk(out, inputs).run(false, grain_elements, [&](const Patch& patch) {
        const IndexRange own = range;
        const auto to = matrix_of<int64_t>(patch, 0), high = matrix_of<int64_t>(patch, 1),
                   low = matrix_of<int64_t>(patch, 2);
        for (int64_t row = 0; row < to.rows; ++row)
            for (int64_t col = 0; col < to.cols; ++col)
                to.at(row, 0)[col] = static_cast<int64_t>(static_cast<uint64_t>(*high.at(row, col)) * own.length +
                                                          own.position(*low.at(row, col)));
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
