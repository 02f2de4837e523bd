#pragma once

#include "../harness/row.hpp"

#include <reel/ops/arithmetic.hpp>

namespace reel::testing {

/// The assigning forms, which cast the result to the dtype of `x`.
inline Row assignment(const char* name, Tensor& (*assign)(Tensor&, Any), const char* pytorch) {
    const auto call = [=](const Arguments& a) {
        Tensor x = a["x"] * true; // new memory, which may be written in place
        return results(assign(x, a.operand("y")));
    };
    return elementwise(name, call, pytorch, [](Draw& d) {
        const Shape shape = d.operands({"x"});
        d.one_in(3) ? d.number("y") : d.tensor("y", d.broadcastable(shape));
    });
}

} // namespace reel::testing
