#pragma once

#include <reel/core/name_scope.hpp>
#include <reel/core/tensor.hpp>

namespace reel {
namespace detail {

/// Shows the observer a tensor, a recurrent layer's result, or each in a tuple or a range of them. It skips other
/// types.
template <class T>
void show_outputs(const T& value) {
    if constexpr (std::is_convertible_v<const T&, Tensor>) {
        observer->output(value);
    } else if constexpr (requires { std::tuple_size<T>::value; }) {
        [&]<size_t... i>(std::index_sequence<i...>) {
            using std::get;
            (show_outputs(get<i>(value)), ...);
        }(std::make_index_sequence<std::tuple_size<T>::value>());
    } else if constexpr (requires { Tensor(*value.begin()); }) {
        for (const auto& each : value) show_outputs(each);
    } else {
        if constexpr (requires { show_outputs(value.output); }) show_outputs(value.output);
        if constexpr (requires { show_outputs(value.state); }) show_outputs(value.state);
        if constexpr (requires { show_outputs(value.h); }) show_outputs(value.h);
        if constexpr (requires { show_outputs(value.c); }) show_outputs(value.c);
    }
}

} // namespace detail

namespace nn {

class Module;

/// What `Module::name_scope` gives. It must not outlive the handle that it came from.
class ModuleScope : detail::Scope {
    friend class Module;

    ModuleScope(const Module& module, std::string (*name_of)(const Scope&))
        : Scope(name_of, true), module_(module), span_(detail::Activity::module, "module", &module) {}
    static const Module& module_of(const Scope& scope) { return static_cast<const ModuleScope&>(scope).module_; }

    const Module& module_;
    detail::Span span_;
};

} // namespace nn
} // namespace reel
