#pragma once

#include <reel/core/apply.hpp>
#include <reel/io/other_ranks.hpp>

namespace reel::distributed {

/// While one lives, this thread's rank acts as if there were no others: it saves, loads and logs by itself, `combined`
/// gives its own sums, and a pass over a sharded dataset has all samples.
class Alone {
    detail::Setting<bool> setting_{detail::acts_alone, true};
};

} // namespace reel::distributed
