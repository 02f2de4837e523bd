#include "../harness/row.hpp"

#include <reel/ops/matmul.hpp>

namespace reel::testing {
namespace {

void factors(Draw& d) {
    const Shape sizes = d.sizes(3, 8);
    Shape batch;
    for (int64_t rank = d.pick({0, 0, 1, 2}); rank > 0; --rank) batch.push_back(d.size());
    const auto shape = [&](int64_t rows, int64_t columns, int64_t inner) {
        if (d.one_in(5)) return Shape(inner);
        Shape result = d.broadcastable(batch);
        result.push_back(rows);
        result.push_back(columns);
        return result;
    };
    d.tensor("x", shape(sizes[0], sizes[1], sizes[1]));
    d.tensor("y", shape(sizes[1] + d.mistake(), sizes[2], sizes[1]));
}

void layer(Draw& d) {
    const Shape sizes = d.sizes(3, 8);
    const int64_t batch = sizes[0], in = sizes[1], out = sizes[2];
    d.tensor("x", d.pick({Shape(in), Shape(batch, in), Shape(batch, in), Shape(d.size(), batch, in)}));
    d.tensor("weight", {out, in});
    d.one_in(3) ? d.none("bias") : d.tensor("bias", out);
}

Rows rows() {
    return {
        row("matmul", CALL(matmul(a["x"], a["y"])), "x @ y", factors).ulps(16).shares_sums(),
        row("linear", CALL(linear(a["x"], a["weight"], a["bias"])), "F.linear(x, weight, bias)", layer)
            .ulps(16)
            .shares_sums()
            .differs("integers are refused", "not x.is_floating_point()"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
