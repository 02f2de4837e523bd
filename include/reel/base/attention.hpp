// What the attention kernels of every device are given.
#pragma once

#include <reel/base/view.hpp>

namespace reel::detail {

struct AttentionSettings {
    double scale, dropout;
    /// Query i sees the keys up to i.
    bool causal;
    /// Matrix m of the batch has the stream `random_bits(random_key, m)`. Its counter (i, j / 2) gives the words of
    /// query i for an even key j and the next, and a weight is dropped if its word is below `drop_below()`.
    uint64_t random_key;

    uint32_t drop_below() const { return static_cast<uint32_t>(dropout * 0xFFFFFFFF); }
    double kept_factor() const { return dropout < 1 ? 1 / (1 - dropout) : 0; }
};

/// The views are [batch, heads, length, features], and none is empty. The result has dense rows.
struct Attention : AttentionSettings {
    View query, key, value, result;
    /// [batch, heads, queries, keys], boolean or additive; or null.
    const View* mask;
    /// Contiguous [batch, heads, 2, queries]: what each row of scores is shifted by, and one over the sum of its
    /// exponentials. Their log-sum-exp alone would lose the sum beside a large shift. Null if no gradient follows.
    std::byte* statistics;

    int64_t matrices() const { return query.shape[0] * query.shape[1]; }
    int64_t queries() const { return query.shape[2]; }
    int64_t keys() const { return key.shape[2]; }
};

/// The gradient that flows into the result, and the three to be written, which have dense rows.
struct AttentionGradients {
    View upstream, query, key, value;
};

} // namespace reel::detail
