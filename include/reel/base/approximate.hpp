#pragma once

namespace reel {

/// The form of `gelu`.
enum class Approximate : bool { none, tanh };

} // namespace reel
