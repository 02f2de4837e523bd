// Attention without its matrix of scores. The gradients of the queries and those of the keys and values each take a
// kernel of their own, which computes the scores again: nothing is added atomically, so every run gives the same bits.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/attention_tiles.hpp>
#include <reel/cuda/memory.hpp>

namespace reel::cuda {

inline constexpr Kernel attention_kernel{
    "attention", {threefry_source, attention_types, attention_tiles_source}, R"cuda(
INLINE void run(const AttentionArguments& a) {
    using Block = Tiles<T, tile, width, rows>;
    const Block block(a);
    T *const queries = block.shared(0), *const keys = block.shared(1), *const values = block.shared(2), *const weights = block.shared(3);
    const int64_t first = block.first_query(), end = block.keys_seen_from(first);
    const uint64_t stream = drops ? random_bits(a.random_key, block.matrix) : 0;
    block.stage(queries, a.query, first);
    block.stage(keys, a.key, 0);

    Block::Sums sums = {};
    T shifts[rows], totals[rows] = {};
    // A query that has seen no key is shifted by the lowest number, which leaves its weights zero and not NaN.
    UNROLL for (int r = 0; r < rows; ++r) shifts[r] = T(sizeof(T) == 4 ? -0x1.fffffep127 : -0x1.fffffffffffffp1023);
    for (int64_t key = 0; key < end; key += tile) {
        barrier();
        block.stage(values, a.value, key);
        Block::Scores scores;
        block.dots(scores, queries, keys);
        block.finish<false>(scores, first, key);
        UNROLL for (int r = 0; r < rows; ++r) {
            // The maximum loses a NaN, but the total keeps it.
            T shift = shifts[r];
            UNROLL for (int c = 0; c < Block::cols; ++c) shift = fmax(shift, scores[r][c]);
            shift = across_warp(shift, [](T x, T y) { return fmax(x, y); }, 16);
            const T fading = exp(shifts[r] - shift);
            shifts[r] = shift;
            totals[r] *= fading;
            UNROLL for (int f = 0; f < Block::features; ++f) sums[r][f] *= fading;
            UNROLL for (int c = 0; c < Block::cols; ++c) {
                totals[r] += scores[r][c] = exp(scores[r][c] - shift);
                if (drops) scores[r][c] *= block.dropout_factor(stream, first + block.row(r), key + block.col(c));
            }
        }
        block.share(weights, scores);
        barrier();
        if (key + tile < end) block.stage(keys, a.key, key + tile);
        block.mix(sums, weights, values);
    }

    UNROLL for (int r = 0; r < rows; ++r) {
        const T total = across_warp(totals[r], Plus(), 16), inverse = total == 0 ? T(0) : 1 / total;
        UNROLL for (int f = 0; f < Block::features; ++f) sums[r][f] *= inverse;
        const int64_t query = first + block.row(r);
        if (a.statistics && block.lane < 2 && query < a.query.rows) block.statistics(block.lane)[query] = block.lane ? inverse : shifts[r];
    }
    block.write(a.result, first, sums);
}
)cuda"};

/// With `turned`, a block owns keys and values and streams queries and upstreams; without, the reverse. That one runs
/// first, and leaves the means.
inline constexpr Kernel attention_gradient_kernel{
    "attention_gradient", {threefry_source, attention_types, attention_tiles_source}, R"cuda(
INLINE void run(const AttentionArguments& a) {
    using Block = Tiles<T, tile, width, rows>;
    const Block block(a);
    // The left terms multiply to the scores, and the right ones to the weights' gradients.
    T *const own_left = block.shared(0), *const own_right = block.shared(1), *const left = block.shared(2),
      *const right = block.shared(3), *const weights = block.shared(4);
    const Heads &left_source = turned ? a.query : a.key, &right_source = turned ? a.upstream : a.value;
    const int64_t first = turned ? int64_t(blockIdx.x / uint32_t(a.matrices)) * tile : block.first_query();
    const int64_t begin = turned && a.causal ? first : 0, end = turned ? a.query.rows : block.keys_seen_from(first);
    const uint64_t stream = drops ? random_bits(a.random_key, block.matrix) : 0;
    if (begin < end) {
        block.stage(own_left, turned ? a.key : a.query, first);
        block.stage(own_right, turned ? a.value : a.upstream, first);
        block.stage(right, right_source, begin);
    }

    constexpr int query_count = turned ? Block::cols : rows;
    T shifts[query_count], inverses[query_count], means[query_count];
    T* const all_means = static_cast<T*>(a.means) + block.matrix * a.query.rows;
    const auto load_statistics = [&](int i, int64_t query) {
        shifts[i] = query < a.query.rows ? block.statistics(0)[query] : T(0);
        inverses[i] = query < a.query.rows ? block.statistics(1)[query] : T(0);
        means[i] = turned && query < a.query.rows ? all_means[query] : T(0);
    };
    UNROLL for (int r = 0; r < (turned ? 0 : rows); ++r) {
        const int64_t query = first + block.row(r);
        load_statistics(r, query);
        UNROLL for (int j = 0; j < width; j += 16)
            if (query < a.query.rows && j + block.lane < a.result.cols)
                means[r] += *block.at(a.result, query, j + block.lane) * *block.at(a.upstream, query, j + block.lane);
        means[r] = across_warp(means[r], Plus(), 16);
        if (block.lane == 0 && query < a.query.rows) all_means[query] = means[r];
    }

    Block::Sums sums = {}, value_sums = {};
    const T scale = T(a.scale);
    for (int64_t other = begin; other < end; other += tile) {
        const int64_t first_query = turned ? other : first, first_key = turned ? first : other;
        barrier();
        block.stage(left, left_source, other);
        UNROLL for (int c = 0; c < (turned ? Block::cols : 0); ++c) load_statistics(c, other + block.col(c));
        Block::Scores scores, slopes;
        block.dots(slopes, own_right, right);
        barrier();
        if (!turned && other + tile < end) block.stage(right, right_source, other + tile);
        block.dots(scores, own_left, left);
        block.finish<turned>(scores, first_query, first_key);
        block.each_score<turned>([&](int r, int c, int query, int key) {
            const int i = turned ? c : r;
            const T weight = exp(scores[r][c] - shifts[i]) * inverses[i],
                    factor = drops ? block.dropout_factor(stream, first_query + query, first_key + key) : T(1);
            scores[r][c] = weight * factor;
            slopes[r][c] = weight * scale * (slopes[r][c] * factor - means[i]);
        });
        if (turned) {
            block.share(weights, scores);
            block.mix(value_sums, weights, right);
            barrier();
            if (other + tile < end) block.stage(right, right_source, other + tile);
        }
        block.share(weights, slopes);
        block.mix(sums, weights, left);
    }
    block.write(turned ? a.key_gradient : a.query_gradient, first, sums);
    if (turned) block.write(a.value_gradient, first, value_sums);
}
)cuda"};

inline constexpr Kernel attention_dropout_kernel{
    "attention_dropout", {threefry_source, attention_types, attention_tiles_source}, R"cuda(
INLINE void run(const AttentionArguments& a) {
    const int64_t keys = a.result.cols, scores = a.result.rows * keys;
    for (int64_t i = thread_number(); i < a.matrices * scores; i += thread_count())
        static_cast<T*>(a.result.data)[i] =
            is_dropped(random_bits(a.random_key, i / scores), a.drop_below, i % scores / keys, i % keys) ? T(0) : T(a.kept_factor);
}
)cuda"};

inline AttentionArguments attention_arguments(const View& result, const detail::AttentionSettings& settings) {
    AttentionArguments arguments{};
    arguments.result = heads_of(result);
    arguments.heads = result.shape[1];
    arguments.matrices = result.shape.product(0, 2);
    arguments.scale = settings.scale;
    arguments.kept_factor = settings.kept_factor();
    arguments.random_key = settings.random_key;
    arguments.drop_below = settings.drop_below();
    arguments.causal = settings.causal;
    return arguments;
}

inline AttentionArguments attention_arguments(const detail::Attention& a) {
    AttentionArguments arguments = attention_arguments(a.result, a);
    arguments.query = heads_of(a.query);
    arguments.key = heads_of(a.key);
    arguments.value = heads_of(a.value);
    if (a.mask) arguments.mask = heads_of(*a.mask);
    arguments.additive = a.mask && a.mask->dtype != boolean;
    arguments.statistics = a.statistics;
    return arguments;
}

inline void launch_attention(const Kernel& kernel, const detail::Attention& a, const AttentionArguments& arguments,
                             bool gradient, bool turned) {
    const AttentionTiling tiling(std::max(a.key.shape[3], a.value.shape[3]), a.key, gradient ? 4 : 3);
    const int64_t blocks = a.matrices() * ceil_div(turned ? a.keys() : a.queries(), tiling.tile);
    kernel.launch(a.query.device, {blocks, 16 * tiling.tile / tiling.rows, tiling.shared_bytes}, arguments,
                  {{"T", a.query.dtype},
                   {"tile", tiling.tile},
                   {"width", tiling.width},
                   {"rows", tiling.rows},
                   {"drops", a.dropout > 0},
                   {"turned", turned}});
}

/// Whether the GPU of `like` has room for heads of so many features of its dtype.
inline bool attends_in_tiles(int64_t features, const View& like) { return AttentionTiling(features, like, 4).fits(); }

REEL_ON_DEMAND void attend(const detail::Attention& a) {
    launch_attention(attention_kernel, a, attention_arguments(a), false, false);
}

REEL_ON_DEMAND void attention_gradients(const detail::Attention& a, const detail::AttentionGradients& g) {
    const Scratch means(a.query.device, a.matrices() * a.queries() * size_of(a.query.dtype));
    AttentionArguments arguments = attention_arguments(a);
    arguments.upstream = heads_of(g.upstream);
    arguments.query_gradient = heads_of(g.query);
    arguments.key_gradient = heads_of(g.key);
    arguments.value_gradient = heads_of(g.value);
    arguments.means = means.data();
    for (const bool turned : {false, true}) launch_attention(attention_gradient_kernel, a, arguments, true, turned);
}

/// Dropout's factors as the kernels draw them, for contiguous [batch, heads, queries, keys].
REEL_ON_DEMAND void attention_dropout(const View& out, const detail::AttentionSettings& settings) {
    attention_dropout_kernel.launch(out.device, grid_over(out.numel), attention_arguments(out, settings),
                                    {{"T", out.dtype}});
}

} // namespace reel::cuda

#endif
