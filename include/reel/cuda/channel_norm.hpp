// Batch norm and group norm: how the work is cut into blocks, and the launches.
#pragma once
#ifdef REEL_CUDA

#include <reel/base/channel_norm.hpp>
#include <reel/cuda/channel_norm_kernel.hpp>

namespace reel::cuda {

using detail::ChannelNorm;

/// Fills in the geometry, for as many blocks as fill the GPU. Returns the channels of a tile.
inline int64_t plan_channel_norm(ChannelNormArguments& a, const ChannelNorm& plan, int64_t pack, bool sums,
                                 int64_t multiprocessors) {
    const bool along_runs = plan.run > 1;
    const int64_t lanes = along_runs ? 1 : pack, packs = along_runs ? plan.run / pack : 1, full = 4 * multiprocessors;
    a.slices = plan.slices, a.rows = plan.rows, a.channels = plan.channels, a.run = plan.run, a.groups = plan.groups;
    a.items = plan.rows * packs;
    a.width = divisor(plan.width());
    a.packs_in_run = divisor(packs);
    a.eps = plan.eps;
    a.fixed = plan.fixed;
    // Each block reads the sums of all chunks of its groups, which must stay a small part of what it reads.
    const auto balanced = static_cast<int64_t>(std::sqrt(plan.rows * plan.run / plan.width()) / 4);
    const int64_t most_chunks = sums ? std::max<int64_t>(balanced, 1) : INT32_MAX;
    int64_t columns = sharing_threads / power_of_two(ceil_div(a.items, 4), sharing_threads);
    if (!along_runs) {
        // Neighbouring threads read a line of memory, or a sector of it if there would be too few blocks.
        int64_t neighbours = power_of_two(plan.channels, 32) / lanes;
        const int64_t pieces = plan.slices * std::min(most_chunks, ceil_div(a.items, 128));
        while (neighbours * lanes > 8 && ceil_div(plan.channels, neighbours * lanes) * pieces < full / 2)
            neighbours /= 2;
        columns = std::max(columns, neighbours);
    }
    a.sharers = static_cast<int>(sharing_threads / columns);
    a.tiles = static_cast<int>(ceil_div(plan.channels, columns * lanes));
    // A second launch costs more than a few rounds of loads.
    const int64_t rounds = ceil_div(a.items, 4 * a.sharers), blocks = plan.slices * a.tiles;
    const int64_t chunks =
        sums && (rounds <= 4 || blocks >= full / 2) ? 1 : std::min({ceil_div(2 * full, blocks), most_chunks, rounds});
    a.chunk = ceil_div(rounds, chunks) * 4 * a.sharers;
    a.chunks = static_cast<int>(ceil_div(a.items, a.chunk));
    return columns * lanes;
}

/// `a` has the tensors.
inline void launch_channel_norm(ChannelNormArguments a, const View& out, const ChannelNorm& plan) {
    const bool along_runs = plan.run > 1, has_parameters = a.of_weight || a.of_bias,
               sums = !plan.fixed || has_parameters;
    const int64_t pack = pack_for(out.dtype, along_runs ? plan.run : plan.channels, {a.out, a.x, a.upstream});
    const int64_t tile = plan_channel_norm(a, plan, pack, sums, context(out.device).multiprocessors);
    const int64_t pieces = plan.slices * a.chunks;
    const Scratch partial(out.device, sums ? pieces * plan.channels * 2 * size_of(f64) : 0);
    a.partial = reinterpret_cast<double*>(partial.data());
    const auto launch = [&](ChannelNormArguments arguments, int stages, int64_t blocks) {
        arguments.stages = stages;
        channel_norm_kernel.launch(
            out.device, {blocks, sharing_threads}, arguments,
            {{"T", out.dtype}, {"pack", pack}, {"along_runs", along_runs}, {"gradient", a.upstream != nullptr}});
    };
    // The sums of a channel that is a whole group are the gradients of its parameters.
    const bool sums_parameters = has_parameters && (plan.slices > 1 || plan.width() > 1);
    ChannelNormArguments early = a;
    if (sums_parameters) early.of_weight = early.of_bias = nullptr;
    const bool together = sums && a.chunks == 1 && (a.tiles == 1 || tile % plan.width() == 0);
    if (sums && !together) launch(early, norm_sums, pieces * a.tiles);
    launch(early, together ? norm_sums | norm_result : norm_result, pieces * a.tiles);
    if (sums_parameters) launch(a, norm_parameters, a.tiles);
}

inline ChannelNormArguments norm_tensors(const View& out, const View& x, const View& weight, const View& means,
                                         const View& variances) {
    ChannelNormArguments a{};
    a.out = out.data, a.x = x.data, a.weight = data_or_null(weight), a.means = means.data, a.variances = variances.data;
    return a;
}

/// As those of cpu/.
inline void channel_norm(const View& out, const View& x, const View& weight, const View& bias, const View& means,
                         const View& variances, const ChannelNorm& plan, const detail::RunningUpdate* update) {
    ChannelNormArguments a = norm_tensors(out, x, weight, means, variances);
    a.bias = data_or_null(bias);
    if (update) {
        a.running[0] = update->mean.data, a.new_running[0] = update->new_mean.data;
        a.running[1] = update->variance.data, a.new_running[1] = update->new_variance.data;
        a.batches = static_cast<int64_t*>(data_or_null(update->batches));
        a.new_batches = update->new_batches.as<int64_t>();
        a.momentum = update->momentum;
    }
    launch_channel_norm(a, out, plan);
}

inline void channel_norm_gradient(const View& out, const View& upstream, const View& x, const View& weight,
                                  const View& means, const View& variances, const View& of_weight, const View& of_bias,
                                  const ChannelNorm& plan) {
    ChannelNormArguments a = norm_tensors(out, x, weight, means, variances);
    a.upstream = upstream.data, a.of_weight = data_or_null(of_weight), a.of_bias = data_or_null(of_bias);
    launch_channel_norm(a, out, plan);
}

} // namespace reel::cuda

#endif
