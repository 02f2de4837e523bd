#include "images.hpp"

#include <reel/ops/pooling.hpp>

namespace reel::testing {
namespace {

template <int axes, bool dilated>
void sliding(Draw& d) {
    const Shape shape = images(d, axes, !d.one_in(4));
    Shape most, half, spread;
    for (int i = 0; i < axes; ++i) most.push_back(std::min<int64_t>(shape[i - axes] + d.one_in(8), d.pick({3, 3, 5})));
    const Shape kernel = per_axis(d, "kernel", 1, most);
    for (int i = 0; i < axes; ++i) {
        half.push_back(kernel[i] / 2 + d.mistake());
        spread.push_back(dilated && d.flag() ? std::min<int64_t>(shape[i - axes] / std::max<int64_t>(kernel[i], 1), 3)
                                             : 1);
    }
    d.one_in(3) ? d.set("stride", Shape()) : per_axis(d, "stride", 1, axes == 1 ? Shape(4) : Shape(3, 4));
    per_axis(d, "padding", 0, half);
    per_axis(d, "dilation", 1, spread);
    d.set("ceil_mode", d.flag());
    d.set("include", d.flag());
}

template <int axes>
void adaptive(Draw& d) {
    const Shape shape = images(d, axes, !d.one_in(4));
    Shape most;
    for (int i = 0; i < axes; ++i) most.push_back(d.one_in(4) ? 1 : shape[i - axes] + 2);
    Shape size;
    for (const int64_t limit : most) size.push_back(d.integer(1, limit));
    d.set("size", size);
}

MaxPoolOptions max_options(const Arguments& a) {
    return {brief(a.shape("stride")), brief(a.shape("padding")), brief(a.shape("dilation")), a.flag("ceil_mode")};
}

AvgPoolOptions avg_options(const Arguments& a) {
    return {brief(a.shape("stride")), brief(a.shape("padding")), a.flag("ceil_mode"), a.flag("include")};
}

Rows rows() {
    Rows all = {
        row("max_pool1d", CALL(max_pool1d(a["x"], a.shape("kernel"), max_options(a))),
            "F.max_pool1d(x, kernel, stride, padding, dilation, ceil_mode, True)[0]", sliding<1, true>),
        row("max_pool2d", CALL(max_pool2d(a["x"], brief(a.shape("kernel")), max_options(a))),
            "F.max_pool2d(x, kernel, stride, padding, dilation, ceil_mode)", sliding<2, true>),
        row("avg_pool1d", CALL(avg_pool1d(a["x"], a.shape("kernel"), avg_options(a))),
            "F.avg_pool1d(x, kernel, stride, padding, ceil_mode, include)", sliding<1, false>)
            .ulps(4),
        row("avg_pool2d", CALL(avg_pool2d(a["x"], brief(a.shape("kernel")), avg_options(a))),
            "F.avg_pool2d(x, kernel, stride, padding, ceil_mode, include)", sliding<2, false>)
            .ulps(4),
        row("adaptive_max_pool1d", CALL(adaptive_max_pool1d(a["x"], a.shape("size"))), "F.adaptive_max_pool1d(x, size)",
            adaptive<1>),
        row("adaptive_max_pool2d", CALL(adaptive_max_pool2d(a["x"], brief(a.shape("size")))),
            "F.adaptive_max_pool2d(x, size)", adaptive<2>),
        row("adaptive_avg_pool1d", CALL(adaptive_avg_pool1d(a["x"], a.shape("size"))), "F.adaptive_avg_pool1d(x, size)",
            adaptive<1>)
            .ulps(8),
        row("adaptive_avg_pool2d", CALL(adaptive_avg_pool2d(a["x"], brief(a.shape("size")))),
            "F.adaptive_avg_pool2d(x, size)", adaptive<2>)
            .ulps(8),
    };
    for (Row& each : all)
        each.differs("integers are refused", "not x.is_floating_point()")
            .differs("only the batch may be empty", "0 in x.shape[1:] or x.numel() == 0 and x.ndim < 4");
    return all;
}

const Family family(rows);

} // namespace
} // namespace reel::testing
