// First and second gradients against finite differences, and the ways to compute a gradient against each other.
#include "gradients.hpp"
#include "properties.hpp"

#include <algorithm>
#include <cmath>

namespace reel::testing {
namespace {

/// Far below f32's precision, so that a step taken in f32 on the way to an f64 gradient shows.
constexpr double difference_tolerance = 2e-9;
constexpr Regime smooth{f64, Size::tiny};

double weighted_sum(const Tensors& tensors, const std::vector<Input>& weights) {
    double total = 0;
    for (size_t i = 0; i < tensors.size(); ++i) {
        const Plain x = plain(tensors[i]);
        for (int64_t at = 0; at < std::min(x.size(), weights[i].values.size()); ++at)
            total += x.values[at] * weights[i].values.values[at];
    }
    return total;
}

bool all_f64(const Tensors& tensors) {
    return std::ranges::all_of(tensors, [](const Tensor& x) { return x.dtype() == f64; });
}

/// Counts the slopes that were compared, and those too near a kink or a pole to be.
class Slopes {
public:
    /// Central differences of the fourth order in each element of `x`, which `f` reads.
    void compare(const char* what, const Tensor& gradient, Input& x, const std::function<double()>& f) {
        constexpr double step = 0x1p-12;
        const Plain found = plain(gradient);
        const double rounding = std::abs(f()) * 8 * epsilon(f64) / step;
        for (int64_t i = 0; i < found.size(); i += 1 + found.size() / 40) {
            const double centre = x.values.values[i];
            const auto rise = [&](int steps) {
                x.values.values[i] = centre + steps * step;
                const double above = f();
                x.values.values[i] = centre - steps * step;
                return above - f();
            };
            const double one = rise(1), two = rise(2), four = rise(4);
            x.values.values[i] = centre;
            const double slope = (8 * one - two) / (12 * step),
                         doubt = std::abs(slope - (8 * two - four) / (24 * step));
            const bool rough = !(doubt < 1e-6 * (1 + std::abs(slope)));
            ++(rough ? rough_ : compared_);
            const double allowed = difference_tolerance * (1 + std::abs(slope)) + 4 * doubt + rounding;
            if (!rough && !(std::abs(found.values[i] - slope) <= allowed))
                throw Violation(detail::joined("the ", what, " gradient in element ", i, " of ", x.name, " = ", centre,
                                               " is ", found.values[i], ", off finite differences by ",
                                               found.values[i] - slope));
        }
    }

    void require_most_compared(const Row& row) const {
        if (rough_ > compared_) throw Violation(row.name + ": not smooth at most ordinary values; give it a domain");
    }

private:
    int64_t compared_ = 0, rough_ = 0;
};

Tensors first_gradients(const Row& row, const Sample& sample, bool create_graph) {
    const Arguments arguments(sample);
    const Tensors outputs = tracked_among(row.call(arguments));
    Random random(1);
    return weighted_gradients(outputs, tensors_of(weights_for(outputs, random)), tracked_among(arguments.tensors),
                              create_graph);
}

/// Computed in f64, and rounded to the dtypes of the inputs.
Tensors gradients_by_f64(const Row& row, const Sample& sample) {
    Sample wide = sample;
    for (Input& input : wide.inputs)
        if (input.dtype == f32) input.dtype = f64;
    Tensors gradients = first_gradients(row, wide, false);
    const Tensors inputs = tracked_among(Arguments(sample).tensors);
    for (size_t i = 0; i < inputs.size(); ++i) gradients[i] = gradients[i].to(inputs[i].dtype());
    return gradients;
}

/// Nothing if the results are not differentiable, or too coarse for differences.
std::vector<Input> smooth_upstream(const Row& row, const Sample& sample) {
    const Tensors outputs = tracked_among(row.call(Arguments(sample)));
    Random random(1);
    return !row.is_random && all_f64(outputs) ? weights_for(outputs, random) : std::vector<Input>{};
}

} // namespace

void check_first_gradients(const Row& row) {
    Slopes slopes;
    for_samples(row, smooth, 6, [&](Sample& sample) {
        const std::vector<Input> upstream = smooth_upstream(row, sample);
        if (upstream.empty()) return;
        const Tensors together = first_gradients(row, sample, false);
        for (size_t i = 0, position = 0; i < sample.inputs.size(); ++i) {
            if (sample.inputs[i].tracked == Tracked::no) continue;
            const Tensor& gradient = together[position++];
            if (gradient.dtype() != f64) continue;
            slopes.compare("first", gradient, sample.inputs[i],
                           [&] { return weighted_sum(tracked_among(row.call(Arguments(sample))), upstream); });
            // With one input tracked, the tape saves only what that gradient says it reads.
            Sample alone = sample;
            for (size_t other = 0; other < alone.inputs.size(); ++other)
                if (other != i) alone.inputs[other].tracked = Tracked::no;
            if (smooth_upstream(row, alone).size() == upstream.size())
                require_near("with one input tracked", first_gradients(row, alone, false), {gradient}, 1e-14);
        }
    });
    slopes.require_most_compared(row);
}

void check_second_gradients(const Row& row) {
    Slopes slopes;
    for_samples(row, smooth, 4, [&](Sample& sample) {
        std::vector<Input> upstream = smooth_upstream(row, sample);
        if (upstream.empty() || !all_f64(tracked_among(Arguments(sample).tensors))) return;
        std::vector<Input*> varied;
        for (Input& input : sample.inputs)
            if (input.tracked == Tracked::yes) varied.push_back(&input);
        for (Input& weight : upstream) {
            weight.tracked = Tracked::yes;
            varied.push_back(&weight);
        }
        Tensors sources;
        const auto firsts = [&](bool create_graph) {
            const Arguments arguments(sample);
            const Tensors inputs = tracked_among(arguments.tensors), weights = tensors_of(upstream);
            sources = inputs;
            sources.insert(sources.end(), weights.begin(), weights.end());
            return weighted_gradients(tracked_among(row.call(arguments)), weights, inputs, create_graph);
        };
        const Tensors recorded = firsts(true);
        Random random(5);
        const std::vector<Input> probes = weights_for(recorded, random);
        const Tensors seconds = weighted_gradients(recorded, tensors_of(probes), sources);
        for (size_t i = 0; i < varied.size(); ++i)
            slopes.compare("second", seconds[i], *varied[i], [&] { return weighted_sum(firsts(false), probes); });
    });
    slopes.require_most_compared(row);
}

void check_gradient_paths(const Row& row) {
    if (row.is_random) return;
    for (const DType dtype : floating_dtypes)
        for_samples(row, {dtype, Size::past_vector}, 3, [&](const Sample& sample) {
            const Tensors fused = first_gradients(row, sample, false);
            if (!tracked_among(fused).empty()) throw Violation("a gradient is tracked without create_graph");
            require_near("recorded against fused gradients", first_gradients(row, sample, true), fused,
                         std::max(32., 4 * row.allowed_ulps) * epsilon(dtype));
            if (dtype == f32) require_near("gradients in f32 against f64", fused, gradients_by_f64(row, sample), 2e-5);
        });
}

} // namespace reel::testing
