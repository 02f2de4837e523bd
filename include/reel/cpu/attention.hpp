// Attention without its matrix of scores: each block of queries goes through the keys with a running softmax, and the
// gradient computes the scores again. The bits do not depend on the number of threads.
#pragma once

#include <reel/cpu/attention_block.hpp>
#include <reel/cpu/dot_gemm.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
void attend_block(const Attention& a, int64_t matrix, int64_t index, T* memory, Fetching<T>& fetching) {
    using V = Lanes<T>;
    constexpr int64_t size = attention_block;
    const QueryBlock<T> block(a, matrix, index, memory, fetching);
    T* const sums = memory + block.memory_for(a);
    const int64_t features = block.value.cols;
    const bool drops = a.dropout > 0;
    const auto scale_sums = [&](int64_t i, V factor) {
        for (T* at = sums + i; at < sums + features * size; at += size) (V::load(at) * factor).store(at);
    };
    // A query that has seen no key is shifted by the lowest number, which leaves its weights zero and not NaN.
    T shifts[size], totals[size] = {};
    std::fill_n(shifts, size, std::numeric_limits<T>::lowest());

    for (auto keys = block.keys_from(0); keys.size() > 0; keys = block.keys_from(keys.end)) {
        block.score(keys);
        const int64_t end = keys.size() * size;
        for (int64_t i = keys.lanes.begin; i < block.width; i += V::size) {
            T* const scores = block.scores + i;
            // The maximum may lose a NaN, but the total keeps it.
            V shift = V::load(shifts + i), other = shift, total = 0;
            for (int64_t at = 0; at < end; at += size)
                shift = std::exchange(other, at_least(shift, V::load(scores + at)));
            shift = at_least(shift, other);
            for (int64_t at = 0; at < end; at += size) {
                const V weight = exp_of_negative(V::load(scores + at) - shift);
                total = total + weight;
                (drops ? weight * V::load(block.factors + i + at) : weight).store(scores + at);
            }
            const V fading = exp_of_negative(V::load(shifts + i) - shift);
            if (keys.begin > 0 && (fading != 1).any()) scale_sums(i, fading);
            fma(V::load(totals + i), fading, total).store(totals + i);
            shift.store(shifts + i);
        }
        block.multiply(block.turned(sums, features, keys.lanes), keys.begin > 0 ? Into::add : Into::replace,
                       rows_of(block.value, keys).transposed(), block.turned(block.scores, keys.size(), keys.lanes));
    }

    for (int64_t i = 0; i < block.width; i += V::size) {
        const V total = V::load(totals + i), inverse = where(total == 0, 0, 1 / total);
        scale_sums(i, inverse);
        if (!a.statistics) continue;
        V::load(shifts + i).store(block.statistics(0) + i, block.queries.size() - i);
        inverse.store(block.statistics(1) + i, block.queries.size() - i);
    }
    block.turn_back(a.result, sums);
}

/// A step of generation, whose one query would leave all other lanes of a block idle.
template <class T>
bool is_lone_query(const Attention& a) {
    return a.queries() == 1 && !a.causal && a.dropout == 0 && !a.statistics && a.key.strides[3] == 1 &&
           a.value.strides[3] == 1 && (masks_are_free || a.value.shape[3] % Lanes<T>::size == 0);
}

