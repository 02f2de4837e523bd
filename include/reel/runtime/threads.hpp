#pragma once

#include <reel/base/error.hpp>
#include <reel/base/function_ref.hpp>
#include <reel/base/shape.hpp>

#include <algorithm>

namespace reel {

inline constexpr int max_threads = 1024;

/// How many threads kernels use, the caller included. The default is the number of cores that the process may use.
int get_num_threads();
/// With 1, reel starts no thread.
void set_num_threads(int count);

namespace detail {

/// How many parts to cut `work` into, when a part smaller than `grain` would not repay waking a thread.
inline int parts_for(int64_t work, int64_t grain) {
    return work < 2 * grain ? 1 : static_cast<int>(std::min<int64_t>(work / grain, get_num_threads()));
}

/// Calls `f(part)` for each part in [0, parts), and returns when all are done. Part i goes to the same thread whenever
/// that one is free, so kernels that cut their data alike find it in that core's cache.
void run_parts(int parts, FunctionRef<int> f);

struct Range {
    int64_t begin, end;
    int64_t size() const { return end - begin; }
};

/// Part `part` of [0, count), cut evenly at multiples of `unit`.
[[gnu::noinline]] inline Range share(int64_t count, int part, int parts, int64_t unit = 1) {
    if (parts == 1) return {0, count};
    const int64_t units = ceil_div(count, unit);
    const auto cut = [&](int64_t i) { return std::min(count, (units / parts * i + units % parts * i / parts) * unit); };
    return {cut(part), cut(part + 1)};
}

/// Calls `f(range)` on shares of [0, count), each of about `grain` or more.
void parallel_for(int64_t count, int64_t grain, FunctionRef<Range> f);

} // namespace detail
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/runtime/team.hpp>

namespace reel {

REEL_DEFINE int get_num_threads() { return detail::Team::instance().size(); }

REEL_DEFINE void set_num_threads(int count) {
    if (count < 1 || count > max_threads)
        detail::fail("set_num_threads", "the count must be in [1, ", max_threads, "], not ", count);
    detail::Team::instance().resize(count);
}

REEL_DEFINE void detail::run_parts(int parts, FunctionRef<int> f) {
    if (parts > 1 && Team::instance().try_run(parts, f)) return;
    for (int part = 0; part < parts; ++part) f(part);
}

REEL_DEFINE void detail::parallel_for(int64_t count, int64_t grain, FunctionRef<Range> f) {
    const int parts = parts_for(count, std::max<int64_t>(grain, 1));
    if (parts == 1) return f({0, count});
    run_parts(parts, [=](int part) { f(share(count, part, parts)); });
}

} // namespace reel
#endif
