#pragma once

#include <reel/nn/module.hpp>
#include <reel/summary/table_rows.hpp>

namespace reel {
namespace detail {

/// `run` calls the model and shows the observer its results.
summary::Table table_of(const nn::Module& model, const char* type, FunctionRef<> run);

} // namespace detail

namespace summary {

/// The model's layers with their output shapes, parameters and multiply-adds, from one call `model(example...)` in eval
/// mode. For any other call, the example is a function that makes it: `table(model, [&] { return model.encode(x); })`.
/// Parameters, gradients, buffers, modes and random streams stay as they were.
template <std::derived_from<nn::Module> Model, class... Example>
[[nodiscard("print it: std::cout << summary::table(model, example)")]] Table table(const Model& model,
                                                                                   Example&&... example) {
    const auto call = [&] {
        if constexpr (sizeof...(Example) == 1 && (std::invocable<Example&> && ...))
            return (example(), ...);
        else if constexpr (std::invocable<const Model&, Example&...>)
            return model(example...);
        else
            return Model(model)(example...); // a call that is not const, on another handle
    };
    return detail::table_of(model, detail::type_signature<Model>(), [&] {
        if constexpr (std::is_void_v<decltype(call())>)
            call();
        else
            detail::show_outputs(call());
    });
}

} // namespace summary
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/ops/generator.hpp>
#include <reel/summary/table_maker.hpp>

namespace reel::detail {

REEL_BEGIN_OPS(Table)
REEL_OP(summary::Table) table_of(const nn::Module& model, const char* type, FunctionRef<> run) {
    refuse_in_trace("table", "make it outside");
    TableMaker<OnDemand> maker(model, type);
    {
        const auto give_key = [](const Generator&, Tensor& key) { key = ones({}, i64); };
        const KeySource keys(give_key);
        const Setting<const KeySource*> no_draws(key_source, &keys);
        const NoGrad no_grad;
        const Setting<Observer*> observing(observer, &maker);
        const auto scope = model.name_scope();
        run();
    }
    return maker.finish();
}
REEL_END_OPS(Table)

} // namespace reel::detail
#endif
