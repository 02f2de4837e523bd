// What keeps a mistake in a spec from using up the time or the memory. docs/limits.md lists them.
#pragma once

#include <cstdint>

namespace reel::cli::limits {

inline constexpr std::int64_t file_bytes = 4 << 20;
/// Of one file, with its aliases expanded.
inline constexpr std::int64_t values = 200'000, text_bytes = 16 << 20;
inline constexpr std::int64_t keys_of_a_map = 10'000;
/// Of lists and maps, of includes, of brackets in an expression, and of loops and templates.
inline constexpr int nesting = 64;
inline constexpr std::int64_t included_files = 256;
/// Of all the expressions of a spec together.
inline constexpr std::int64_t evaluation_steps = 2'000'000;
/// Operations that wait for one another, through any number of names.
inline constexpr int evaluation_depth = 256;
inline constexpr std::int64_t expression_bytes = 2'000;
inline constexpr std::int64_t loop_passes = 10'000, layers = 2'000;

} // namespace reel::cli::limits
