#include "axes.hpp"

#include <reel/ops/softmax.hpp>

namespace reel::testing {
namespace {

Rows rows() {
    return {
        row("softmax", CALL(softmax(a["x"], a.integer("axis"))), "F.softmax(x, axis)", one_axis).ulps(4),
        row("log_softmax", CALL(log_softmax(a["x"], a.integer("axis"))), "F.log_softmax(x, axis)", one_axis).ulps(4),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
