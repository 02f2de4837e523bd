#include "../harness/row.hpp"

#include <reel/ops/embedding.hpp>

namespace reel::testing {
namespace {

EmbeddingOptions options(const Arguments& a) {
    return a.has("padding_idx") ? EmbeddingOptions{a.integer("padding_idx")} : EmbeddingOptions{};
}

void lookup(Draw& d) {
    const Shape sizes = d.sizes(2);
    const int64_t count = d.integer(1, 9), width = std::max<int64_t>(sizes[1], 1);
    d.tensor("weight", {count, width});
    const Shape shape = d.pick({Shape(), Shape(sizes[0]), Shape(d.size(), sizes[0])});
    const DType dtype = d.pick({i64, i32});
    d.indices("indices", shape, 0, count + d.mistake(), dtype);
    if (d.flag())
        d.none("padding_idx");
    else
        d.set("padding_idx", d.mistake() ? count : d.integer(-count, count - 1));
}

Rows rows() {
    return {row("embedding", CALL(embedding(a["indices"], a["weight"], options(a))),
                "F.embedding(indices, weight, padding_idx)", lookup)};
}

const Family family(rows);

} // namespace
} // namespace reel::testing
