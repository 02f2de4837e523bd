// No result or gradient depends on how the inputs lie in memory or on the number of threads, and no input changes.
#include "gradients.hpp"
#include "properties.hpp"

#include <reel/ops/arithmetic.hpp>

#include <algorithm>

namespace reel::testing {
namespace {

enum class Scatter : std::uint8_t { none, transposed, stepped, cut, first_expanded, last_expanded };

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

Tensors upstream_for(const Tensors& outputs, Scatter scatter = Scatter::none) {
    Random random(1);
    std::vector<Input> weights = weights_for(tracked_among(outputs), random);
    for (Input& weight : weights) weight.layout = layout_of(scatter, weight.values.rank());
    return tensors_of(weights);
}

Tensors gradients_of(const Tensors& outputs, const Tensors& upstream, const Arguments& arguments) {
    return weighted_gradients(tracked_among(outputs), upstream, tracked_among(arguments.tensors));
}

double coarsest_epsilon(const Tensors& outputs, DType dtype) {
    double result = epsilon(dtype);
    for (const Tensor& output : outputs) result = std::max(result, epsilon(output.dtype()));
    return result;
}

/// Scatters input `only`, or all of them.
void check_scattered(const Row& row, const Sample& original, DType dtype, Scatter scatter, std::optional<size_t> only) {
    Sample strided = original, packed = original;
    for (size_t i = 0; i < strided.inputs.size(); ++i) {
        Input& input = strided.inputs[i];
        if (only.value_or(i) != i || (scatter > Scatter::cut && !input.expandable)) continue;
        input.layout = layout_of(scatter, input.values.rank());
        packed.inputs[i].values = plain(input.tensor());
    }
    const Arguments arguments(strided), packed_arguments(packed);
    const Tensors outputs = row.call(arguments), expected = row.call(packed_arguments);
    const std::string what = detail::joined("scatter ", static_cast<int>(scatter), only ? " of one input" : "");
    const double unit = coarsest_epsilon(outputs, dtype);
    // Sums may take their terms in another order, and expanded terms do not cancel.
    const double ulps = row.is_elementwise || row.allowed_ulps == 0 ? 0 : std::max(64., 4 * row.allowed_ulps);
    require_near(what, outputs, expected, ulps * unit);
    require_near("gradients with " + what,
                 gradients_of(outputs, upstream_for(outputs, std::min(scatter, Scatter::cut)), arguments),
                 gradients_of(expected, upstream_for(expected), packed_arguments), std::max(256., ulps) * unit);
}

/// An op may add its gradient straight into one that is there already, which a single call never reaches.
void check_two_calls(const Row& row, const Sample& original, DType dtype, Scatter scatter) {
    Sample sample = original;
    for (Input& input : sample.inputs) input.layout = layout_of(scatter, input.values.rank());
    const Arguments arguments(sample);
    const Tensors once = row.call(arguments);
    Tensors twice = row.call(arguments), upstream = upstream_for(once, scatter), expected;
    for (const Tensor& gradient : gradients_of(once, upstream, arguments)) expected.push_back(2 * gradient);
    for (const Tensor& output : row.call(arguments)) twice.push_back(output);
    for (const Tensor& weight : upstream_for(once, scatter)) upstream.push_back(weight);
    require_near("the gradients of two calls", gradients_of(twice, upstream, arguments), expected,
                 256 * coarsest_epsilon(once, dtype));
}

} // namespace

void check_layouts(const Row& row) {
    if (row.is_random) return;
    for (const DType dtype : {u8, i64, f32, f64})
        for_samples(row, {dtype, Size::past_vector}, 2, [&](const Sample& sample) {
            for (const Scatter scatter : {Scatter::transposed, Scatter::stepped, Scatter::cut, Scatter::first_expanded,
                                          Scatter::last_expanded}) {
                check_scattered(row, sample, dtype, scatter, std::nullopt);
                for (size_t only = 0; sample.inputs.size() > 1 && only < sample.inputs.size(); ++only)
                    check_scattered(row, sample, dtype, scatter, only);
                if (scatter <= Scatter::cut && is_floating(dtype)) check_two_calls(row, sample, dtype, scatter);
            }
        });
}

void check_threads(const Row& row) {
    if (row.is_random) return;
    const auto check = [&](const Sample& sample) {
        const Arguments arguments(sample);
        const Tensors upstream = upstream_for(row.call(arguments));
        const auto results_with = [&](int count) {
            const Threads threads(count);
            Tensors results = row.call(arguments);
            for (const Tensor& gradient : gradients_of(results, upstream, arguments)) results.push_back(gradient);
            return results;
        };
        const Tensors alone = results_with(1);
        for (const int count : {2, 3, 7}) {
            const std::string what = detail::joined("with ", count, " threads");
            const Tensors shared = results_with(count);
            require_near(what, shared, alone, row.has_shared_sums ? 1e-3 : 0);
            if (row.has_shared_sums) require_near(what + " again", shared, results_with(count), 0);
        }
    };
    for (const DType dtype : {f32, i32, boolean})
        if (for_samples(row, {dtype, Size::threaded}, row.is_elementwise ? 2 : 4, check) > 0) return;
    throw Violation(row.name + ": reel refused every large sample");
}

void check_inputs_unchanged(const Row& row) {
    for (const DType dtype : {i64, f32})
        for_samples(row, {dtype, Size::past_vector}, 3, [&](const Sample& sample) {
            const Arguments arguments(sample);
            const Tensors outputs = row.call(arguments), upstream = upstream_for(outputs);
            gradients_of(outputs, upstream, arguments);
            require_near("an input after the call", arguments.tensors, Arguments(sample).tensors, 0);
            require_near("the upstream after the pass", upstream, upstream_for(outputs), 0);
            if (!row.is_random) require_near("a result after the pass", outputs, row.call(arguments), 0);
        });
}

} // namespace reel::testing
