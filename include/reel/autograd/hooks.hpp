// Functions that see, and may replace, a gradient on its way back.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {
namespace detail {

REEL_ON_DEMAND class HookList;

struct HookPlace {
    std::weak_ptr<HookList<>> list;
    uint64_t number = 0;
};

HookPlace add_hook(const Tensor& x, std::function<Tensor(const Tensor&)> f);
void remove_hook(const HookPlace& place);

} // namespace detail

/// A handle to a registered hook. Dropping it leaves the hook in place.
class Hook {
public:
    Hook() = default;
    /// Does nothing if the hook or its tensor is gone already.
    REEL_ON_DEMAND void remove() const { detail::remove_hook(place_); }

    // For register_hook.
    REEL_ON_DEMAND Hook(const Tensor& x, std::function<Tensor(const Tensor&)> f)
        : place_(detail::add_hook(x, std::move(f))) {}

private:
    detail::HookPlace place_;
};

/// Calls `f(gradient)` whenever a pass has the whole gradient of `x`, a Variable or a tracked tensor, and before it
/// uses it. If `f` returns a tensor, that takes the gradient's place. Hooks run in the order of their registration.
template <std::invocable<const Tensor&> F>
Hook register_hook(const Tensor& x, F f) {
    return {x, [f = std::move(f)](const Tensor& gradient) mutable -> Tensor {
                if constexpr (std::is_void_v<std::invoke_result_t<F&, const Tensor&>>) {
                    f(gradient);
                    return gradient;
                } else {
                    return f(gradient);
                }
            }};
}

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/apply.hpp>
#include <reel/core/primitives.hpp>

#include <map>

namespace reel::detail {

template <class>
class HookList {
public:
    using Function = std::function<Tensor(const Tensor&)>;

    uint64_t add(Function f) {
        hooks_[count_] = std::make_shared<Function>(std::move(f));
        return count_++;
    }
    void remove(uint64_t number) { hooks_.erase(number); }

    /// Looks each hook up afresh and holds it while it runs, because a hook may add and remove hooks.
    void run(Tensor& gradient) const {
        const uint64_t end = count_;
        for (auto at = hooks_.begin(); at != hooks_.end() && at->first < end;) {
            const auto [number, hook] = *at;
            if (const Tensor result = (*hook)(gradient); result.defined()) replace(gradient, result);
            at = hooks_.upper_bound(number);
        }
    }

private:
    static void replace(Tensor& gradient, const Tensor& result) {
        if (result.shape() != gradient.shape())
            fail("register_hook", "a hook was given a gradient of shape ", gradient.shape(),
                 " but returned one of shape ", result.shape());
        gradient = (recording ? result : result.detach()).to(gradient.dtype());
    }

    std::map<uint64_t, std::shared_ptr<Function>> hooks_;
    uint64_t count_ = 0;
};

REEL_ON_DEMAND struct RunHooks {
    std::shared_ptr<HookList<>> list = std::make_shared<HookList<>>();
    void operator()(Tensor& gradient) const { list->run(gradient); }
};

REEL_BEGIN_OPS(Hooks)
REEL_OP(HookPlace) add_hook(const Tensor& x, std::function<Tensor(const Tensor&)> f) {
    if (!x.requires_grad())
        fail("register_hook", "the tensor is not tracked, so no gradient will reach it; it must be a Variable, "
                              "or be computed from one outside NoGrad");
    if (!x.node()->op) ++static_cast<Leaf&>(*x.node()).version;
    auto& hooks = x.node()->ensure_extras().hooks;
    if (!hooks) hooks = RunHooks<>();
    const auto& list = hooks.target<RunHooks<>>()->list;
    return {list, list->add(std::move(f))};
}

REEL_OP(void) remove_hook(const HookPlace& place) {
    if (const auto list = place.list.lock()) list->remove(place.number);
}
REEL_END_OPS(Hooks)

} // namespace reel::detail
#endif
