#pragma once

#include <reel/data/dataset.hpp>

namespace reel::data {

/// The i64 scalars start, start + step, ... up to but not including `stop`. The step may be negative.
[[nodiscard]] Dataset<1> range(int64_t start, int64_t stop, int64_t step = 1);
[[nodiscard]] Dataset<1> range(int64_t stop);

} // namespace reel::data

#if REEL_DEFINITIONS
#include <reel/data/counting.hpp>

namespace reel::data {

REEL_BEGIN_OPS(Range)
REEL_OP(Dataset<1>) range(int64_t start, int64_t stop, int64_t step) {
    using namespace detail::pipeline;
    if (step == 0) detail::fail("range", "the step must not be 0");
    const __int128_t sign = step > 0 ? 1 : -1, distance = sign * stop - sign * start;
    const __int128_t count = distance > 0 ? (distance - 1) / (sign * step) + 1 : 0;
    if (count > INT64_MAX)
        detail::fail("range", "from ", start, " to ", stop, " by ", step, " has 2^63 elements or more");
    return Dataset<1>(counting("range", {start, stop, step}, static_cast<int64_t>(count), [=](int64_t index) {
        // Unsigned, because the product may overflow where the sum does not.
        Tensor value = integer_scalar(start + static_cast<uint64_t>(index) * step);
        return element_of("range", {&value, 1});
    }));
}

REEL_OP(Dataset<1>) range(int64_t stop) { return range(0, stop); }
REEL_END_OPS(Range)

} // namespace reel::data
#endif
