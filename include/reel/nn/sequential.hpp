#pragma once

#include <reel/nn/any_layer.hpp>

namespace reel::nn {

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

    size_t size() const {
        note_use();
        return layers_->size();
    }
    /// A negative position counts from the end. `append` ends the life of the reference, as `push_back` does.
    REEL_ON_DEMAND const AnyLayer& operator[](int64_t position) const {
        return begin()[detail::wrap_position("Sequential", position, size())];
    }
    const AnyLayer* begin() const { return layers_->data(); }
    const AnyLayer* end() const { return begin() + size(); }

    Tensor operator()(Tensor x) const {
        return in_scope([&] {
            for (const AnyLayer& layer : *layers_) x = layer(x);
            return std::move(x);
        });
    }

    // There is no move, so that no handle is ever empty.
    Sequential(const Sequential&) = default;
    Sequential& operator=(const Sequential&) = default;

private:
    [[gnu::noinline]] void append_step(const Module& part, std::function<Tensor(const Tensor&)> call) {
        layers_->push_back({add(std::to_string(layers_->size()), part), std::move(call)});
    }

    std::shared_ptr<detail::LeanVector<AnyLayer>> layers_ = std::make_shared<detail::LeanVector<AnyLayer>>();
};

} // namespace reel::nn
