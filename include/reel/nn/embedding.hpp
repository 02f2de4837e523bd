#pragma once

#include <reel/nn/module.hpp>
#include <reel/ops/embedding.hpp>

namespace reel {
namespace detail {

Tensor initial_embeddings(int64_t count, int64_t width, const EmbeddingOptions& options);

} // namespace detail

namespace nn {

/// A table of vectors: indices [...] to [..., width].
class Embedding : public Module {
public:
    // Unless a constructor template names its base, Clang warns that `add` meets it uninitialised.
    REEL_ON_DEMAND Embedding(int64_t count, int64_t width, const EmbeddingOptions& options = {})
        : Module(), weight(add("weight", Variable(detail::initial_embeddings(count, width, options)))),
          options_(options) {}

    REEL_ON_DEMAND Tensor operator()(const Tensor& indices) const {
        return in_scope([&] { return embedding(indices, detail::Lent(weight).tensor, options_); });
    }

    /// [count, width], at first normal; the padding row is zero.
    Variable weight;

private:
    EmbeddingOptions options_;
};

} // namespace nn
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/ops/random.hpp>

namespace reel::detail {

REEL_BEGIN_OPS(EmbeddingLayer)
REEL_OP(Tensor) initial_embeddings(int64_t count, int64_t width, const EmbeddingOptions& options) {
    Tensor rows = randn({count, width});
    if (options.padding_idx)
        CutWindow::write(rows, zeros({}), Cuts(Cut{0, padding_row(*options.padding_idx, count), 1}));
    return rows;
}
REEL_END_OPS(EmbeddingLayer)

} // namespace reel::detail
#endif
