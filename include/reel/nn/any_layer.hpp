// What containers of layers share.
#pragma once

#include <reel/nn/module.hpp>

#include <functional>

namespace reel {
namespace detail {

/// A negative position counts from the end.
REEL_ON_DEMAND int64_t wrap_position(const char* container, int64_t position, size_t size) {
    const auto count = static_cast<int64_t>(size);
    if (position < -count || position >= count)
        fail(container, "position ", position, " is out of range for ", count, " modules");
    return position < 0 ? position + count : position;
}

} // namespace detail

namespace nn {

/// A module, or any function from a tensor to a tensor.
template <class F>
concept Layer = std::is_invocable_r_v<Tensor, F&, const Tensor&>;

/// A handle to a module of any type that maps a tensor to a tensor.
class AnyLayer : public Module {
public:
    template <std::derived_from<Module> L>
        requires Layer<L>
    AnyLayer(const L& layer) : Module(typed(layer, detail::type_signature<L>())), call_(layer) {}

    Tensor operator()(const Tensor& x) const {
        return in_scope([&] { return call_(x); });
    }

    /// Whether the layer's type is exactly L.
    template <Layer L>
    bool is() const {
        return find<L>() != nullptr;
    }
    /// The layer itself, as in `model[0].as<nn::Dense>().weight`. Another type than its own is an error.
    template <Layer L>
    const L& as() const {
        if (!is<L>()) detail::fail("as", "the layer is of another type; ask with is<Type>() first");
        return *find<L>();
    }

private:
    friend class Sequential;

    /// `part` names the call. For a function it is an empty module.
    AnyLayer(const Module& part, std::function<Tensor(const Tensor&)>&& call) : Module(part), call_(std::move(call)) {}

    template <class L>
    const L* find() const {
        if (const auto* reference = call_.target<std::reference_wrapper<L>>()) return &reference->get();
        if (const auto* reference = call_.target<std::reference_wrapper<const L>>()) return &reference->get();
        if (const auto* inner = call_.target<detail::Deferred<AnyLayer, L>>()) return inner->template find<L>();
        return call_.target<L>();
    }

    std::function<Tensor(const Tensor&)> call_;
};

} // namespace nn
} // namespace reel
