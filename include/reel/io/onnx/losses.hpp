// The rules of losses.
#pragma once

#include <reel/io/onnx/elementwise.hpp>

namespace reel::detail::onnx {

/// Serves both the op that gives each element's loss and the one that gives their sum.
template <Value (*each)(const Step&)>
Value elementwise_loss(const Step& s) {
    return reduce("ReduceSum", each(s), s.out.rank() == 0 ? axes_in((1 << s.layout(0).rank()) - 1) : Axes(), false);
}

inline Value absolute_error(const Step& s) { return abs(widened(plain("Sub", s).to(s.out.dtype))); }
inline Value squared_error(const Step& s) { return square(plain("Sub", s)); }

inline Value huber_loss(const Step& s) {
    const Value error = absolute_error(s), bend = in(s, 2);
    return where(error < bend, 0.5 * error * error, (error - 0.5 * bend) * bend);
}

inline Value smooth_l1_loss(const Step& s) { return huber_loss(s) / in(s, 2); }

inline Value binary_cross_entropy(const Step& s) {
    const auto [p, t] = both(s);
    return (t - 1) * maximum(log1p(-p), -100) - t * maximum(log(p), -100);
}

inline Value logistic_loss(const Step& s) {
    const auto [x, t] = both(s);
    const Value weight = (1 - t) + in(s, 2) * t;
    return ((1 - t) * x - weight * minimum(x, 0)) - weight * log_sigmoid(abs(x));
}

inline Value divergence(const Step& s) {
    const auto [x, t] = both(s);
    return xlogy(t, t) - t * x;
}

inline Value divergence_of_logarithms(const Step& s) {
    const auto [x, t] = both(s);
    return exp(t) * (t - x);
}

/// From log-probabilities with the classes along `axis`, which goes away, and labels of the shape that is left. The
/// attributes are those of `target_attributes`.
inline Value labelled_loss(const Step& s, Value scores, int64_t axis, Value given) {
    const Value all = given.to(i64), kept = !equals(all, all.integer(s.ints[0])), labels = where(kept, all, 0);
    const Value picked = node("GatherElements", {scores, unsqueeze(labels, axis)}, {{"axis", axis}});
    Value losses = -node("Squeeze", {picked, picked.list(axis)}), weights = kept.to(scores.dtype);
    if (s.ints[3]) {
        weights = where(kept, gather(s[2], 0, labels), 0);
        losses = losses * weights;
    }
    if (const double smoothing = s.reals[0]; smoothing > 0) {
        const Value spread = reduce("ReduceSum", scores * s[2], axis, false);
        losses = losses * (1 - smoothing) - spread * (smoothing / static_cast<double>(s.ints[2]));
    }
    if (s.ints[1]) losses = losses / node("ReduceSum", {weights}, {{"keepdims", 0}});
    return where(kept, losses, 0);
}

inline Value cross_entropy(const Step& s) {
    if (s.layout(0).numel == 0) return expand(s[0].number(0), s.out.shape);
    const Value scores = node("LogSoftmax", {s[0]});
    if (is_floating(s[1].dtype)) return -reduce("ReduceSum", scores * s[1], -1, false);
    return labelled_loss(s, scores, -1, s[1]);
}

inline Value nll_loss(const Step& s) {
    if (s.layout(0).numel == 0) return expand(s[0].number(0), s.out.shape);
    return labelled_loss(s, s[0], 1, reshape(s[1], s.out.shape));
}

/// On a GPU, both have their classes last and do their own sum.
template <bool logits>
Value gpu_class_loss(const Step& s) {
    const Value losses = logits ? cross_entropy(s) : labelled_loss(s, s[0], -1, s[1]);
    return s.ints[4] ? node("ReduceSum", {losses}, {{"keepdims", 0}}) : losses;
}

inline constexpr Rule loss_rules[] = {
    {"l1_loss l1_loss.sum smooth_l1_loss.sharp smooth_l1_loss.sharp.sum", elementwise_loss<absolute_error>},
    {"mse_loss mse_loss.sum", elementwise_loss<squared_error>},
    {"huber_loss huber_loss.sum", elementwise_loss<huber_loss>},
    {"smooth_l1_loss smooth_l1_loss.sum", elementwise_loss<smooth_l1_loss>},
    {"binary_cross_entropy binary_cross_entropy.sum", elementwise_loss<binary_cross_entropy>},
    {"binary_cross_entropy_with_logits binary_cross_entropy_with_logits.sum", elementwise_loss<logistic_loss>},
    {"kl_div kl_div.sum", elementwise_loss<divergence>},
    {"kl_div.log_target kl_div.log_target.sum", elementwise_loss<divergence_of_logarithms>},
    {"cross_entropy", cross_entropy},
    {"nll_loss", nll_loss},
    {"cross_entropy.gpu", gpu_class_loss<true>},
    {"nll_loss.gpu", gpu_class_loss<false>},
};

} // namespace reel::detail::onnx
