// Limits on gradients, between `backward` and `step`. A parameter that has no gradient is left alone.
#pragma once

#include <reel/core/variable.hpp>

namespace reel::optim {

/// Scales all the gradients alike, so that their joint norm is at most `max_norm`, and gives the norm before. Only
/// `error_if_nonfinite` reads that on the host; without it, a norm that is not finite spoils the gradients.
Tensor clip_grad_norm(const std::vector<Variable>& parameters, double max_norm, double norm_type = 2,
                      bool error_if_nonfinite = false);
/// Clamps each element of the gradients to [-clip_value, clip_value].
void clip_grad_value(const std::vector<Variable>& parameters, double clip_value);

} // namespace reel::optim

#if REEL_DEFINITIONS
#include <reel/ops/join.hpp>
#include <reel/ops/norm.hpp>

namespace reel {
namespace detail {

/// The variable lets go of its gradient meanwhile, so that the product can take the same memory.
REEL_ON_DEMAND void scale_gradient(const Variable& variable, const Tensor& factor) {
    if (tracer) return write(variable.leaf(), Write::replace_gradient, (variable.grad() * factor).to(variable.dtype()));
    Tensor gradient(std::move(variable.leaf().gradient));
    try {
        gradient *= factor;
    } catch (...) {
        variable.leaf().gradient = gradient.array();
        throw;
    }
    variable.set_grad(gradient);
}

} // namespace detail

namespace optim {

REEL_BEGIN_OPS(Clip)
REEL_OP(Tensor) clip_grad_norm(const std::vector<Variable>& parameters, double max_norm, double norm_type,
                               bool error_if_nonfinite) {
    if (!(max_norm >= 0)) detail::fail("clip_grad_norm", "max_norm must not be negative, but it is ", max_norm);
    if (!(norm_type > 0)) detail::fail("clip_grad_norm", "norm_type must be positive, but it is ", norm_type);
    const std::vector<Variable> each = detail::distinct(parameters);
    const Device device = each.empty() ? Device() : each[0].device();
    std::vector<Tensor> norms;
    for (const Variable& parameter : each)
        if (detail::has_gradient(parameter.leaf(), false) && parameter.numel() > 0)
            norms.push_back(norm(parameter.grad(), norm_type).to(device));
    if (norms.empty()) return zeros({}, f32, device);

    Tensor total = norm(stack(norms), norm_type);
    if (error_if_nonfinite && !std::isfinite(total.item<double>()))
        detail::fail("clip_grad_norm", "the gradients' norm is ", total.item<double>(), ", so they cannot be clipped");
    const Tensor factor = clamp_max(max_norm / (total + 1e-6), 1);
    for (const Variable& parameter : each)
        if (detail::has_gradient(parameter.leaf(), false))
            detail::scale_gradient(parameter, factor.to(parameter.device()));
    return total;
}

REEL_OP(void) clip_grad_value(const std::vector<Variable>& parameters, double clip_value) {
    if (!(clip_value >= 0)) detail::fail("clip_grad_value", "clip_value must not be negative, but it is ", clip_value);
    for (const Variable& parameter : parameters)
        if (detail::has_gradient(parameter.leaf(), false))
            detail::write(parameter.leaf(), detail::Write::replace_gradient,
                          clamp(parameter.grad(), -clip_value, clip_value));
}
REEL_END_OPS(Clip)

} // namespace optim
} // namespace reel
#endif