/// With vectors along the features, and then along the keys. `memory` has room for a row of each, in whole vectors.
template <class T>
void attend_lone_query(const Attention& a, int64_t matrix, T* memory) {
    using V = Lanes<T>;
    const Matrix<T> query = head_matrix<T>(a.query, matrix), key = head_matrix<T>(a.key, matrix),
                    result = head_matrix<T>(a.result, matrix), scores{memory, 1, key.rows, 0, 1};
    const int64_t width = round_up(key.rows, V::size);
    T* const scaled = memory + width;
    for (int64_t i = 0; i < query.cols; ++i) scaled[i] = *query.at(0, i) * static_cast<T>(a.scale);
    std::fill_n(memory, key.rows, T{0});
    std::fill(memory + key.rows, scaled, -infinity<T>);
    if (a.mask && a.mask->dtype == boolean)
        make_additive(memory, head_matrix<std::uint8_t>(*a.mask, matrix), 0);
    else if (a.mask)
        copy_matrix(scores, head_matrix<T>(*a.mask, matrix));
    multiply_column(scores.transposed(), key, scaled, scores.transposed());

    V shift = std::numeric_limits<T>::lowest(), total = 0;
    for (int64_t i = 0; i < width; i += V::size) shift = at_least(shift, V::load(memory + i));
    shift = across<Max>(shift);
    for (int64_t i = 0; i < width; i += V::size) {
        const V weight = exp_of_negative(V::load(memory + i) - shift);
        total = total + weight;
        weight.store(memory + i);
    }
    total = across<Sum>(total);
    multiply_in_cache(result, Into::replace, scores, head_matrix<T>(a.value, matrix));
    for (int64_t i = 0; i < result.cols; i += V::size)
        (V::load(result.data + i, result.cols - i) / where(total == 0, 1, total))
            .store(result.data + i, result.cols - i);
}

/// Calls `f(task, memory)` for each task, with `memory_size` elements that are its thread's own.
template <class T>
void run_attention_tasks(int64_t tasks, int threads, int64_t memory_size, FunctionRef<int64_t, T*> f) {
    threads = static_cast<int>(std::min<int64_t>(threads, tasks));
    run_parts(threads, [&](int part) {
        // No other core has the workspace in its cache.
        const Scratch<T> large(memory_size * int64_t{sizeof(T)} > detail::workspace_bytes ? memory_size : 0);
        T* const memory = large.data() ? large.data() : reinterpret_cast<T*>(detail::thread_workspace());
        const FlushDenormals flush; // sharp weights are full of them
        const Range own = share(tasks, part, threads);
        for (int64_t task = own.begin; task < own.end; ++task) f(task, memory);
    });
}

REEL_ON_DEMAND void attend(const Attention& a) {
    const int64_t blocks = ceil_div(a.queries(), attention_block);
    detail::with_floating_type(a.query.dtype, [&]<class T>(T) {
        if (is_lone_query<T>(a))
            return run_attention_tasks<T>(a.matrices(), attention_threads(a),
                                          round_up(a.keys(), 16) + round_up(a.key.shape[3], 16),
                                          [&](int64_t matrix, T* memory) { attend_lone_query(a, matrix, memory); });
        const int64_t memory_size = QueryBlock<T>::memory_for(a) + a.value.shape[3] * attention_block;
        run_attention_tasks<T>(a.matrices() * blocks, attention_threads(a), memory_size, [&](int64_t task, T* memory) {
            // From both ends in turn, so that threads share a causal triangle evenly.
            const int64_t turn = task % blocks;
            NextSequence<T> next({&a.result, &a.query, &a.key, &a.value}, task, a.matrices() * blocks);
            attend_block(a, task / blocks, turn % 2 ? blocks - 1 - turn / 2 : turn / 2, memory, next);
        });
    });
}

/// Dropout's factors as the kernels draw them, for [batch, heads, queries, keys].
REEL_ON_DEMAND void attention_dropout(const View& out, const detail::AttentionSettings& settings) {
    constexpr int64_t size = attention_block;
    detail::with_floating_type(out.dtype, [&]<class T>(T) {
        const int threads = parts_for(out.numel, grain_elements);
        run_attention_tasks<T>(out.shape.product(0, 2), threads, size * size, [&](int64_t matrix, T* factors) {
            const Matrix<T> all = head_matrix<T>(out, matrix);
            for (int64_t row = 0; row < all.rows; row += size)
                for (int64_t col = 0; col < all.cols; col += size) {
                    const Range queries = up_to(all.rows, row, size), keys = up_to(all.cols, col, size);
                    draw_attention_dropout(factors, settings, matrix, queries, keys);
                    copy_matrix<T>(all.block(queries, keys), {factors, queries.size(), keys.size(), 1, size});
                }
        });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
