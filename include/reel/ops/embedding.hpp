#pragma once

#include <reel/core/tensor.hpp>

#include <optional>

namespace reel {

struct EmbeddingOptions {
    /// A row that gets no gradient. A negative one counts from the end.
    std::optional<int64_t> padding_idx = {};
};

/// The rows of `weight`, [count, width], that `indices` name: [...] to [..., width].
[[nodiscard]] Tensor embedding(const Tensor& indices, const Tensor& weight, const EmbeddingOptions& options = {});

namespace detail {

inline int64_t padding_row(int64_t padding_idx, int64_t count) {
    if (padding_idx < -count || padding_idx >= count)
        fail("embedding", "padding_idx ", padding_idx, " is out of range for ", count, " rows");
    return padding_idx < 0 ? padding_idx + count : padding_idx;
}

} // namespace detail
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/ops/selection.hpp>

namespace reel {
namespace detail {

REEL_ON_DEMAND inline constinit const Op embedding_op = take_op("embedding");

/// Its last attribute is the padding row.
REEL_ON_DEMAND inline constinit const Op padded_embedding_op = [] {
    Op op = with_variant(take_op("embedding"), "padded");
    op.add_gradient = nullptr;
    op.gradient = [](const Backward& b, int) {
        Tensor total = upstream_among_zeros(b);
        CutWindow::write(total, zeros({}, total.dtype()), Cuts(Cut{0, b.attributes.ints.back(), 1}));
        return total;
    };
    return op;
}();

} // namespace detail

REEL_BEGIN_OPS(Embedding)
REEL_OP(Tensor) embedding(const Tensor& indices, const Tensor& weight, const EmbeddingOptions& options) {
    using namespace detail;
    require_indices("embedding", indices);
    if (weight.rank() != 2) fail("embedding", "the weight must be [count, width], but is ", weight.shape());
    if (indices.rank() == max_rank) fail("embedding", "the indices may have ", max_rank - 1, " axes at most");
    Attributes attributes = Picking{.axes = 1, .axis = 0};
    if (options.padding_idx) attributes.ints.push_back(padding_row(*options.padding_idx, weight.size(0)));
    const Tensor list = reshape(indices, indices.numel());
    const Tensor rows =
        apply(options.padding_idx ? padded_embedding_op<> : embedding_op<>, {&weight, &list}, attributes);
    return reshape(rows, indices.shape().inserted(indices.rank(), weight.size(1)));
}
REEL_END_OPS(Embedding)

} // namespace reel
#endif
