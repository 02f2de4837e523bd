// Users' own differentiable functions.
#pragma once

#include <reel/autograd/tensors_in.hpp>

namespace reel {
namespace detail {

using CustomBackward = std::function<std::vector<Tensor>(const Tensor& upstream, const Tensor& output)>;

Tensor attach_gradient(std::string_view name, const Tensor& result, const std::vector<Tensor>& inputs,
                       CustomBackward backward, bool reads_output);

} // namespace detail

/// `result`, however it was computed, as a function of `inputs` whose gradients are `backward(upstream)` or
/// `backward(upstream, result)`: a Tensor for one input, else a tuple, array or vector with a Tensor for each. An
/// undefined Tensor stands for zeros. `backward` runs later, so it must capture by value.
template <class F>
[[nodiscard]] Tensor with_gradient(std::string_view name, const Tensor& result, const std::vector<Tensor>& inputs,
                                   F backward) {
    constexpr bool reads_output = !std::is_invocable_v<F&, const Tensor&>;
    auto listed = [backward = std::move(backward)](const Tensor& upstream,
                                                   [[maybe_unused]] const Tensor& output) mutable {
        if constexpr (reads_output)
            return detail::tensors_in(backward(upstream, output));
        else
            return detail::tensors_in(backward(upstream));
    };
    return detail::attach_gradient(name, result, inputs, std::move(listed), reads_output);
}

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/apply.hpp>
#include <reel/core/creation.hpp>
#include <reel/core/variable.hpp>

namespace reel::detail {

/// A gradient that was computed off the tape. Differentiating it is an error, where it would silently give zero.
REEL_ON_DEMAND Tensor differentiable_once(const Backward& b, const Tensor& gradient, const Tensor& upstream) {
    const auto refuse = [name = std::string(b.name())](const Tensor&, const Tensor&) -> std::vector<Tensor> {
        fail(name, "its gradient was not computed from `upstream` by reel's ops, so it has no gradient of its own");
    };
    std::vector<Tensor> sources{upstream};
    for (const Edge& edge : b.edges()) sources.emplace_back(gradient.array(), edge.source);
    return attach_gradient(b.name(), gradient, sources, refuse, false);
}

REEL_ON_DEMAND std::vector<Tensor> custom_gradients(const CustomBackward& backward, const Backward& b) {
    // Tracked for higher orders, so that a gradient that comes back untracked shows that it left the tape.
    const Tensor upstream = recording && !b.upstream.requires_grad() ? Tensor(Variable(b.upstream)) : b.upstream;
    std::vector<Tensor> gradients = backward(upstream, b.output());
    if (gradients.size() != b.edges().size())
        fail(b.name(), "has ", b.edges().size(), " inputs, but its gradient function returned ", gradients.size(),
             " tensors; return one for each, and Tensor() for one that has no gradient");
    for (int i = 0; i < std::ssize(gradients); ++i) {
        if (!b.edges()[i].source) continue;
        Tensor& gradient = gradients[i];
        if (!gradient.defined()) {
            gradient = zeros_after(b.upstream, b.input_shape(i));
            continue;
        }
        if (!broadcasts_to(b.input_shape(i), gradient.shape()))
            fail(b.name(), "its gradient for input ", i, " has shape ", gradient.shape(), ", but the input has ",
                 b.input_shape(i));
        if (!recording)
            gradient = gradient.detach();
        else if (!gradient.requires_grad())
            gradient = differentiable_once(b, gradient.to(b.upstream.dtype()), upstream);
    }
    return gradients;
}

REEL_BEGIN_OPS(CustomGradient)
REEL_OP(Tensor) attach_gradient(std::string_view name, const Tensor& result, const std::vector<Tensor>& inputs,
                                CustomBackward backward, bool reads_output) {
    std::vector<const Tensor*> sources;
    bool tracked = false;
    for (const Tensor& input : inputs) {
        if (!input.defined()) fail(name, "input ", sources.size(), " is undefined");
        sources.push_back(&input);
        tracked |= input.requires_grad();
    }
    if (!result.defined()) fail(name, "the result is undefined");
    if (watcher) watcher->result(std::string(name).c_str(), sources, result);
    if (!tracked || !recording || !is_floating(result.dtype())) return result.detach();

    // A branch or a loop's body learns of the tensors around it from its ops, and none may have used these.
    for (const Tensor& input : inputs)
        if (tracer && input.requires_grad() && input.node()->shape == input.shape())
            void(reshape(input, input.shape()));

    static constexpr Op unnamed{};
    Ref<Node> node = record(unnamed, sources, no_attributes, reads_output ? Reads::reads_output : 0, result.array());
    Extras& extras = node->ensure_extras();
    extras.name = name;
    extras.op.name = extras.name.c_str();
    node->op = &extras.op;
    extras.gradients = [backward = std::move(backward)](const Backward& b, std::vector<Tensor>& gradients) {
        gradients = custom_gradients(backward, b);
    };
    return Tensor(result.array(), std::move(node));
}
REEL_END_OPS(CustomGradient)

} // namespace reel::detail
#endif
