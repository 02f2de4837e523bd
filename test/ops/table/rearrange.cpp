#include "../harness/row.hpp"

#include <reel/ops/rearrange.hpp>

namespace reel::testing {
namespace {

Rows rows() {
    return {
        row("flip", CALL(flip(a["x"], a.axes("axes"))), "x.flip(axes)",
            [](Draw& d) {
                const Shape shape = d.shape();
                d.tensor("x", shape);
                d.set("axes", d.mistake() ? Axes{0, 0} : d.axes(shape.rank()));
            }),
        row("roll", CALL(roll(a["x"], a.shape("shifts"), a.axes("axes"))), "x.roll(shifts, axes)",
            [](Draw& d) {
                const Shape shape = d.shape();
                d.tensor("x", shape);
                Shape shifts, axes;
                for (int64_t count = shape.empty() ? 0 : d.integer(0, 3); count > 0; --count)
                    axes.push_back(d.axis(shape.rank()));
                while (shifts.rank() < std::max(axes.rank(), 1)) shifts.push_back(d.integer(-70, 70));
                if (!axes.empty() && shape.product(0, shape.rank()) > 0 && d.mistake()) shifts.push_back(1);
                d.set("shifts", shifts);
                d.set("axes", axes);
            }),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
