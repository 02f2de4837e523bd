#pragma once

#include <reel/base/config.hpp>

#include <initializer_list>
#include <ostream>
#include <stdexcept>
#include <string>
#include <string_view>

namespace reel {

/// Everything that reel throws. The message gives the op, the rule, the actual values and the likely fix.
struct REEL_EXPORT Error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

namespace detail {

/// A reference to anything printable, so that a call of `fail` compiles to a few stores.
struct MessagePart {
    const void* value;
    void (*print)(std::ostream&, const void*);

    MessagePart(const char* text)
        : value(text), print([](std::ostream& out, const void* p) { out << static_cast<const char*>(p); }) {}
    template <class T>
    MessagePart(const T& part)
        : value(&part), print([](std::ostream& out, const void* p) { out << *static_cast<const T*>(p); }) {}
};

[[gnu::cold]] std::string join_parts(std::initializer_list<MessagePart> parts);

/// The parts, printed one after the other. It compiles to far less than a sum of strings.
template <class... Parts>
std::string joined(const Parts&... parts) {
    return join_parts({parts...});
}

[[noreturn, gnu::cold]] void throw_error(std::string_view where, std::initializer_list<MessagePart> parts);

/// Throws an Error that reads "where: parts...".
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(std::string_view where, const Parts&... parts) {
    throw_error(where, {parts...});
}

/// Runs `action`, and puts `where` before the message of an error.
template <class F, class... Where>
auto blaming(const F& action, const Where&... where) {
    try {
        return action();
    } catch (const Error& error) {
        throw Error(joined(where..., ": ", error.what()));
    }
}

inline void require_positive(const char* who, const char* what, int64_t value) {
    if (value < 1) fail(who, what, " must be positive, not ", value);
}

/// `value`, which must be in [0, 1].
inline double fraction(const char* who, const char* option, double value) {
    if (!(value >= 0 && value <= 1)) fail(who, option, " must be in [0, 1], not ", value);
    return value;
}

} // namespace detail
} // namespace reel

#if REEL_DEFINITIONS
#include <sstream>

REEL_DEFINE std::string reel::detail::join_parts(std::initializer_list<MessagePart> parts) {
    std::ostringstream text;
    // The program's locale might group digits.
    text.imbue(std::locale::classic());
    for (const MessagePart& part : parts) part.print(text, part.value);
    return text.str();
}

REEL_DEFINE void reel::detail::throw_error(std::string_view where, std::initializer_list<MessagePart> parts) {
    throw Error(joined(where, ": ", join_parts(parts)));
}
#endif
