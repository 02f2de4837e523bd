#pragma once

#include <reel/data/source.hpp>

namespace reel::data {

/// For `prefetch` and `parallel`: lets reel choose.
inline constexpr int autotune = -1;

} // namespace reel::data

namespace reel::detail::pipeline {

Ref<Source> prefetched(const Ref<Source>& input, int64_t count);

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
#include <reel/data/read_ahead.hpp>

namespace reel::detail::pipeline {

inline int64_t prefetch_count(const char* stage, int64_t count) {
    if (count == data::autotune) return 2;
    require_positive(stage, "the count", count);
    return count;
}

REEL_BEGIN_OPS(Prefetch)
REEL_OP(Ref<Source>) prefetched(const Ref<Source>& input, int64_t count) {
    if (count == 0) return input;
    count = prefetch_count("prefetch", count);
    return new_stage("prefetch", {}, {&input, 1}, input->cardinality, [=](const Source& stage, const Context& context) {
        return new_read_ahead(*stage.inputs[0], context, count, count);
    });
}
REEL_END_OPS(Prefetch)

} // namespace reel::detail::pipeline
#endif
