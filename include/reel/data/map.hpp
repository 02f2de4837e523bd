#pragma once

#include <reel/data/source.hpp>

#include <array>
#include <concepts>
#include <tuple>

namespace reel::detail::pipeline {

/// A user's function of one element, with its types erased.
class Mapping {
public:
    virtual ~Mapping() = default;
    /// Calls it on the next element of `input`, or gives false at the end.
    virtual bool next(Stream& input, Element& result) = 0;
};

Ref<Source> mapped(const Ref<Source>& input, std::unique_ptr<Mapping> mapping);

/// What a function returned, as an array of components.
template <class Result>
auto components_from(Result&& result) {
    if constexpr (std::convertible_to<Result, Tensor>) {
        return std::array<Tensor, 1>{std::forward<Result>(result)};
    } else {
        static_assert(
            requires { std::tuple_size<std::remove_cvref_t<Result>>::value; },
            "map: the function must return a Tensor, or a tuple or pair of them");
        return std::apply([](auto&... parts) { return std::array<Tensor, sizeof...(parts)>{parts...}; }, result);
    }
}

template <class F, class Indices>
class MappingOf;

template <class F, size_t... I>
class MappingOf<F, std::index_sequence<I...>> final : public Mapping {
    template <size_t>
    using Component = Tensor&;
    static_assert(std::invocable<F&, Component<I>...>, "map: the function must take one Tensor for each component");
    using Results = decltype(components_from(std::declval<std::invoke_result_t<F&, Component<I>...>>()));

public:
    static constexpr size_t result_count = std::tuple_size_v<Results>;

    explicit MappingOf(F function) : function_(std::move(function)) {}

    bool next(Stream& input, Element& result) override {
        Tensor arguments[sizeof...(I)];
        if (!next_components(input, arguments)) return false;
        Results results = components_from(function_(arguments[I]...));
        result = element_of("map", results);
        return true;
    }

private:
    F function_;
};

#if REEL_DEFINITIONS
class Map final : public Source {
public:
    Map(Ref<Source> input, std::unique_ptr<Mapping> mapping) : input_(std::move(input)), mapping_(std::move(mapping)) {}
    std::unique_ptr<Stream> open() const override { return open_pass<Pass>(*this); }
    int64_t cardinality() const override { return input_->cardinality(); }

private:
    struct Pass final : Stream {
        const Map& stage;
        std::unique_ptr<Stream> input = stage.input_->open();

        explicit Pass(const Map& map) : stage(map) {}
        bool next(Element& element) override { return stage.mapping_->next(*input, element); }
    };

    Ref<Source> input_;
    std::unique_ptr<Mapping> mapping_;
};

REEL_DEFINE Ref<Source> mapped(const Ref<Source>& input, std::unique_ptr<Mapping> mapping) {
    return Ref<Source>(new Map(input, std::move(mapping)));
}
#endif

} // namespace reel::detail::pipeline
