// Softmax and its gradient along any axis: a pass for each line's sums, and one, from the cache, for the result.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/softmax_lines.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(softmax_types,
    /// The views are the input (for a gradient, the forward result), the output and the upstream gradient.
    struct SoftmaxArguments {
        void* data[3];
        int64_t steps[3];
        Walk<3> across;
        LineSharing sharing;
        int logarithm;
    };
);
// clang-format on

/// If `dense`, every step along a line is 1.
inline constexpr Kernel softmax_kernel{
    "softmax",
    {walk_types, walk_source, softmax_line_types, softmax_line_source, softmax_types},
    R"cuda(
INLINE void run(const SoftmaxArguments& a) {
    const LineShare share(a.sharing, a.across.numel);
    int64_t start[3];
    locate(a.across, share.line, start);
    const auto line = [&](int k) { return static_cast<T*>(a.data[k]) + start[k]; };
    const auto step = [&](int k) { return dense ? 1 : a.steps[k]; };
    const auto batch = [&](int k, int64_t i) { return share.load(line(k), step(k), i, T(0)); };
    if constexpr (gradient) {
        T total = 0;
        for (int64_t i = share.first; i < share.length; i += share.batch()) {
            const auto g = batch(2, i), y = a.logarithm ? g : batch(0, i);
            T part = 0;
            for (int j = 0; j < at_once; ++j) part += a.logarithm ? g.at[j] : g.at[j] * y.at[j];
            total += part;
        }
        total = share.across(total, Plus());
        for (int64_t i = share.first; i < share.length; i += share.batch()) {
            const auto g = batch(2, i), y = batch(0, i);
            if (a.logarithm) share.store(line(1), step(1), i, [&](int j) { return g.at[j] - exp(y.at[j]) * total; });
            else share.store(line(1), step(1), i, [&](int j) { return y.at[j] * (g.at[j] - total); });
        }
    } else {
        const LineScale<T> scale(share, line(0), step(0));
        const T by = a.logarithm ? log(scale.total) : 1 / scale.total;
        for (int64_t i = share.first; i < share.length; i += share.batch()) {
            const auto x = batch(0, i);
            if (a.logarithm) share.store(line(1), step(1), i, [&](int j) { return x.at[j] - scale.top - by; });
            else share.store(line(1), step(1), i, [&](int j) { return exp(x.at[j] - scale.top) * by; });
        }
    }
}
)cuda",
    most_line_sharers};

/// With `upstream`, the gradient, for which `in` is the forward result.
[[gnu::noinline]] inline void softmax(const View& out, const View& in, int axis, bool logarithm,
                                      const View* upstream = nullptr) {
    const View* const views[] = {&in, &out, upstream ? upstream : &in};
    Sizes others;
    for (const int64_t other : out.memory_order())
        if (other != axis) others.push_back(other);
    SoftmaxArguments a{};
    a.across = walk_over<3>(out.shape, others, views);
    a.sharing.length = out.numel / a.across.numel;
    a.logarithm = logarithm;
    bool dense = true;
    for (int k = 0; k < 3; ++k) {
        a.data[k] = views[k]->data;
        a.steps[k] = a.sharing.length > 1 ? views[k]->strides[axis] : 1;
        dense = dense && a.steps[k] == 1;
    }
    const Grid grid = share_lines(a.sharing, a.across, a.steps[0], true, out.device);
    softmax_kernel.launch(out.device, grid, a, {{"T", out.dtype}, {"gradient", upstream != nullptr}, {"dense", dense}});
}

} // namespace reel::cuda

#endif
