// The timing rule of peers/timing.py, for C++.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <vector>

namespace timing {

/// Waits for work that the calls have only queued. A program that times a GPU sets it.
inline void (*finish)() = [] {};
/// The number of calls that all ranks of a job make, given this one's. A program with several sets it.
inline int64_t (*agree)(int64_t) = [](int64_t count) { return count; };

/// Seconds for each of `count` calls of `f(i)`.
template <class F>
double block(int64_t count, F&& f) {
    const auto start = std::chrono::steady_clock::now();
    for (int64_t i = 0; i < count; ++i) f(i);
    finish();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / static_cast<double>(count);
}

/// Warms up, and tells how many calls take about `seconds`.
template <class F>
int64_t calls_in(double seconds, F&& f) {
    block(5, f);
    return agree(std::max<int64_t>(2, static_cast<int64_t>(seconds / block(5, f))));
}

inline double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

/// Seconds a call: the median of nine blocks that take about `seconds` in all.
template <class F>
double per_call(double seconds, F&& f) {
    const int64_t count = calls_in(seconds / 9, f);
    std::vector<double> times(9);
    for (double& time : times) time = block(count, f);
    return median(times);
}

} // namespace timing
