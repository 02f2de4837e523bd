#include "../harness/row.hpp"

#include <reel/ops/distributions.hpp>
#include <reel/ops/random.hpp>
#include <reel/ops/sampling.hpp>
#include <reel/ops/sort.hpp>

namespace reel::testing {
namespace {

void shape_and_dtype(Draw& d) {
    d.set("shape", d.shape());
    d.set("dtype", d.dtype());
}

void model(Draw& d) { d.tensor("x", d.shape()); }

void bounds(Draw& d) {
    const int64_t low = d.set("low", d.flag() ? 0 : d.integer(-9, 9));
    d.set("high", d.mistake() ? low : low + d.pick({1, 2, 99, 256, 257}));
}

Rows rows() {
    return {
        row("rand", CALL(rand(a.shape("shape"), a.dtype("dtype"), a.device)), "torch.rand(shape, dtype=dtype)",
            shape_and_dtype)
            .random(),
        row("randn", CALL(randn(a.shape("shape"), a.dtype("dtype"), a.device)), "torch.randn(shape, dtype=dtype)",
            shape_and_dtype)
            .random(),
        row("randint", CALL(randint(a.integer("low"), a.integer("high"), a.shape("shape"), a.dtype("dtype"), a.device)),
            "torch.randint(low, high, shape, dtype=dtype)",
            [](Draw& d) {
                shape_and_dtype(d);
                bounds(d);
            })
            .random(),
        row("rand_like", CALL(rand_like(a["x"])), "torch.rand_like(x)", model).random(),
        row("randn_like", CALL(randn_like(a["x"])), "torch.randn_like(x)", model).random(),
        row("randn_like with a dtype", CALL(randn_like(a["x"], f64)), "torch.randn_like(x, dtype=torch.float64)", model)
            .random(),
        row("randint_like", CALL(randint_like(a["x"], a.integer("low"), a.integer("high"))),
            "torch.randint_like(x, low, high)",
            [](Draw& d) {
                model(d);
                bounds(d);
            })
            .random(),
        row("uniform", CALL(uniform(-1, a.real("high"), a.shape("shape"), a.dtype("dtype"), a.device)),
            "torch.empty(shape, dtype=dtype).uniform_(-1, high)",
            [](Draw& d) {
                shape_and_dtype(d);
                d.set("high", d.mistake() ? -2. : d.real(-1, 9));
            })
            .random(),
        row("normal", CALL(normal(1, a.real("std"), a.shape("shape"), a.dtype("dtype"), a.device)),
            "torch.normal(1., std, shape, dtype=dtype)",
            [](Draw& d) {
                shape_and_dtype(d);
                d.set("std", d.mistake() ? -1. : d.real(0, 9));
            })
            .random(),
        row("normal of tensors", CALL(normal(a["mean"], a["std"])), "torch.normal(mean, std).detach()",
            [](Draw& d) {
                const Shape shape = d.shape();
                d.tensor("mean", d.broadcastable(shape), {.dtype = d.dtype()});
                d.tensor("std", shape, {.dtype = d.dtype()});
            })
            .domain("std", positive)
            .random(),
        row("trunc_normal",
            CALL(trunc_normal(a.shape("shape"), {.std = 0.5, .a = -1, .dtype = a.dtype("dtype"), .device = a.device})),
            "torch.nn.init.trunc_normal_(torch.empty(shape, dtype=dtype), std=0.5, a=-1)", shape_and_dtype)
            .random(),
        row("bernoulli", CALL(bernoulli(a["x"])), "torch.bernoulli(x).detach()", model).domain("x", {0, 1}).random(),
        row("randperm when sorted", CALL(sort(randperm(a.integer("n"), a.dtype("dtype"), a.device)).values),
            "torch.randperm(n, dtype=dtype).sort().values",
            [](Draw& d) {
                d.set("n", d.mistake() ? -1 : d.sizes(1)[0]);
                d.set("dtype", d.dtype());
            }),
        row("multinomial", CALL(multinomial(a["x"], a.integer("count"), a.flag("replacement"))),
            "torch.multinomial(x, count, replacement)",
            [](Draw& d) {
                d.tensor("x", d.shape(1, 2 + d.mistake()));
                d.set("count", d.mistake() ? 0 : d.integer(1, 4));
                d.set("replacement", d.flag());
            })
            .domain("x", positive)
            .random()
            .differs("a class of weight zero is never drawn", "not replacement and ((x > 0).sum(-1) < count).any()"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
