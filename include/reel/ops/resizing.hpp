// The ops behind pooling and interpolation. They see only images of four axes.
#pragma once

#include <reel/ops/channel_order.hpp>

#if REEL_DEFINITIONS
#include <reel/cpu/resample.hpp>
#include <reel/cuda/resizing.hpp>

namespace reel::detail {

inline Attributes attributes_of(const Resizing& plan) {
    static_assert(sizeof plan <= max_rank * sizeof(int64_t));
    Attributes attributes;
    attributes.ints.resize(max_rank);
    std::memcpy(&attributes.ints[0], &plan, sizeof plan);
    return attributes;
}

inline Resizing resizing_of(const Attributes& attributes) {
    Resizing plan;
    std::memcpy(static_cast<void*>(&plan), attributes.ints.begin(), sizeof plan);
    return plan;
}

inline View resized_layout(const Call& call) {
    const Resizing plan = resizing_of(call.attributes);
    Sizes shape = call[0].shape;
    shape[2] = plan.transposed ? plan.rows.inputs : plan.rows.outputs;
    shape[3] = plan.transposed ? plan.columns.inputs : plan.columns.outputs;
    return channel_layout(shape, call[0].dtype, plan.channels_last);
}

/// Applies `op` to the upstream, in the direction opposite to that of `b`.
REEL_ON_DEMAND Tensor resize_back(const Op& op, const Backward& b, const Tensor* positions = nullptr) {
    Resizing plan = resizing_of(b.attributes);
    plan.transposed = !plan.transposed;
    if (b.upstream.numel() == 0) return expand(sum_floating(b.upstream, 15, 15), b.input_shape(0));
    const Tensor upstream = in_channel_order(b.upstream, plan.channels_last);
    const Tensor* const inputs[] = {&upstream, positions};
    return apply(op, LeanSpan(inputs, positions ? 2 : 1), attributes_of(plan), Overwrite::nothing);
}

REEL_ON_DEMAND Tensor resample_gradient(const Backward& b, int);

/// A linear map, whose gradient is the same op transposed.
REEL_ON_DEMAND inline constinit const Op resample_op{
    .name = "resample",
    .rule = resized_layout,
    .cpu = [](const Call& call, const View& out) { cpu::resample(out, call[0], resizing_of(call.attributes)); },
    .cuda = REEL_IF_CUDA([](const Call& call, const View& out) {
        cuda::resize(cuda::weighted_sums, out, call[0], nullptr, resizing_of(call.attributes));
    }),
    .gradient = resample_gradient<>};

template <class OnDemand>
Tensor resample_gradient(const Backward& b, int) {
    return resize_back(resample_op<OnDemand>, b);
}

/// Checks a call on the last `axes` axes, one or two, of an input with channels and perhaps a batch.
class ResizingCall {
public:
    [[gnu::noinline]] ResizingCall(const char* name, const Tensor& x, int axes) : op(name), x_(x), axes_(axes) {
        require_floating(op, x.layout());
        if (x.rank() != axes + 1 && x.rank() != axes + 2)
            fail(op, "the input must be [batch, channels, ", axes == 1 ? "length" : "height, width",
                 "], with or without the batch, but is ", x.shape());
        for (int at = x.rank() - axes - 1; at < x.rank(); ++at)
            if (x.shape()[at] == 0) fail(op, "only the batch may be empty, but the input is ", x.shape());
        if (x.shape().product(x.rank() - axes, x.rank()) > INT32_MAX)
            fail(op, "a channel may have 2^31 - 1 elements at most, but the input is ", x.shape());
        for (int i = 0; i < axes; ++i) axis(i).inputs = static_cast<int>(x.shape()[i - axes]);
    }

    int axes() const { return axes_; }
    AxisResizing& axis(int i) { return i + 1 == axes_ ? plan_.columns : plan_.rows; }

    /// Of an option that gives one number for all axes, or one for each.
    [[gnu::noinline]] int option(const char* name, const Shape& values, int i, int least) const {
        if (values.rank() != 1 && values.rank() != axes_)
            fail(op, name, " must be one number", axes_ > 1 ? " or two" : "", ", not ", values);
        const int64_t value = values[values.rank() == 1 ? 0 : i];
        if (value < least || value > INT32_MAX) fail(op, name, " must be from ", least, " to 2^31 - 1, not ", values);
        return static_cast<int>(value);
    }

    /// `resize(images, attributes)` applies an op.
    template <class Resize>
    Tensor run(const Resize& resize) {
        plan_.rows.kind = plan_.columns.kind;
        if (int64_t{plan_.rows.outputs} * plan_.columns.outputs > INT32_MAX)
            fail(op, "a channel may have 2^31 - 1 elements at most, but the result's would be ", plan_.rows.outputs,
                 " x ", plan_.columns.outputs);
        if (x_.rank() == 4) {
            plan_.channels_last = has_channels_last(x_.layout());
            return resize(in_channel_order(x_, plan_.channels_last), attributes_of(plan_));
        }
        Shape shape = x_.rank() == axes_ + 1 ? x_.shape().inserted(0, 1) : x_.shape();
        const Tensor images = reshape(x_, axes_ == 1 ? shape.inserted(2, 1) : shape);
        plan_.channels_last = has_channels_last(images.layout());
        shape = x_.shape();
        for (int i = 0; i < axes_; ++i) shape[i - axes_] = axis(i).outputs;
        return reshape(resize(in_channel_order(images, plan_.channels_last), attributes_of(plan_)), shape);
    }

    REEL_ON_DEMAND Tensor resample() {
        return run([](const Tensor& images, const Attributes& plan) { return apply(resample_op<>, {&images}, plan); });
    }

    const char* const op;

private:
    const Tensor& x_;
    int axes_;
    Resizing plan_;
};

} // namespace reel::detail
#endif
