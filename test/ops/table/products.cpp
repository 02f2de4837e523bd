#include "../harness/row.hpp"

#include <reel/ops/products.hpp>

namespace reel::testing {
namespace {

/// Each letter stands for a size.
Sampler factors(const std::string& x, const std::string& y, int letters) {
    return [=](Draw& d) {
        const Shape sizes = d.sizes(letters, letters > 2 ? 8 : 1);
        const auto shape_of = [&](const std::string& word) {
            Shape shape;
            for (const char letter : word) shape.push_back(sizes[letter - 'a'] + d.mistake());
            return d.mistake() ? shape.inserted(0, 1) : shape;
        };
        d.tensor("x", shape_of(x));
        d.tensor("y", shape_of(y));
    };
}

Rows rows() {
    return {
        row("dot", CALL(dot(a["x"], a["y"])), "torch.dot(x, y)", factors("a", "a", 1)).ulps(16),
        row("outer", CALL(outer(a["x"], a["y"])), "torch.outer(x, y)", factors("a", "b", 2)).ulps(16).shares_sums(),
        row("mv", CALL(mv(a["x"], a["y"])), "torch.mv(x, y)", factors("ab", "b", 2)).ulps(16).shares_sums(),
        row("mm", CALL(mm(a["x"], a["y"])), "torch.mm(x, y)", factors("ab", "bc", 3)).ulps(16).shares_sums(),
        row("bmm", CALL(bmm(a["x"], a["y"])), "torch.bmm(x, y)", factors("dab", "dbc", 4)).ulps(16).shares_sums(),
        row("cosine_similarity", CALL(cosine_similarity(a["x"], a["y"], a.integer("axis"), a.real("eps"))),
            "F.cosine_similarity(x, y, axis, eps)",
            [](Draw& d) {
                const int rank = d.operands({"x", "y"}).rank();
                d.set("axis", d.mistake() ? rank + 1 : d.axis(rank));
                d.set("eps", d.mistake() ? -1. : d.pick({1e-8, 1e-8, 1e-3}));
            })
            .ulps(16)
            .gradients_differ("for a vector of one element they are zero only up to rounding",
                              "any(t.ndim == 0 or t.shape[axis] == 1 or t.stride(axis) == 0 "
                              "for t in torch.broadcast_tensors(x, y))")
            .second_gradients_differ("beside a vector of zeros, 1 / eps magnifies their rounding",
                                     "any((t == 0).all(axis).any() for t in torch.broadcast_tensors(x, y))"),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
