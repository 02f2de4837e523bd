// A graph may outlive what it was traced with.
#pragma once

#include <reel/graph/layouts.hpp>

namespace reel::detail::ir {

inline void require_as_traced(const Leaf& leaf, const View& traced) {
    const View& now = leaf.value->view;
    if (now.dtype != traced.dtype || now.device != traced.device)
        fail("graph", "a variable that was ", type_of(traced), " when it was traced is now ", type_of(now),
             "; trace again");
}

inline void require_alive(const Effect& effect) {
    if (effect.alive && !effect.alive->on)
        fail("graph", "the ", effect.name, " that it was traced with has ended, moved or changed; trace again");
}

inline Tensor run_effect(const Effect& effect, LeanSpan<const Tensor> inputs) {
    require_alive(effect);
    return effect.run(inputs);
}

} // namespace reel::detail::ir
