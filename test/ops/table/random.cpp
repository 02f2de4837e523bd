#include "../harness/row.hpp"

#include <reel/ops/random.hpp>

namespace reel::testing {
namespace {

void shape_and_dtype(Draw& d) {
    d.set("shape", d.shape());
    d.set("dtype", d.dtype());
}

Rows rows() {
    return {
        row("rand", CALL(rand(a.shape("shape"), a.dtype("dtype"))), "torch.rand(shape, dtype=dtype)", shape_and_dtype)
            .random(),
        row("randn", CALL(randn(a.shape("shape"), a.dtype("dtype"))), "torch.randn(shape, dtype=dtype)",
            shape_and_dtype)
            .random(),
        row("randint", CALL(randint(a.integer("low"), a.integer("high"), a.shape("shape"))),
            "torch.randint(low, high, shape)",
            [](Draw& d) {
                d.set("shape", d.shape());
                const int64_t low = d.set("low", d.integer(-9, 9));
                d.set("high", d.mistake() ? low : low + d.integer(1, 99));
            })
            .random(),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
