#pragma once

#include <type_traits>
#include <utility>

namespace reel::detail {

/// Gives a variable another value until the scope ends.
template <class T>
class Setting {
public:
    Setting(T& variable, std::type_identity_t<T> value)
        : variable_(variable), before_(std::exchange(variable, value)) {}
    Setting(const Setting&) = delete;
    Setting& operator=(const Setting&) = delete;
    ~Setting() { variable_ = before_; }

private:
    T& variable_;
    T before_;
};

} // namespace reel::detail
