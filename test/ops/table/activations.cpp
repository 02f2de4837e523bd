#include "../harness/row.hpp"

#include <reel/ops/activations.hpp>

namespace reel::testing {
namespace {

Rows rows() {
    return {
        unary("tanh", tanh, "torch.tanh(x)").ulps(4),
        unary("sigmoid", sigmoid, "torch.sigmoid(x)").ulps(4).underflows(),
        unary("relu", relu, "F.relu(x)"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
