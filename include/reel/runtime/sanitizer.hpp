// Tells AddressSanitizer which parts of the library's own blocks may be touched.
#pragma once

#include <reel/base/config.hpp>

#if defined(__SANITIZE_ADDRESS__)
#define REEL_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define REEL_ADDRESS_SANITIZER
#endif
#endif

#ifdef REEL_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>

namespace reel::detail {

inline void forbid_access(const void* start, size_t bytes) { __asan_poison_memory_region(start, bytes); }
inline void allow_access(const void* start, size_t bytes) { __asan_unpoison_memory_region(start, bytes); }

} // namespace reel::detail
#endif
