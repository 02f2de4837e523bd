// Every op's first and second gradients.
#include "op_case.hpp"

#include <cmath>
#include <numeric>

namespace reel::testing {
namespace {

/// Far below f32's precision, so that a step taken in f32 on the way to an f64 gradient shows.
constexpr Tolerance difference_tolerance{2e-9, 2e-9};

double dot(const Plain& a, const Plain& b) {
    return std::inner_product(a.values.begin(), a.values.end(), b.values.begin(), 0.0);
}

/// The slopes of `f` in each element of `x`, which `f` reads, by central differences of the fourth order.
Plain slopes(Plain& x, const std::function<double()>& f) {
    constexpr double step = 0x1p-12;
    Plain result(x.shape);
    for (int64_t i = 0; i < x.size(); ++i) {
        const double centre = x.values[i];
        const auto at = [&](int steps) {
            x.values[i] = centre + steps * step;
            return f();
        };
        result.values[i] = (8 * (at(1) - at(-1)) - (at(2) - at(-2))) / (12 * step);
        x.values[i] = centre;
    }
    return result;
}

} // namespace

TEST_CASE("first gradients match finite differences of the reference") {
    for_each_op([](const OpCase& op) {
        Sample sample(op, f64, 3);
        const Tensor output = op.call(sample.inputs(Tracked::yes));
        CHECK(output.requires_grad() == op.differentiable());
        if (!op.differentiable()) return;
        const Plain upstream = plain(upstream_for(output));
        const Tensors together = gradients_of(op, sample.inputs(Tracked::yes));
        for (size_t i = 0, position = 0; i < op.inputs.size(); ++i) {
            if (!sample.varies(i)) continue;
            CAPTURE(i);
            const Holds expected(slopes(sample.values[i], [&] { return dot(op.reference(sample.values), upstream); }),
                                 f64, difference_tolerance);
            CHECK_THAT(together[position++], expected);
            // With one input tracked, the tape saves only what that gradient says it reads.
            Tensors inputs = sample.inputs();
            inputs[i] = sample.input(i, {}, Tracked::yes);
            CHECK_THAT(gradients_of(op, inputs)[0], expected);
        }
    });
}

TEST_CASE("second gradients match finite differences of the first") {
    for_each_op([](const OpCase& op) {
        if (op.result_dtype(f64) != f64) return;
        Sample sample(op, f64, 2);
        Plain upstream = plain(upstream_for(op.call(sample.inputs())));
        // One number made of all the first gradients, and then the tensors that it came from, the upstream last.
        const auto probe = [&](bool create_graph) {
            const Tensors inputs = sample.inputs(Tracked::yes);
            const Tensor weights = to_tensor(upstream, f64, {}, Tracked::yes);
            Tensors sources = tracked_among(inputs);
            Tensor total = 0 * sum(weights); // tracked, even where the gradient is a constant
            Random random(5);
            for (const Tensor& first :
                 grad(op.call(inputs), sources, {.grad_output = weights, .create_graph = create_graph}))
                total += sum(first * to_tensor(random.values(first.shape(), f64, {-1, 1}), f64));
            sources.push_back(weights);
            return std::pair(total, sources);
        };
        const auto expected = [&](Plain& x) {
            return Holds(slopes(x, [&] { return probe(false).first.item<double>(); }), f64, difference_tolerance);
        };
        const auto [total, sources] = probe(true);
        const Tensors seconds = grad(total, sources, {.allow_unused = true});
        CHECK_THAT(seconds.back(), expected(upstream));
        for (size_t i = 0, position = 0; i < op.inputs.size(); ++i) {
            CAPTURE(i);
            if (sample.varies(i)) CHECK_THAT(seconds[position++], expected(sample.values[i]));
        }
    });
}

TEST_CASE("fused gradients, recorded gradients and gradients in f64 agree") {
    for_each_op([](const OpCase& op) {
        if (!op.differentiable()) return;
        Sample sample(op, f32, body_and_tail);
        const Tensors fused = gradients_of(op, sample.inputs(Tracked::yes)),
                      recorded = gradients_of(op, sample.inputs(Tracked::yes), {}, true);
        sample.dtype = f64;
        const Tensors wide_fused = gradients_of(op, sample.inputs(Tracked::yes)),
                      wide_recorded = gradients_of(op, sample.inputs(Tracked::yes), {}, true);
        for (size_t i = 0; i < fused.size(); ++i) {
            CAPTURE(i);
            CHECK_FALSE(fused[i].requires_grad());
            CHECK_THAT(recorded[i], near(fused[i], 1e-6));
            CHECK_THAT(wide_recorded[i], near(wide_fused[i], 1e-14));
            CHECK_THAT(fused[i], near(wide_fused[i].to(f32), 2e-5));
        }
    });
}

} // namespace reel::testing
