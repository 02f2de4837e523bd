#include "../harness/row.hpp"

#include <reel/ops/compare.hpp>
#include <reel/ops/embedding.hpp>
#include <reel/ops/shape.hpp>

namespace reel::testing {
namespace {

/// Returns the number of rows.
int64_t lookup(Draw& d) {
    const Shape sizes = d.sizes(2);
    const int64_t count = d.integer(1, 9), width = std::max<int64_t>(sizes[1], 1);
    d.tensor("weight", {count, width});
    const Shape shape = d.pick({Shape(), Shape(sizes[0]), Shape(d.size(), sizes[0])});
    const DType dtype = d.pick({i64, i32});
    d.indices("indices", shape, 0, count + d.mistake(), dtype);
    return count;
}

/// The padding row moves the result but has no gradient, so finite differences agree only if it is masked.
Tensor without_padding(const Tensor& indices, const Tensor& weight, int64_t padding) {
    const Tensor rows = embedding(indices, weight, {padding});
    return where(unsqueeze(indices != (padding + weight.size(0)) % weight.size(0), -1), rows, zeros_like(rows));
}

Rows rows() {
    return {
        row("embedding", CALL(embedding(a["indices"], a["weight"])), "F.embedding(indices, weight)", lookup)
            .second_gradients_differ("PyTorch fails", "indices.numel() == 0"),
        row("embedding with padding", CALL(without_padding(a["indices"], a["weight"], a.integer("padding"))),
            "y = F.embedding(indices, weight, padding); "
            "y.where((indices != padding % len(weight))[..., None], torch.zeros_like(y))",
            [](Draw& d) {
                const int64_t count = lookup(d);
                d.set("padding", d.mistake() ? count : d.integer(-count, count - 1));
            })
            .second_gradients_differ("PyTorch fails", "indices.numel() == 0"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
