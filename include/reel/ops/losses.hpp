#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

enum class Reduction : std::uint8_t { mean, sum, none };

struct LossOptions {
    Reduction reduction = Reduction::mean;
};

/// The squared difference. The shapes must be equal: broadcasting here is nearly always a mistake.
[[nodiscard]] Tensor mse_loss(const Tensor& input, const Tensor& target, LossOptions options = {});

struct CrossEntropyOptions {
    /// A label that adds nothing and is not counted in the mean. If all are ignored, the loss is 0.
    int64_t ignore_index = -100;
    Reduction reduction = Reduction::mean;
};

/// For logits [classes], [batch, classes] or [batch, classes, ...], and integer labels of that shape less the classes.
[[nodiscard]] Tensor cross_entropy(const Tensor& logits, const Tensor& labels, CrossEntropyOptions options = {});

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/cross_entropy.hpp>
#include <reel/ops/softmax.hpp>

namespace reel {
namespace detail {

struct SquaredError : Elementwise<2, Typing::floating> {
    struct Gradient : Elementwise<3, Typing::floating> {
        static constexpr const char* name = "mse_loss";
        static auto value(const auto& upstream, const auto& a, const auto& b) { return 2 * (a - b) * upstream; }
    };
    static constexpr const char* name = "mse_loss";
    static auto value(auto a, auto b) { return (a - b) * (a - b); }
    static constexpr std::uint8_t reads[3] = {reads_first | reads_second, reads_first | reads_second};
    static Tensor gradient(const Backward& b, int input) {
        return fused<Gradient>(b.upstream, b.input(input), b.input(1 - input));
    }
};

/// The attributes are the ignored label, and whether rows are weighted to sum to their mean.
inline cpu::Labels labels_of(const Call& call) {
    return {call[1], call[0].shape.back(), call.attributes.ints[0], call.attributes.ints[1] != 0};
}

inline constexpr Op cross_entropy_gradient_op{
    .name = "cross_entropy", .rule = floating_like_first, .cpu = [](const Call& call, const View& out) {
        cpu::cross_entropy_gradient(out, call[0], labels_of(call), call[2]);
    }};

/// The labels one-hot, times their weights. Of the logits it takes only the shape and dtype.
inline constexpr Op weighted_one_hot_op{
    .name = "cross_entropy", .rule = floating_like_first, .cpu = [](const Call& call, const View& out) {
        cpu::weighted_one_hot(out, labels_of(call));
    }};

/// The same as cross_entropy_gradient_op, in ops that can be differentiated.
inline Tensor composed_cross_entropy_gradient(const Tensor& logits, const Tensor& labels, const Backward& b) {
    const Tensor like = logits.detach(), target = apply(weighted_one_hot_op, {&like, &labels}, b.attributes);
    const Tensor upstream = reshape(b.upstream, labels.shape().inserted(labels.rank(), 1));
    return (softmax_of_rows<false>(logits) * sum(target, -1, true) - target) * upstream;
}

/// The classes are on the last axis; the result has the labels' shape.
inline constexpr Op cross_entropy_op{
    .name = "cross_entropy",
    .rule = [](const Call& call) { return View(call[1].shape, call[0].dtype); },
    .cpu = [](const Call& call, const View& out) { cpu::cross_entropy(out, call[0], labels_of(call)); },
    .gradient =
        [](const Backward& b, int) {
            const Tensor logits = b.input(0), labels = b.input(1);
            if (recording) return composed_cross_entropy_gradient(logits, labels, b);
            return apply(cross_entropy_gradient_op, {&logits, &labels, &b.upstream}, b.attributes);
        },
    .reads = {reads_first | reads_second}};

} // namespace detail

REEL_DEFINE Tensor mse_loss(const Tensor& input, const Tensor& target, LossOptions options) {
    if (input.shape() != target.shape())
        detail::fail("mse_loss", "the input has shape ", input.shape(), " but the target has ", target.shape(),
                     "; reshape one to match");
    Tensor errors = detail::elementwise<detail::SquaredError>(&input, &target);
    if (options.reduction == Reduction::none) return errors;
    return options.reduction == Reduction::sum ? sum(errors) : mean(errors);
}

REEL_DEFINE Tensor cross_entropy(const Tensor& logits, const Tensor& labels, CrossEntropyOptions options) {
    detail::require_floating("cross_entropy", logits.layout());
    if (is_floating(labels.dtype()) && labels.shape() == logits.shape())
        detail::fail("cross_entropy",
                     "takes class numbers, not probabilities; for those write -mean(sum(p * log_softmax(x, 1), 1))");
    if (labels.dtype() == boolean || is_floating(labels.dtype()))
        detail::fail("cross_entropy", "labels must be integers, not ", labels.dtype(), "; convert with .to(i64)");
    const int class_axis = logits.rank() > 1 ? 1 : 0;
    if (logits.rank() == 0 || labels.shape() != logits.shape().erased(class_axis))
        detail::fail("cross_entropy", "logits ", logits.shape(), " do not fit labels ", labels.shape(),
                     "; they must be [batch, classes, ...] and [batch, ...]");
    Tensor rows = logits;
    for (int axis = class_axis; axis + 1 < logits.rank(); ++axis) rows = transpose(rows, axis, axis + 1);
    const detail::Attributes attributes{.ints = {options.ignore_index, options.reduction == Reduction::mean ? 1 : 0}};
    Tensor losses = detail::apply(detail::cross_entropy_op, {&rows, &labels}, attributes);
    return options.reduction == Reduction::none ? losses : sum(losses);
}

} // namespace reel
#endif
