#include "../harness/row.hpp"

#include <reel/core/creation.hpp>
#include <reel/ops/grids.hpp>

namespace reel::testing {
namespace {

void shape_and_dtype(Draw& d) {
    d.set("shape", d.shape());
    d.set("dtype", d.dtype());
}

void model_and_dtype(Draw& d) {
    d.tensor("x", d.shape());
    d.flag() ? d.none("dtype") : static_cast<void>(d.set("dtype", d.any_dtype()));
}

std::optional<DType> dtype_if_any(const Arguments& a) {
    return a.has("dtype") ? std::optional(a.dtype("dtype")) : std::nullopt;
}

void ends_and_steps(Draw& d, double low, double high) {
    d.set("start", d.real(low, high));
    d.set("end", d.real(low, high));
    d.set("steps", d.mistake() ? -1 : d.sizes(1)[0]);
    d.set("dtype", d.dtype());
}

constexpr const char* one_step = "a single step follows the same rules of dtype as several";

Rows rows() {
    return {
        row("zeros", CALL(zeros(a.shape("shape"), a.dtype("dtype"), a.device)), "torch.zeros(shape, dtype=dtype)",
            shape_and_dtype),
        row("ones", CALL(ones(a.shape("shape"), a.dtype("dtype"), a.device)), "torch.ones(shape, dtype=dtype)",
            shape_and_dtype),
        row("full", CALL(full(a.shape("shape"), a.scalar("value"), {}, a.device)), "torch.full(shape, value)",
            [](Draw& d) {
                d.set("shape", d.shape());
                d.number("value");
            }),
        row("arange", CALL(arange(a.scalar("start"), a.scalar("stop"), a.scalar("step"), {}, a.device)),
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
        row("zeros_like", CALL(zeros_like(a["x"], dtype_if_any(a))), "torch.zeros_like(x, dtype=dtype)",
            model_and_dtype),
        row("ones_like", CALL(ones_like(a["x"], dtype_if_any(a))), "torch.ones_like(x, dtype=dtype)", model_and_dtype),
        row("full_like", CALL(full_like(a["x"], a.scalar("value"), dtype_if_any(a))),
            "torch.full_like(x, value, dtype=dtype)",
            [](Draw& d) {
                model_and_dtype(d);
                d.set("value", d.real(0, 99));
            }),
        row("eye", CALL(eye(a.integer("rows"), a.integer("cols"), a.dtype("dtype"), a.device)),
            "torch.eye(rows, cols, dtype=dtype)",
            [](Draw& d) {
                const Shape sizes = d.sizes(2);
                d.set("rows", sizes[0]);
                d.set("cols", d.mistake() ? -1 : sizes[1]);
                d.set("dtype", d.dtype());
            }),
        row("eye of one size", CALL(eye(a.integer("size"), f32, a.device)), "torch.eye(size)",
            [](Draw& d) { d.set("size", d.sizes(2)[0] % 300); }),
        row("linspace", CALL(linspace(a.real("start"), a.real("end"), a.integer("steps"), a.dtype("dtype"), a.device)),
            "torch.linspace(start, end, steps, dtype=torch.float64 if dtype.is_floating_point else dtype).to(dtype)",
            [](Draw& d) { ends_and_steps(d, d.dtype() == u8 ? 0 : -99, 99); })
            .ulps(4)
            .differs(one_step, "steps == 1 and dtype == torch.bool"),
        row("logspace",
            CALL(logspace(a.real("start"), a.real("end"), a.integer("steps"), a.real("base"), a.dtype("dtype"),
                          a.device)),
            "torch.logspace(start, end, steps, base, dtype=dtype)",
            [](Draw& d) {
                ends_and_steps(d, is_floating(d.dtype()) ? -3 : 0, 3);
                d.set("base", d.pick({10., 2., 0.5, 1.}));
            })
            .ulps(8)
            .differs(one_step, "steps == 1 and not dtype.is_floating_point")
            .differs("a power that is whole only up to rounding may be cut to either integer",
                     "span = abs(int(end) - int(start)); not dtype.is_floating_point and span and base != 1 and "
                     "steps > span + 1 and math.gcd(steps - 1, span) > 1"),
        row("meshgrid",
            CALL(meshgrid(a.list("x"), a.choice<Indexing>("indexing", {{"ij", Indexing::ij}, {"xy", Indexing::xy}}))),
            "torch.meshgrid(x, indexing=indexing)",
            [](Draw& d) {
                for (const int64_t size : d.shape(1, 4)) d.append("x", size == 1 && d.flag() ? Shape() : Shape(size));
                d.set("indexing", d.pick({"ij", "xy"}));
            })
            .ulps(8),
        row("one_hot", CALL(one_hot(a["labels"], a.integer("classes"))), "F.one_hot(labels, classes)",
            [](Draw& d) {
                const int64_t classes = d.integer(1, 9);
                const int64_t low = d.mistake() ? -1 : 0, high = classes + d.mistake();
                d.indices("labels", d.shape(0, 4), low, high);
                d.set("classes", d.flag() ? classes : -1);
            })
            .untraceable("one_hot: cannot be traced"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
