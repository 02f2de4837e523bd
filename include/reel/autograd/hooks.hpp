// Functions that see, and may replace, a gradient on its way back.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {
namespace detail {

class HookList;

} // namespace detail

/// A handle to a registered hook. Dropping it leaves the hook in place.
class Hook {
public:
    Hook() = default;
    /// Does nothing if the hook or its tensor is gone already.
    void remove() const;

    // For register_hook.
    Hook(const Tensor& x, std::function<Tensor(const Tensor&)> f);

private:
    std::weak_ptr<detail::HookList> list_;
    uint64_t number_ = 0;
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

namespace reel {
namespace detail {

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

struct RunHooks {
    std::shared_ptr<HookList> list = std::make_shared<HookList>();
    void operator()(Tensor& gradient) const { list->run(gradient); }
};

} // namespace detail

REEL_DEFINE Hook::Hook(const Tensor& x, std::function<Tensor(const Tensor&)> f) {
    if (!x.requires_grad())
        detail::fail("register_hook", "the tensor is not tracked, so no gradient will reach it; it must be a Variable, "
                                      "or be computed from one outside NoGrad");
    auto& hooks = x.node()->ensure_extras().hooks;
    if (!hooks) hooks = detail::RunHooks();
    const auto& list = hooks.target<detail::RunHooks>()->list;
    number_ = list->add(std::move(f));
    list_ = list;
}

REEL_DEFINE void Hook::remove() const {
    if (const auto list = list_.lock()) list->remove(number_);
}

} // namespace reel
#endif
