// A block of queries against a block of keys. Scores are kept turned, a row for each key and a lane for each query, so
// the softmax needs no sums across lanes, and the tile reads keys and values where they lie, whatever their strides.
#pragma once

#include <reel/base/attention.hpp>
#include <reel/base/threefry.hpp>
#include <reel/cpu/attention_fetching.hpp>
#include <reel/cpu/lanes/exponential.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

using detail::Attention;

/// Queries or keys in a block. A few squares of this size fit the first-level cache.
inline constexpr int64_t attention_block = 64;

/// Matrix `index` of [batch, heads, rows, cols].
template <class T>
Matrix<T> head_matrix(const View& x, int64_t index) {
    const int64_t heads = x.shape[1];
    return {x.as<T>() + index / heads * x.strides[0] + index % heads * x.strides[1], x.shape[2], x.shape[3],
            x.strides[2], x.strides[3]};
}

/// A row of a boolean mask as terms for the scores. It may fill up the last vector, as for keys that are not seen.
template <class T>
void make_additive(T* to, const Matrix<std::uint8_t>& mask, int64_t row) {
    if (mask.has_dense_rows())
        for (int64_t i = 0; i < mask.cols; i += Lanes<T>::size)
            where(Lanes<T>::Mask::load(mask.at(row, i), mask.cols - i), 0, -infinity<T>).store(to + i);
    else
        for (int64_t i = 0; i < mask.cols; ++i) to[i] = *mask.at(row, i) ? 0 : -infinity<T>;
}

/// Dropout's factors for one matrix, as a turned block. `keys` starts at an even position.
template <class T>
void draw_attention_dropout(T* to, const detail::AttentionSettings& settings, int64_t matrix, Range queries,
                            Range keys) {
    using Words = xsimd::batch<uint32_t>;
    const uint64_t stream = detail::random_bits(settings.random_key, matrix);
    const uint32_t threshold = settings.drop_below();
    const auto kept = static_cast<T>(settings.kept_factor());
    uint32_t words[2 * attention_block] = {};
    for (int64_t key = keys.begin; key < keys.end; key += 2, to += std::size(words)) {
        for (int64_t i = 0; i < queries.size(); i += Words::size) {
            Words even = Lanes<uint32_t>::positions().batch + static_cast<uint32_t>(queries.begin + i),
                  odd(static_cast<uint32_t>(key / 2));
            detail::threefry(stream, even, odd);
            even.store_unaligned(words + i);
            odd.store_unaligned(words + attention_block + i);
        }
        for (size_t i = 0; i < std::size(words); ++i) to[i] = words[i] < threshold ? 0 : kept;
    }
}

/// One thread's block of queries, and the steps that both passes take with it.
template <class T>
class QueryBlock {
public:
    using V = Lanes<T>;
    static constexpr int64_t size = attention_block, square = size * size;

    /// Keys, and the lanes whose queries see any of them.
    struct Keys : Range {
        Range lanes;
    };

    static int64_t memory_for(const Attention& a) { return 2 * square + a.query.shape[3] * size; }

    QueryBlock(const Attention& attention, int64_t matrix, int64_t block, T* memory, Fetching<T>& fetching)
        : queries(up_to(attention.queries(), block * size, size)), width(round_up(queries.size(), V::size)),
          key(head_matrix<T>(attention.key, matrix)), value(head_matrix<T>(attention.value, matrix)), scores(memory),
          factors(memory + square), a_(attention), matrix_(matrix), turned_queries_(memory + 2 * square),
          fetching_(fetching) {
        turn(turned_queries_, attention.query);
        const V scale = attention.scale;
        for (T* row = turned_queries_; row < turned_queries_ + key.cols * size; row += size)
            for (int64_t i = 0; i < width; i += V::size) (V::load(row + i) * scale).store(row + i);
    }

