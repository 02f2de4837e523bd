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
        if constexpr (std::derived_from<std::remove_cvref_t<decltype(target)>, Module>)
            add(std::to_string(size()), Module(target));
        layers_->push_back(std::move(layer));
        return *this;
    }
    // NOLINTEND(performance-unnecessary-value-param)

    size_t size() const { return layers_->size(); }

    Tensor operator()(Tensor x) const {
        for (const auto& layer : *layers_) x = layer(x);
        return x;
    }

    // There is no move, so that no handle is ever empty.
    Sequential(const Sequential&) = default;
    Sequential& operator=(const Sequential&) = default;

private:
    using Functions = detail::LeanVector<std::function<Tensor(const Tensor&)>>;
    std::shared_ptr<Functions> layers_ = std::make_shared<Functions>();
};

} // namespace reel::nn
