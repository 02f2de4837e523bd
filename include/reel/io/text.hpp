#pragma once

#include <reel/base/error.hpp>

#include <sstream>

namespace reel::detail {

[[gnu::cold]] inline std::string join_parts(std::initializer_list<MessagePart> parts) {
    std::ostringstream text;
    // The program's locale might group digits.
    text.imbue(std::locale::classic());
    for (const MessagePart& part : parts) part.print(text, part.value);
    return text.str();
}

/// The parts, printed one after the other. It compiles to far less than a sum of strings.
template <class... Parts>
std::string joined(const Parts&... parts) {
    return join_parts({parts...});
}

} // namespace reel::detail
