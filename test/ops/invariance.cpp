// No op's result or gradient depends on how its inputs lie in memory, or on the number of threads.
#include "op_case.hpp"

#include <cstring>

namespace reel::testing {
namespace {

enum class Scatter { transposed, stepped, cut, first_expanded, last_expanded };

Layout layout_of(Scatter scatter, int rank) {
    Layout layout;
    for (int axis = 0; axis < rank; ++axis) {
        const bool expanded = (scatter == Scatter::first_expanded && axis == 0) ||
                              (scatter == Scatter::last_expanded && axis == rank - 1);
        layout.order.push_back(scatter == Scatter::transposed ? rank - 1 - axis : axis);
        layout.steps.push_back(expanded ? 0 : scatter == Scatter::stepped ? 2 : 1);
        layout.margins.push_back(scatter == Scatter::cut ? 1 : 0);
    }
    return layout;
}

/// Scatters input `only`, or all of them.
void check_scattered(const OpCase& op, DType dtype, Scatter scatter, std::optional<size_t> only) {
    Sample sample(op, dtype, body_and_tail);
    const Tracked tracked = is_floating(dtype) && op.differentiable() ? Tracked::yes : Tracked::no;
    Tensors inputs = sample.inputs(tracked);
    for (size_t i = 0; i < inputs.size(); ++i) {
        if (only.value_or(i) != i) continue;
        inputs[i] = sample.input(i, layout_of(scatter, inputs[i].rank()), tracked);
        sample.values[i] = plain(inputs[i]);
    }
    const Tensors packed = sample.inputs(tracked);
    const Tensor output = op.call(inputs);
    // Sums may take their terms in another order, and expanded terms do not cancel.
    const double tolerance = op.elementwise ? 0 : 4 * op.ulps * epsilon(dtype);
    CHECK_THAT(output, near(op.call(packed), tolerance));
    if (tracked == Tracked::no) return;
    const Layout upstream = layout_of(std::min(scatter, Scatter::cut), output.rank());
    const Tensors gradients = gradients_of(op, inputs, upstream), expected = gradients_of(op, packed);
    for (size_t i = 0; i < gradients.size(); ++i) CHECK_THAT(gradients[i], near(expected[i], 256 * epsilon(dtype)));
}

bool same_bits(const Tensor& a, const Tensor& b) {
    const Tensor left = contiguous(a), right = contiguous(b);
    return a.shape() == b.shape() && a.dtype() == b.dtype() &&
           std::memcmp(left.layout().data, right.layout().data, left.layout().bytes()) == 0;
}

} // namespace

TEST_CASE("strided inputs act as their contiguous copies, forward and backward") {
    for_each_op([](const OpCase& op) {
        for (const DType dtype : {u8, i64, f32, f64})
            for (const Scatter scatter : {Scatter::transposed, Scatter::stepped, Scatter::cut, Scatter::first_expanded,
                                          Scatter::last_expanded}) {
                if (!op.result_dtype(dtype)) continue;
                CAPTURE(dtype, scatter);
                check_scattered(op, dtype, scatter, std::nullopt);
                for (size_t only = 0; op.inputs.size() > 1 && only < op.inputs.size(); ++only) {
                    CAPTURE(only);
                    check_scattered(op, dtype, scatter, only);
                }
            }
    });
}

TEST_CASE("large inputs give the same results with 1, 2, 3 and 7 threads, forward and backward") {
    for_each_op([](const OpCase& op) {
        int64_t per_n = 1;
        for (const Plain& input : Sample(op, f32, 1).values) per_n = std::max(per_n, input.size());
        const Tensors inputs = Sample(op, f32, 130'003 / per_n).inputs(Tracked::yes);
        const Tensor upstream = upstream_for(op.call(inputs));
        const auto results_with = [&](int count) {
            const Threads threads(count);
            const Tensor output = op.call(inputs);
            Tensors results;
            if (op.differentiable()) results = grad(output, tracked_among(inputs), {.grad_output = upstream});
            results.push_back(output);
            return results;
        };
        const Tensors alone = results_with(1);
        for (const int count : {2, 3, 7}) {
            const Tensors shared = results_with(count), expected = op.shares_sums ? results_with(count) : alone;
            for (size_t i = 0; i < alone.size(); ++i) {
                CAPTURE(count, i);
                CHECK(same_bits(shared[i], expected[i]));
                if (op.shares_sums) CHECK_THAT(shared[i], near(alone[i], 1e-3));
            }
        }
    });
}

} // namespace reel::testing
