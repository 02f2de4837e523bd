#pragma once

#include <reel/graph/ir.hpp>

#include <unordered_map>

namespace reel::detail::ir {

/// The one kind of map in this folder, since each kind adds to every program's build.
using Index = std::unordered_map<uint64_t, uint32_t>;

inline uint64_t key_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

/// `no_id` if there is none.
[[gnu::noinline]] inline uint32_t lookup(const Index& index, uint64_t key) {
    const auto found = index.find(key);
    return found == index.end() ? no_id : found->second;
}

} // namespace reel::detail::ir
