// The op descriptor: one constant that holds all there is to know about an op.
#pragma once

#include <reel/base/epilogue.hpp>
#include <reel/base/lean_span.hpp>
#include <reel/base/view.hpp>

namespace reel {
class Tensor;
}

namespace reel::detail {

class Backward;
struct Loops;

/// An op's arguments that are not tensors. Plain data, so that the tape can copy them.
struct Attributes {
    Sizes ints;
    double reals[2] = {};
};

inline constexpr Attributes no_attributes{};

/// What a shape rule and a kernel are given.
struct Call {
    const char* name;
    LeanSpan<const View* const> inputs;
    const Attributes& attributes;
    /// Only for an op that takes one.
    const Epilogue* epilogue = nullptr;

    const View& operator[](size_t input) const { return *inputs[input]; }
};

/// Which tensors a gradient reads. The tape keeps only those that the tracked inputs' gradients name.
enum Reads : std::uint8_t {
    reads_nothing = 0,
    reads_first = 1,
    reads_second = 2,
    reads_third = 4,
    /// And all later ones.
    reads_fourth = 8,
    reads_all_inputs = 15,
    reads_output = 128
};

/// Where an op's tensors may be. An untracked scalar on the CPU counts as a number, which goes with any device.
enum class Placement : std::uint8_t {
    /// On one device, to which `apply` brings the numbers.
    together,
    /// The same, but the kernel takes numbers where they are.
    numbers_stay,
    /// The rule gives the result's device.
    moves
};

struct Op {
    const char* name;
    /// Checks the call and gives the result's layout. With no kernel, the result is a view into the first input.
    View (*rule)(const Call&);
    /// Never called for an empty result.
    void (*cpu)(const Call&, const View& out) = nullptr;
    /// The same on a GPU, given as `REEL_IF_CUDA(kernel)`. Without one, the op throws there.
    void (*cuda)(const Call&, const View& out) = nullptr;
    /// The gradient for one input, written in ops so that it can be differentiated in turn. It may keep the result's
    /// broadcast shape and dtype: the tape sums and casts it to the input's.
    Tensor (*gradient)(const Backward&, int input) = nullptr;
    /// In place of `gradient`, where the inputs' gradients share work: sets that of each tracked input.
    void (*gradients)(const Backward&, LeanSpan<Tensor> of_inputs) = nullptr;
    /// For each of the first three inputs; the third's stands for any later one.
    std::uint8_t reads[3] = {};
    /// For an op that takes a part of its first input: adds that input's gradient to `total`, of the input's shape and
    /// dtype. It spares a loop that takes one part after another a whole tensor of zeros for each.
    void (*add_gradient)(const Backward&, Tensor& total) = nullptr;
    /// For an op that replaces a part of its first input: that input's gradient is asked for last, and may overwrite
    /// the upstream. It spares a loop that replaces one part after another a whole copy for each.
    bool reuses_upstream = false;
    /// This many of the last inputs are new arrays, which the kernel fills: further results, such as what the gradient
    /// would otherwise compute again. They are never tracked. The caller passes an empty one for what it does not need.
    std::uint8_t byproducts = 0;
    Placement placement = Placement::together;
    /// Its kernel only copies or converts, so it takes f16 and bf16 too.
    bool only_copies = false;
    /// Its CPU kernel runs `Call::epilogue`, provided that the first input is not empty.
    bool takes_epilogue = false;
    /// For fusions. See `is_elementwise`.
    const Loops* loops = nullptr;
    /// Tells apart the ops that share a name in messages. See `id_of`.
    const char* variant = nullptr;
};

/// Such as "tanh" or "tanh.gradient". No two of reel's ops have the same, and saved graphs rely on that it stays.
inline std::string id_of(const Op& op) { return op.variant ? joined(op.name, ".", op.variant) : op.name; }

constexpr Op with_variant(Op op, const char* variant) {
    op.variant = variant;
    return op;
}

/// For an op whose `cpu` kernel does nothing but call kernels that choose by device, such as `copy_elements`.
constexpr Op on_any_device(Op op) {
    op.cuda = REEL_IF_CUDA(op.cpu);
    return op;
}

} // namespace reel::detail
