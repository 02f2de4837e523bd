// Between elements and the types that users' functions take and return.
#pragma once

#include <reel/data/features.hpp>

#include <array>
#include <concepts>
#include <tuple>

namespace reel::data {

/// In place of a dataset's number of components: its elements are `Features`.
inline constexpr size_t by_name = ~size_t{0};

} // namespace reel::data

namespace reel::detail::pipeline {

/// The number of components that a function's result stands for.
template <class Result>
consteval size_t count_components() {
    if constexpr (std::convertible_to<Result, Tensor>) {
        return 1;
    } else if constexpr (std::convertible_to<Result, data::Features>) {
        return data::by_name;
    } else {
        static_assert(
            requires { std::tuple_size<std::remove_cvref_t<Result>>::value; },
            "the function must return a Tensor, a tuple or pair of them, or data::Features");
        return std::tuple_size_v<std::remove_cvref_t<Result>>;
    }
}

template <class Result>
Element element_from(const char* stage, Result&& result) {
    if constexpr (std::convertible_to<Result, Tensor>) {
        Tensor components[] = {std::forward<Result>(result)};
        return element_of(stage, components);
    } else if constexpr (std::convertible_to<Result, data::Features>) {
        return data::Features(std::forward<Result>(result)).element(stage);
    } else {
        const auto from_parts = [stage](auto&... parts) {
            Tensor components[] = {parts...};
            return element_of(stage, components);
        };
        return std::apply(from_parts, result);
    }
}

/// Calls `f` with one argument for each component, or with the features. It empties `element`.
template <size_t N, class F, class... Leading>
auto call_with(F& f, Element& element, Leading&&... leading) {
    if constexpr (N == data::by_name) {
        static_assert(std::invocable<F&, Leading..., data::Features&>, "the function must take data::Features");
        data::Features features(std::move(element));
        return f(std::forward<Leading>(leading)..., features);
    } else {
        Tensor components[N];
        take_components(element, components);
        return [&]<size_t... I>(std::index_sequence<I...>) {
            static_assert(std::invocable<F&, Leading..., decltype(components[I])...>,
                          "the function must take one Tensor for each component");
            return f(std::forward<Leading>(leading)..., components[I]...);
        }(std::make_index_sequence<N>());
    }
}

template <size_t N, class F>
using ResultOf = decltype(call_with<N>(std::declval<F&>(), std::declval<Element&>()));

/// A Tensor, a tuple of N of them, or Features. It empties `element`.
template <size_t N>
auto value_from(Element& element) {
    auto pack = [](auto& first, auto&... others) {
        if constexpr (sizeof...(others) == 0)
            return std::move(first);
        else
            return std::tuple{std::move(first), std::move(others)...};
    };
    return call_with<N>(pack, element);
}

template <size_t N>
using Value = decltype(value_from<N>(std::declval<Element&>()));

/// A user's function of one element, with its types erased. Unlike std::function, it need not be copyable.
template <class Result>
struct Function : Counted {
    virtual ~Function() = default;
    /// It empties `element`.
    virtual Result operator()(Element& element) = 0;
    friend void destroy(Function* function) noexcept { delete function; }
};

/// `convert` turns what `f` returns into a Result.
template <class Result, size_t N, class F, class Convert>
Ref<Function<Result>> erased(F f, Convert convert) {
    struct Typed final : Function<Result> {
        F f;
        Convert convert;
        Typed(F function, Convert conversion) : f(std::move(function)), convert(conversion) {}
        Result operator()(Element& element) override { return convert(call_with<N>(f, element)); }
    };
    return Ref<Function<Result>>(new Typed(std::move(f), convert));
}

/// For a function that gives a T as a C++ number or as a tensor of one element.
template <class T, size_t N, class F>
Ref<Function<T>> erased_number(F f) {
    return erased<T, N>(std::move(f), []<class Result>(const Result& result) {
        if constexpr (std::convertible_to<Result, Tensor>)
            return static_cast<const Tensor&>(result).template item<T>();
        else
            return static_cast<T>(result);
    });
}

} // namespace reel::detail::pipeline
