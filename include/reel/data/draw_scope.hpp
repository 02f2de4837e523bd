#pragma once

#include <reel/core/apply.hpp>
#include <reel/ops/generator.hpp>

namespace reel::detail::pipeline {

/// While one lives, this thread's random numbers follow from the stage's key and the element's index alone. So a
/// user's function draws the same ones on any thread, and in any order of the elements.
class DrawScope {
public:
    DrawScope(uint64_t key, int64_t index, bool among_threads = false)
        : stream_{{}, key_from(key, index), 0, 0, 0, true, among_threads} {}

    /// The key whose element 0 draws what element `index` draws with `key`.
    static uint64_t key_from(uint64_t key, int64_t index) { return key + static_cast<uint64_t>(index) * spread; }

private:
    /// Odd, so that no two indices share a seed.
    static constexpr uint64_t spread = 0x9E3779B97F4A7C15;

    RandomStream stream_;
    Setting<RandomStream*> replacing_{element_stream, &stream_};
};

} // namespace reel::detail::pipeline
