// What is asked of one feature of an Example.
#pragma once

#include <reel/base/view.hpp>

#include <optional>
#include <string>

namespace reel::detail::example {

/// What becomes of a list.
enum class Form : std::uint8_t { numbers, one_string, strings, lengths };

/// After a feature's name, it names the lengths of that feature's byte strings.
inline constexpr const char* lengths_suffix = ":lengths";

struct Request {
    std::string key;
    Form form;
    DType dtype;
    Shape shape;
    /// The axis of size -1, or -1, and the product of the other sizes.
    int open_axis = -1;
    int64_t fixed_count = 1;
    /// Set if all records give one shape. Copying it for each record costs far less than making it.
    std::optional<View> layout = {};
    /// A list as a record holds it. Empty if there is no default.
    std::string fallback = {};
};

} // namespace reel::detail::example
