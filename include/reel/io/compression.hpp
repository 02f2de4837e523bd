#pragma once

#include <cstdint>

namespace reel::io {

/// How a file is packed. `detect` tells gzip from plain by the first bytes, whatever the name says.
enum class Compression : std::uint8_t { detect, none, gzip, zlib };

} // namespace reel::io
