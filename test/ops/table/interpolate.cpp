#include "images.hpp"

#include <reel/ops/interpolate.hpp>

namespace reel::testing {
namespace {

void resized(Draw& d, bool nearest) {
    const int axes = d.pick({1, 2, 2});
    const Shape shape = images(d, axes);
    d.set("mode", std::string(nearest ? "nearest" : (axes == 1) != d.mistake() ? "linear" : "bilinear"));
    d.set("align", nearest ? d.mistake() : d.flag());
    if (d.flag()) {
        per_axis(d, "size", 1, axes == 1 ? Shape(2 * shape[2] + 1) : Shape(2 * shape[2] + 1, 3 * shape[3]));
        d.none("factor");
    } else {
        d.none("size");
        d.set("factor", d.pick({0.5, 0.75, 1., 1.5, 1.7, 2., 2., 3.}));
    }
}

Tensor call(const Arguments& a) {
    using enum InterpolateMode;
    return interpolate(a["x"], {.size = a.has("size") ? brief(a.shape("size")) : Shape(),
                                .scale_factor = a.has("factor") ? ScaleFactor(a.real("factor")) : ScaleFactor(),
                                .mode = a.choice<InterpolateMode>(
                                    "mode", {{"nearest", nearest}, {"linear", linear}, {"bilinear", bilinear}}),
                                .align_corners = a.flag("align")});
}

Rows rows() {
    constexpr const char* pytorch = "F.interpolate(x, size, factor, mode, align or None)";
    return {
        row("interpolate nearest", CALL(call(a)), pytorch, [](Draw& d) { resized(d, true); })
            .differs("integers are refused", "not x.is_floating_point()"),
        row("interpolate linear", CALL(call(a)), pytorch, [](Draw& d) { resized(d, false); })
            .ulps(8)
            .differs("integers are refused", "not x.is_floating_point()")
            .differs("without FMA, PyTorch rounds positions twice",
                     "torch.backends.cpu.get_cpu_capability() == 'DEFAULT' and max(x.shape[2:]) > 16")
            .differs("a neighbour that is not there adds no 0 * inf", "not x.isfinite().all()"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
