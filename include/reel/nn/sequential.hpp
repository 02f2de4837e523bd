#pragma once

#include <reel/nn/module.hpp>

#include <functional>

namespace reel::nn {

/// A module, or any function from a tensor to a tensor.
template <class F>
concept Layer = std::is_invocable_r_v<Tensor, F&, const Tensor&>;

/// Runs its layers in order. They are named by position: "0.weight", "2.weight". A function has no
/// parameters, whatever it captures. `Sequential{other}` is a copy, as for any C++ type; `append(other)` nests.
class Sequential : public Module {
public:
    // NOLINTBEGIN(performance-unnecessary-value-param): a function moves, although a module does not
    template <Layer... Layers>
    Sequential(Layers... layers) {
        (append(std::move(layers)), ...);
    }

    template <Layer L>
    Sequential& append(L layer) {
        const std::remove_reference_t<std::unwrap_reference_t<L>>& target = layer;
        using Target = std::remove_cvref_t<decltype(target)>;
        if constexpr (std::derived_from<Target, Module>)
            append_step(typed(target, detail::type_signature<Target>()), std::move(layer));
        else
            append_step(typed(Module(), "function"), std::move(layer));
        return *this;
    }
    // NOLINTEND(performance-unnecessary-value-param)

    size_t size() const { return layers_->size(); }

    Tensor operator()(Tensor x) const {
        return in_scope([&] {
            for (const Step& step : *layers_) x = step.part.in_scope([&] { return step.call(x); });
            return std::move(x);
        });
    }

    // There is no move, so that no handle is ever empty.
    Sequential(const Sequential&) = default;
    Sequential& operator=(const Sequential&) = default;

private:
    struct Step {
        /// Names the call. For a function it is an empty module.
        Module part;
        std::function<Tensor(const Tensor&)> call;
    };

    [[gnu::noinline]] void append_step(const Module& part, std::function<Tensor(const Tensor&)> call) {
        layers_->push_back({add(std::to_string(size()), part), std::move(call)});
    }

    std::shared_ptr<detail::LeanVector<Step>> layers_ = std::make_shared<detail::LeanVector<Step>>();
};

} // namespace reel::nn
