#pragma once

#include <locale>
#include <string_view>

namespace reel::detail {

[[gnu::cold]] inline bool is_utf8(std::string_view text) {
    const auto* const first = reinterpret_cast<const char8_t*>(text.data());
    std::mbstate_t state{};
    const auto& utf8 = std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic());
    return utf8.length(state, first, first + text.size(), text.size()) == std::ssize(text);
}

} // namespace reel::detail
