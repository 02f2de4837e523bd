#include "../harness/row.hpp"

#include <reel/ops/softmax.hpp>

namespace reel::testing {
namespace {

void one_axis(Draw& d) {
    const Shape shape = d.shape();
    d.tensor("x", shape);
    d.set("axis", d.axis(shape.rank()));
}

Rows rows() {
    return {
        row("softmax", CALL(softmax(a["x"], a.integer("axis"))), "F.softmax(x, axis)", one_axis).ulps(4),
        row("log_softmax", CALL(log_softmax(a["x"], a.integer("axis"))), "F.log_softmax(x, axis)", one_axis).ulps(4),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
