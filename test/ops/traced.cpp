// Every row of the table, traced on one sample and then called on other values; and saved and reloaded.
#include "../graph/reloaded.hpp"
#include "harness/export.hpp"
#include "harness/gradients.hpp"
#include "harness/properties.hpp"

#include <reel/reel.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>

namespace reel::testing {
namespace {

using Function = std::function<Tensors(const Tensors&)>;

constexpr int usual_samples = 40;

enum class Gradients : std::uint8_t { none, inside, second_inside, outside, second_outside, count };

struct Setup {
    Gradients gradients;
    /// Whether the op meets views of traced values, with gaps and an offset.
    bool views;
    /// Which inputs are constants that the function captures.
    std::function<bool(const Input&)> captures;
    bool reloads;
    bool in_branch = false;
};

/// Of the same signature, and as valid as before more often than not.
Sample with_other_values(Sample sample) {
    for (Input& input : sample.inputs) {
        std::ranges::reverse(input.values.values);
        for (double& value : input.values.values)
            value = input.dtype == boolean ? 1 - value : is_floating(input.dtype) ? value / 2 : value;
    }
    return sample;
}

/// The outputs of `f`, and then its gradients up to `order`. `one` makes the upstream as traced as itself.
Tensors with_gradients(const Function& f, const Tensors& inputs, int order, const Tensor& one) {
    Tensors all = f(inputs), last = all;
    Random random(1);
    for (int done = 0; done < order; ++done) {
        const Tensors outputs = tracked_among(last), sources = tracked_among(inputs);
        if (outputs.empty() || sources.empty()) break;
        Tensors weights = tensors_of(weights_for(outputs, random));
        for (Tensor& weight : weights) weight = weight * one;
        last = weighted_gradients(outputs, weights, sources, done + 1 < order);
        all.insert(all.end(), last.begin(), last.end());
    }
    return all;
}

/// The arguments of the function that is traced: the inputs that it does not capture, and then the number 1.
Tensors arguments_for(const Sample& sample, const Setup& setup) {
    Tensors arguments;
    for (const Input& input : sample.inputs)
        if (!setup.captures(input)) arguments.push_back(input.tensor());
    arguments.push_back(tensor(1.F));
    return arguments;
}

Function function_for(const Row& row, const Sample& sample, const Setup& setup) {
    const Function call = [&, captured = Arguments(sample)](const Tensors& given) {
        Arguments arguments = captured;
        for (size_t i = 0, next = 0; i < sample.inputs.size(); ++i) {
            Tensor& x = arguments.tensors[i];
            if (!setup.captures(sample.inputs[i])) x = given[next++];
            if (setup.views) x = select(stack({x, x}, -1), -1, 1);
        }
        return row.call(arguments);
    };
    Function whole = [&, call](const Tensors& given) {
        std::optional<NoGrad> untracked;
        if (setup.gradients == Gradients::none) untracked.emplace();
        const int order = setup.gradients == Gradients::inside          ? 1
                          : setup.gradients == Gradients::second_inside ? 2
                                                                        : 0;
        return with_gradients(call, given, order, given.back());
    };
    if (!setup.in_branch) return whole;
    return [whole](const Tensors& given) { return cond(given.back() > 0, whole, whole, given); };
}

struct Answer {
    std::string refusal;
    Tensors tensors;
    Generator::State draws;
};

Answer answer_of(const Function& f, const Tensors& arguments, const Setup& setup) {
    const int order = setup.gradients == Gradients::outside ? 1 : setup.gradients == Gradients::second_outside ? 2 : 0;
    manual_seed(1);
    try {
        return {"", with_gradients(f, arguments, order, arguments.back()), default_generator().state()};
    } catch (const Error& error) {
        return {error.what(), {}, {}};
    }
}

/// It also shows that the loader knows each op, and takes no op for another.
void require_same_when_reloaded(const Graph& graph, const Tensors& arguments, const Setup& setup, double tolerance) {
    const Graph loaded = reloaded(graph);
    const Answer expected = answer_of(graph, arguments, setup), found = answer_of(loaded, arguments, setup);
    if (found.refusal != expected.refusal) throw Violation("the reloaded graph refuses: " + found.refusal);
    require_near("the reloaded results", found.tensors, expected.tensors, tolerance);
    if (found.draws != expected.draws) throw Violation("the reloaded graph draws another number of keys");
}

double tolerance_for(const Row& row, const Sample& sample, const Tensors& results, const Setup& setup) {
    if (row.is_random || (row.allowed_ulps == 0 && setup.gradients == Gradients::none)) return 0;
    double unit = 0;
    for (const Tensor& result : results) unit = std::max(unit, epsilon(result.dtype()));
    size_t most_terms = 0;
    for (const Input& input : sample.inputs) {
        unit = std::max(unit, epsilon(input.dtype));
        most_terms = std::max(most_terms, input.values.values.size());
    }
    // A traced argument is made dense, which may change the order of a sum.
    return (256 + 16 * std::sqrt(most_terms)) * unit;
}

enum class Outcome : std::uint8_t { agrees, not_compared, untraceable };

Outcome compare(const Row& row, const Sample& sample, const Setup& setup) {
    const Function eager = function_for(row, sample, setup);
    const auto traced = trace(eager);
    answer_of(traced, arguments_for(with_other_values(sample), setup), setup);
    const Tensors arguments = arguments_for(sample, setup);
    const Answer expected = answer_of(eager, arguments, setup), found = answer_of(traced, arguments, setup);
    if (!expected.refusal.empty()) {
        if (found.refusal.empty()) throw Violation("the trace takes what eager refuses: " + expected.refusal);
        return Outcome::not_compared;
    }
    if (!row.trace_refusal.empty() && found.refusal.find(row.trace_refusal) != std::string::npos)
        return Outcome::untraceable;
    // Some rows make a layer and call eval(), which a branch may not.
    if (setup.in_branch && found.refusal.find("eval()") != std::string::npos) return Outcome::not_compared;
    if (!found.refusal.empty()) throw Violation("the trace refuses: " + found.refusal);
    const double tolerance = tolerance_for(row, sample, expected.tensors, setup);
    require_near("the results", found.tensors, expected.tensors, tolerance);
    if (found.draws != expected.draws) throw Violation("the trace draws another number of keys");
    if (setup.reloads) require_same_when_reloaded(traced.graph(arguments), arguments, setup, tolerance);
    if (traced.trace_count() != 1) throw Violation("it was traced again for other values");
    return Outcome::agrees;
}

void check_traced(const Row& row, int samples) {
    int agreed = 0, untraceable = 0;
    for (int index = 0; index < samples; ++index) {
        Random random(index);
        Regime regime = regime_of(row, index % 67, random);
        const auto gradients = static_cast<Gradients>(index % static_cast<int>(Gradients::count));
        // Among extreme values, where a sum overflows depends on its order.
        if (regime.fill > Fill::ties && !(row.is_elementwise && gradients == Gradients::none)) regime.fill = Fill::ties;
        if (row.is_random) regime.fill = Fill::ordinary; // few other values are valid weights
        const Sample sample = row.draw(regime, index);
        const bool views = random.one_in(4), captures_first = random.one_in(4);
        // From outside, a branch's gradient is tracked even where eager's is a constant.
        const bool in_branch = gradients < Gradients::outside && random.one_in(3);
        const auto is_first = [&](const Input& input) { return captures_first && input.name == sample.inputs[0].name; };
        // A file holds a tracked constant as a plain one.
        const bool reloads =
            (index % 2 == 0 || samples > usual_samples) && !(captures_first && gradients >= Gradients::outside);
        try {
            const Outcome outcome = compare(row, sample, {gradients, views, is_first, reloads, in_branch});
            agreed += outcome == Outcome::agrees;
            if (outcome != Outcome::untraceable) continue;
            ++untraceable;
            // With a mask or counts that are constants, the shape is known.
            compare(row, sample,
                    {gradients, views, [](const Input& input) { return !is_floating(input.dtype); }, true});
        } catch (const std::runtime_error& error) {
            throw Violation(detail::joined(row.name, ", sample ", index, ": ", error.what(), "\n  ", text_of(sample)));
        }
    }
    if (5 * (agreed + untraceable) < samples) throw Violation(row.name + ": too few samples were compared");
    if (!row.trace_refusal.empty() && untraceable == 0) throw Violation(row.name + ": no trace was refused");
}

} // namespace

TEST_CASE("every row gives eager's results and gradients when it is traced, and when it is saved and reloaded") {
    const char* const samples = std::getenv("REEL_TRACED_SAMPLES");
    REQUIRE_FALSE(table().empty());
    for (const Row& row : table()) CHECK_NOTHROW(check_traced(row, samples ? std::stoi(samples) : usual_samples));
}

TEST_CASE("that check finds a value that a trace has kept") {
    CHECK_THROWS_AS(
        check_traced(unary("faulty", [](In x) { return x.is_traced() ? zeros_like(x) : x; }, "x"), 5), Violation);
}

} // namespace reel::testing
