// What graphs are made of: values with fixed layouts, and the kinds of work on them.
#pragma once

#include <reel/core/effect.hpp>
#include <reel/runtime/lean_vector.hpp>

namespace reel::detail::ir {

using Id = uint32_t;
inline constexpr Id no_id = ~Id{0};
using TapeNode = detail::Node;

struct Value {
    /// Its `data` means nothing, except in a constant.
    View layout;
    Ref<Array> constant = {};
    /// In the result of an op that has no kernel: how many bytes past that op's input it starts.
    int64_t offset = 0;
};

/// Work that a pass has put in the place of several nodes.
class Fused : public Counted {
public:
    Fused(const char* what, Effect::Variables touches) : name(what), variables(touches) {}
    Fused(const Fused&) = delete;
    Fused& operator=(const Fused&) = delete;
    virtual ~Fused() = default;

    /// The node's inputs, then its outputs. Several threads may run it at once.
    virtual void run(LeanSpan<const View* const> operands) const = 0;

    const char* const name;
    const Effect::Variables variables;
};

inline void destroy(Fused* fused) noexcept { delete fused; }

enum class Kind : std::uint8_t {
    /// The outputs are the op's result and by-products.
    op,
    fused,
    read_value,
    /// Zeros if there is none.
    read_gradient,
    /// The inputs are what is written, if anything, and then perhaps a boolean without which nothing happens.
    write,
    effect,
    /// The inputs are those of the function.
    call,
    /// The inputs are the predicate, and then those of each branch.
    cond,
    /// The functions are the condition and the body. The inputs are the loop's values, and then what each captures.
    loop,
    /// The inputs are the tape of a node that keeps one, and gradients for that node's outputs `seeds`. The outputs are
    /// a gradient for each of that node's sources, and then for each a boolean that tells whether it was reached.
    gradient
};

/// What running something may do besides giving its outputs.
struct Consequences {
    bool any = false, changes_values = false, changes_gradients = false;

    void add(const Consequences& other) {
        any |= other.any;
        changes_values |= other.changes_values;
        changes_gradients |= other.changes_gradients;
    }
};

/// Whether a kernel could tell the two apart only by their elements.
inline bool same_layout(const View& a, const View& b) {
    return a.dtype == b.dtype && a.device == b.device && a.shape == b.shape && a.literal == b.literal &&
           (a.contiguous ? b.contiguous : a.strides == b.strides);
}

} // namespace reel::detail::ir