    /// The block's rows of a view with a row for each query.
    Matrix<T> own_rows(const View& x) const { return rows_of(head_matrix<T>(x, matrix_), queries); }
    /// Some lanes of a turned block.
    static Matrix<T> turned(T* data, int64_t rows, Range lanes) {
        return {data + lanes.begin, rows, lanes.size(), size, 1};
    }
    /// Copies the block's rows of `x` to a turned block, with zeros in the spare lanes; and back.
    void turn(T* to, const View& x) const {
        for (int64_t row = 0; row < x.shape[3] && width > queries.size(); ++row)
            V(0).store(to + row * size + width - V::size);
        copy_matrix(turned(to, x.shape[3], {0, queries.size()}), own_rows(x).transposed());
    }
    void turn_back(const View& x, T* from) const {
        copy_matrix(own_rows(x), turned(from, x.shape[3], {0, queries.size()}).transposed());
    }
    T* statistics(int which) const {
        return reinterpret_cast<T*>(a_.statistics) + (2 * matrix_ + which) * a_.queries() + queries.begin;
    }

    /// The keys from `first` on that are taken at once; none at the end. A causal diagonal goes in ever narrower
    /// strips.
    Keys keys_from(int64_t first) const {
        constexpr int64_t strip = 16;
        if (!a_.causal || first < queries.begin) return {up_to(key.rows, first, size), {0, width}};
        return {up_to(std::min(key.rows, queries.end), first, strip), {first - queries.begin, width}};
    }

    void multiply(const Matrix<T>& c, Into into, const Matrix<T>& a, const Matrix<T>& b) const {
        multiply_in_cache(c, into, a, b, &fetching_);
    }

    /// Fills `scores`, masked, and with dropout `factors`.
    void score(const Keys& keys) const {
        if (a_.mask) load_mask(keys);
        multiply(turned(scores, keys.size(), keys.lanes), a_.mask ? Into::add : Into::replace, rows_of(key, keys),
                 turned(turned_queries_, key.cols, keys.lanes));
        if (a_.causal && keys.begin >= queries.begin)
            for (int64_t row = 0; row < keys.size(); ++row)
                for (int64_t i = 0; i < row; i += V::size) {
                    T* const at = scores + row * size + keys.lanes.begin + i;
                    where(V::positions() < row - i, -infinity<T>, V::load(at)).store(at);
                }
        if (a_.dropout > 0) draw_attention_dropout(factors, a_, matrix_, queries, keys);
    }

    const Range queries;
    /// Their count, in whole vectors.
    const int64_t width;
    const Matrix<T> key, value;
    T *const scores, *const factors;

private:
    void load_mask(const Keys& keys) const {
        for (int64_t row = 0; row < keys.size() && width > queries.size(); ++row)
            V(0).store(scores + row * size + width - V::size);
        const Matrix<T> added =
            a_.mask->dtype == boolean ? as_additive(keys) : head_matrix<T>(*a_.mask, matrix_).block(queries, keys);
        copy_matrix(turned(scores, keys.size(), {0, queries.size()}), added.transposed());
    }

    /// Borrows the memory of `factors`.
    Matrix<T> as_additive(const Keys& keys) const {
        const auto mask = head_matrix<std::uint8_t>(*a_.mask, matrix_).block(queries, keys);
        for (int64_t row = 0; row < (mask.row_step ? mask.rows : 1); ++row)
            make_additive(factors + row * size, mask, row);
        return {factors, mask.rows, mask.cols, mask.row_step ? size : 0, 1};
    }

    const Attention& a_;
    int64_t matrix_;
    T* turned_queries_;
    Fetching<T>& fetching_;
};

/// How many threads the products of one pass repay.
inline int attention_threads(const Attention& a) {
    const double products = static_cast<double>(a.matrices()) * static_cast<double>(a.queries() + 16) *
                            static_cast<double>(a.keys() + 16) * static_cast<double>(a.key.shape[3] + a.value.shape[3]);
    return parts_for(static_cast<int64_t>(std::min(products, 1e18)), 1 << 17);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
