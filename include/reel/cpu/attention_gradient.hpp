// The gradients of attention, from scores that are computed again block by block.
#pragma once

#include <reel/cpu/attention.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// Where there are fewer matrices than threads, each is dealt out in pieces. A piece writes the gradients of every
/// `count`th block of queries and of keys, so no two threads add to one sum.
struct Piece {
    int64_t index, count;
    bool owns(int64_t position) const { return count == 1 || position / attention_block % count == index; }
};

template <class T>
class GradientBlock : QueryBlock<T> {
    using Base = QueryBlock<T>;
    using V = Lanes<T>;
    using Base::size, Base::queries, Base::width, Base::key, Base::value, Base::scores, Base::turned;

public:
    static int64_t memory_for(const Attention& a) { return Base::memory_for(a) + Base::square + 4 * size * widest(a); }

    GradientBlock(const Attention& a, const detail::AttentionGradients& g, int64_t matrix, int64_t block, T* memory,
                  Fetching<T>& fetching)
        : Base(a, matrix, block, memory, fetching), a_(a), g_(g), key_gradient_(head_matrix<T>(g.key, matrix)),
          value_gradient_(head_matrix<T>(g.value, matrix)), slopes_(memory + Base::memory_for(a)),
          turned_upstream_(slopes_ + Base::square), sums_(turned_upstream_ + size * widest(a)),
          query_(packed(sums_ + size * widest(a), a.query)),
          upstream_(packed(sums_ + 2 * size * widest(a), g.upstream)) {
        this->turn(turned_upstream_, g.upstream);
        this->turn(sums_, a.result);
        for (int64_t i = 0; i < width; i += V::size) {
            V mean = 0;
            for (int64_t at = i; at < value.cols * size; at += size)
                mean = fma(V::load(turned_upstream_ + at), V::load(sums_ + at), mean);
            mean.store(means_ + i);
        }
    }

    void run(Piece piece) const {
        const bool owns_queries = piece.owns(queries.begin);
        for (auto keys = this->keys_from(0); keys.size() > 0; keys = this->keys_from(keys.end)) {
            if (!owns_queries && !piece.owns(keys.begin)) continue;
            find_slopes(keys);
            if (piece.owns(keys.begin)) add_to_keys(keys);
            if (owns_queries)
                this->multiply(turned(sums_, key.cols, keys.lanes), keys.begin > 0 ? Into::add : Into::replace,
                               rows_of(key, keys).transposed(), turned(slopes_, keys.size(), keys.lanes));
        }
        if (owns_queries) this->turn_back(g_.query, sums_);
    }

private:
    using Keys = typename Base::Keys;

    static int64_t widest(const Attention& a) { return round_up(std::max(a.key.shape[3], a.value.shape[3]), V::size); }

    /// The block's rows of `x`, each in whole vectors.
    Matrix<T> packed(T* to, const View& x) const {
        const Matrix<T> rows{to, queries.size(), x.shape[3], round_up(x.shape[3], V::size), 1};
        for (int64_t row = 1; row <= rows.rows && rows.cols < rows.row_step; ++row) V(0).store(rows.at(row, -V::size));
        copy_matrix(rows, this->own_rows(x));
        return rows;
    }

    /// Leaves the weights in `scores`, and the gradient of the unscaled scores in `slopes_`.
    void find_slopes(const Keys& keys) const {
        this->score(keys);
        this->multiply(turned(slopes_, keys.size(), keys.lanes), Into::replace, rows_of(value, keys),
                       turned(turned_upstream_, value.cols, keys.lanes));
        const bool drops = a_.dropout > 0;
        const V scale = a_.scale;
        T *const weights = scores, *const slopes = slopes_, *const factors = this->factors;
        for (int64_t i = keys.lanes.begin, end = keys.size() * size; i < width; i += V::size) {
            const V shift = V::load(this->statistics(0) + i, queries.size() - i),
                    inverse = V::load(this->statistics(1) + i, queries.size() - i), mean = V::load(means_ + i);
            for (int64_t at = i; at < end; at += size) {
                const V weight = exp_of_negative(V::load(weights + at) - shift) * inverse,
                        factor = drops ? V::load(factors + at) : 1;
                (weight * factor).store(weights + at);
                (weight * scale * fma(V::load(slopes + at), factor, -mean)).store(slopes + at);
            }
        }
    }

    void add_to_keys(const Keys& keys) const {
        const Into into = queries.begin <= (a_.causal ? keys.begin : 0) ? Into::replace : Into::add;
        const Range seeing{keys.lanes.begin, queries.size()};
        this->multiply(rows_of(value_gradient_, keys), into, turned(scores, keys.size(), seeing),
                       rows_of(upstream_, seeing));
        this->multiply(rows_of(key_gradient_, keys), into, turned(slopes_, keys.size(), seeing),
                       rows_of(query_, seeing));
    }

    const Attention& a_;
    const detail::AttentionGradients& g_;
    Matrix<T> key_gradient_, value_gradient_;
    T *slopes_, *turned_upstream_, *sums_;
    Matrix<T> query_, upstream_;
    /// For each query, the weighted mean of its weights' gradients: the product of its result and its upstream.
    T means_[size];
};

REEL_ON_DEMAND void attention_gradients(const Attention& a, const detail::AttentionGradients& g) {
    const int threads = attention_threads(a);
    const int64_t blocks = ceil_div(a.queries(), attention_block);
    const int64_t pieces = std::clamp<int64_t>(threads / a.matrices(), 1, ceil_div(a.keys(), attention_block));
    detail::with_floating_type(a.query.dtype, [&]<class T>(T) {
        run_attention_tasks<T>(
            a.matrices() * pieces, threads, GradientBlock<T>::memory_for(a), [&](int64_t task, T* memory) {
                const int64_t matrix = task / pieces;
                NextSequence<T> next({&a.query, &a.key, &a.value, &a.result, &g.upstream, &g.query, &g.key, &g.value},
                                     task, a.matrices() * pieces);
                for (int64_t block = 0; block < blocks; ++block)
                    GradientBlock<T>(a, g, matrix, block, memory, next).run({task % pieces, pieces});
                if (!a.causal || a.keys() <= a.queries() || task % pieces > 0) return;
                for (const View* gradient : {&g.key, &g.value}) {
                    const Matrix<T> unseen = rows_of(head_matrix<T>(*gradient, matrix), {a.queries(), a.keys()});
                    for (int64_t row = 0; row < unseen.rows; ++row) std::fill_n(unseen.at(row, 0), unseen.cols, T{0});
                }
            });
    });
}

} // namespace REEL_ARCH
} // namespace reel::cpu
