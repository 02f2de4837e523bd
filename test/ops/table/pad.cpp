#include "../harness/row.hpp"

#include <reel/ops/pad.hpp>

namespace reel::testing {
namespace {

Tensor padded(const Arguments& a) {
    const auto mode = a.choice<PadMode>(
        "mode", {{"reflect", PadMode::reflect}, {"replicate", PadMode::replicate}, {"circular", PadMode::circular}});
    return pad(a["x"], a.shape("amounts"), {.mode = mode});
}

/// PyTorch takes one to three axes, none of them empty, after one or two others.
void copying_borders(Draw& d, const std::string& mode) {
    Shape shape = d.shape(2, 5), amounts;
    const int64_t pairs = d.integer(std::max(shape.rank() - 2, 1), std::min(shape.rank() - 1, 3));
    for (int axis = 1; axis < shape.rank(); ++axis) shape[axis] = std::max<int64_t>(shape[axis], 1);
    if (pairs + 1 == shape.rank()) shape[0] = std::max<int64_t>(shape[0], 1);
    for (int64_t back = 1; back <= pairs; ++back) {
        const int64_t length = shape[-back], crop = d.one_in(4) ? d.integer(0, length - 1) : 0;
        const int64_t most = mode == "reflect" ? length - 1 : mode == "circular" ? length - crop : 5;
        int64_t both[2];
        for (int64_t& amount : both) amount = d.integer(0, std::min<int64_t>(most, 5));
        if (crop > 0) both[d.integer(0, 1)] = -crop;
        if (mode != "replicate" && d.mistake()) both[0] = length + 1;
        for (const int64_t amount : both) amounts.push_back(amount);
    }
    d.tensor("x", shape);
    d.set("amounts", amounts);
    d.set("mode", mode);
}

Rows rows() {
    return {
        row("pad", CALL(pad(a["x"], a.shape("amounts"), {.value = a.scalar("value")})),
            "F.pad(x, amounts, value=value)",
            [](Draw& d) {
                const Shape shape = d.shape();
                d.tensor("x", shape);
                Shape amounts;
                for (int64_t back = 1, pairs = d.integer(0, shape.rank()); back <= pairs; ++back) {
                    amounts.push_back(d.integer(-shape[-back] / 2, 2));
                    amounts.push_back(d.mistake() ? -shape[-back] - 1 : d.integer(-shape[-back] / 2, 2));
                }
                d.set("amounts", amounts);
                d.set("value", d.pick({0.0, 1.0, 2.5}));
            }),
        row("pad in mode reflect", CALL(padded(a)), "F.pad(x, amounts, mode)",
            [](Draw& d) { copying_borders(d, "reflect"); }),
        row("pad in mode replicate", CALL(padded(a)), "F.pad(x, amounts, mode)",
            [](Draw& d) { copying_borders(d, "replicate"); }),
        row("pad in mode circular", CALL(padded(a)), "F.pad(x, amounts, mode)",
            [](Draw& d) { copying_borders(d, "circular"); }),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
