#include "../harness/row.hpp"

#include <reel/core/creation.hpp>

namespace reel::testing {
namespace {

void shape_and_dtype(Draw& d) {
    d.set("shape", d.shape());
    d.set("dtype", d.dtype());
}

Rows rows() {
    return {
        row("zeros", CALL(zeros(a.shape("shape"), a.dtype("dtype"))), "torch.zeros(shape, dtype=dtype)",
            shape_and_dtype),
        row("ones", CALL(ones(a.shape("shape"), a.dtype("dtype"))), "torch.ones(shape, dtype=dtype)", shape_and_dtype),
        row("full", CALL(full(a.shape("shape"), a.scalar("value"))), "torch.full(shape, value)",
            [](Draw& d) {
                d.set("shape", d.shape());
                d.number("value");
            }),
        row("arange", CALL(arange(a.scalar("start"), a.scalar("stop"), a.scalar("step"))),
            "torch.arange(start, stop, step)",
            [](Draw& d) {
                const int64_t count = d.sizes(1)[0], start = d.set("start", d.integer(-9, 9));
                if (d.flag())
                    d.set("stop", start + count * d.set("step", d.pick({1, 3, -2})) + d.integer(0, 1));
                else
                    d.set("stop",
                          static_cast<double>(start) + static_cast<double>(count) * d.set("step", d.real(-2, 2)));
            })
            .ulps(2),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
