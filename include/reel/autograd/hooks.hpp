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

struct HookTraits {
    bool only_looks;
    /// It has captured something by value, and so perhaps the tape that it is on.
    bool owns_something;
};

HookPlace add_hook(const Tensor& x, std::function<Tensor(const Tensor&)> f, HookTraits traits);
void remove_hook(const HookPlace& place);

} // namespace detail

/// A handle to a registered hook. Dropping it leaves the hook in place.
class Hook {
public:
    Hook() = default;
    /// Does nothing if the hook or its tensor is gone already.
    REEL_ON_DEMAND void remove() const { detail::remove_hook(place_); }

    // For register_hook.
    REEL_ON_DEMAND Hook(const Tensor& x, std::function<Tensor(const Tensor&)> f, detail::HookTraits traits)
        : place_(detail::add_hook(x, std::move(f), traits)) {}

private:
    detail::HookPlace place_;
};

/// Calls `f(gradient)` whenever a pass has the whole gradient of `x`, a Variable or a tracked tensor, and before it
/// uses it. If `f` returns a tensor, that takes the gradient's place. Hooks run in the order of their registration.
/// A pass that frees the tape at `x` also frees what `f` has captured.
template <std::invocable<const Tensor&> F>
Hook register_hook(const Tensor& x, F f) {
    constexpr bool only_looks = std::is_void_v<std::invoke_result_t<F&, const Tensor&>>;
    auto call = [f = std::move(f)](const Tensor& gradient) mutable -> Tensor {
        if constexpr (only_looks) {
            f(gradient);
            return gradient;
        } else {
            return f(gradient);
        }
    };
    return {x, std::move(call), {only_looks, !std::is_trivially_destructible_v<F>}};
}

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/apply.hpp>
#include <reel/core/effect.hpp>
#include <reel/core/primitives.hpp>

#include <map>

namespace reel::detail {

template <class>
class HookList {
public:
    struct Entry {
        std::function<Tensor(const Tensor&)> call;
        HookTraits traits;
        uint32_t made_in = current_trace;
    };

    explicit HookList(Node& node) : node_(node) {}

    uint64_t add(Entry hook) {
        outdate_traces();
        hooks_[count_] = std::make_shared<Entry>(std::move(hook));
        return count_++;
    }
    void remove(uint64_t number) {
        if (hooks_.erase(number)) outdate_traces();
    }

    /// Looks each hook up afresh and holds it while it runs, because a hook may add and remove hooks.
    void run(Tensor& gradient) const {
        const uint64_t end = count_;
        for (auto at = hooks_.begin(); at != hooks_.end() && at->first < end;) {
            const auto [number, hook] = *at;
            if (tracer && hook->traits.only_looks && hook->made_in != current_trace)
                call_with_real_values(hook, gradient);
            else if (const Tensor result = hook->call(gradient); result.defined())
                replace(gradient, result);
            at = hooks_.upper_bound(number);
        }
    }

    /// A hook that holds its own tensor, or one computed from that, would keep the tape alive for good.
    void release_captures() {
        const auto refuse = [](const Tensor&) -> Tensor {
            fail("register_hook", "an earlier pass freed what this tensor's hook had captured; give that pass "
                                  "{.retain_graph = true}, or remove the hook");
        };
        // The copy puts off the captures' destructors, which may remove hooks.
        for (const auto& [number, hook] : std::map(hooks_))
            if (hook->traits.owns_something) hooks_[number] = std::make_shared<Entry>(Entry{refuse, {}});
    }

private:
    void outdate_traces() const {
        if (!node_.op) ++static_cast<Leaf&>(node_).version;
    }

    static void call_with_real_values(const std::weak_ptr<Entry>& hook, const Tensor& gradient) {
        run_on_every_call("hook", Effect::Variables::unknown, nullptr, {&gradient, 1},
                          [hook](LeanSpan<const Tensor> real) {
                              if (const auto kept = hook.lock()) kept->call(real[0]);
                          });
    }

    static void replace(Tensor& gradient, const Tensor& result) {
        if (result.shape() != gradient.shape())
            fail("register_hook", "a hook was given a gradient of shape ", gradient.shape(),
                 " but returned one of shape ", result.shape());
        gradient = (recording ? result : result.detach()).to(gradient.dtype());
    }

    Node& node_;
    std::map<uint64_t, std::shared_ptr<Entry>> hooks_;
    uint64_t count_ = 0;
};

REEL_ON_DEMAND struct RunHooks {
    std::shared_ptr<HookList<>> list;
    void operator()(Tensor& gradient) const { list->run(gradient); }
};

REEL_BEGIN_OPS(Hooks)
REEL_OP(HookPlace) add_hook(const Tensor& x, std::function<Tensor(const Tensor&)> f, HookTraits traits) {
    if (!x.requires_grad())
        fail("register_hook", "the tensor is not tracked, so no gradient will reach it; it must be a Variable, "
                              "or be computed from one outside NoGrad");
    Extras& extras = x.node()->ensure_extras();
    if (!extras.hooks) extras.hooks = RunHooks<>{std::make_shared<HookList<>>(*x.node())};
    extras.release_hooks = [](Extras& own) { own.hooks.target<RunHooks<>>()->list->release_captures(); };
    const auto& list = extras.hooks.target<RunHooks<>>()->list;
    return {list, list->add({std::move(f), traits})};
}

REEL_OP(void) remove_hook(const HookPlace& place) {
    if (const auto list = place.list.lock()) list->remove(place.number);
}
REEL_END_OPS(Hooks)

} // namespace reel::detail
#endif
