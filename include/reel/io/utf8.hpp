#pragma once

#include <locale>
#include <string_view>

namespace reel::detail {

/// The number of bytes before the first that is not part of a character.
[[gnu::cold]] inline size_t utf8_prefix(std::string_view text) {
    const auto* const first = reinterpret_cast<const char8_t*>(text.data());
    std::mbstate_t state{};
    const auto& utf8 = std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic());
    return utf8.length(state, first, first + text.size(), text.size());
}

inline bool is_utf8(std::string_view text) { return utf8_prefix(text) == text.size(); }

} // namespace reel::detail
