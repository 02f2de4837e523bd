#pragma once

#include <reel/base/error.hpp>

#include <concepts>
#include <string>

namespace reel::io {

/// A parameter that takes a literal, a string or a std::filesystem::path, without the cost of including <filesystem>.
class Path {
public:
    Path(const char* text) {
        if (!text) detail::fail("path", "is a null pointer; is an argument or an environment variable missing?");
        text_ = text;
    }
    Path(std::string_view text) : text_(text) {}
    template <std::convertible_to<std::string> Text>
    Path(const Text& text) : text_(text) {}

    const char* c_str() const { return text_.c_str(); }

private:
    std::string text_;
};

} // namespace reel::io
