#include "assignment.hpp"

#include <reel/ops/division.hpp>

namespace reel::testing {
namespace {

constexpr const char *exact = "where the quotient overflows, reel is exact and PyTorch may give NaN",
                     *quotient_overflows = "torch.div(x, y).isinf() & (y != 0)";

Rows rows() {
    return {
        binary("floor_divide", floor_divide, "torch.div(x, y, rounding_mode='floor')"),
        binary(
            "remainder operator%", [](Any x, Any y) { return x % y; }, "torch.remainder(x, y)")
            .differs(exact, quotient_overflows),
        binary("fmod", fmod,
               "torch.fmod(x if torch.is_tensor(x) else torch.tensor(x, dtype=dtype_of(x)).to(torch.result_type(x, "
               "y)), y)")
            .differs(exact, quotient_overflows),
        assignment("remainder operator%=", operator%=, "x.clone().remainder_(y)").differs(exact, quotient_overflows),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
