#pragma once

#include <array>

namespace reel::detail {

/// How a graph file starts. The first byte and the last show a transfer as text.
inline constexpr std::array graph_magic{'\x89', 'r', 'e', 'e', 'l', 'g', 'r', '\n'};

} // namespace reel::detail
