#pragma once

#include <reel/data/repeat.hpp>
#include <reel/data/shuffle.hpp>

namespace reel::data {

struct SampleOptions {
    /// One for each dataset; they need not add up to 1. Without any, all are alike.
    std::vector<double> weights = {};
    /// Without one, the choices follow from `manual_seed`.
    std::optional<uint64_t> seed = {};
    /// Ends when a chosen dataset has ended. Otherwise the others go on.
    bool stop_on_empty_dataset = false;
};

} // namespace reel::data

namespace reel::detail::pipeline {

Ref<Source> sampled(LeanSpan<const Ref<Source>> inputs, const data::SampleOptions& options);

#if REEL_DEFINITIONS
REEL_ON_DEMAND struct Sample final : Stream {
    std::vector<StreamPtr> inputs;
    /// 0 once an input has ended.
    std::vector<double> weights;
    bool stop_on_empty;
    uint64_t key;
    int64_t draws = 0;

    Sample(const Source& stage, const Context& context, const data::SampleOptions& options)
        : weights(options.weights), stop_on_empty(options.stop_on_empty_dataset), key(context.key) {
        for (const Ref<Source>& input : stage.inputs) inputs.push_back(input->open(context.nested(inputs.size())));
    }

    /// Past the inputs if all have ended.
    size_t choose() {
        double total = 0;
        for (const double weight : weights) total += weight;
        double rest = total * static_cast<double>(random_bits(key, draws++) >> 11) * 0x1p-53;
        size_t chosen = weights.size();
        for (size_t i = 0; i < weights.size() && rest >= 0; ++i) {
            if (weights[i] > 0) chosen = i;
            rest -= weights[i];
        }
        return chosen;
    }

    bool advance(Element& element) override {
        for (size_t chosen = choose(); chosen < inputs.size(); chosen = choose()) {
            if (inputs[chosen]->next(element)) return true;
            for (size_t i = 0; i < weights.size(); ++i)
                if (stop_on_empty || i == chosen) weights[i] = 0;
        }
        return false;
    }
    void exchange(Archive& archive) override {
        archive.number(draws);
        for (double& weight : weights)
            if (!archive.flag(weight > 0)) weight = 0;
        for (const StreamPtr& input : inputs) input->exchange(archive);
    }
};

REEL_BEGIN_OPS(Sample)
REEL_OP(Ref<Source>) sampled(LeanSpan<const Ref<Source>> inputs, const data::SampleOptions& options) {
    constexpr const char* name = "sample_from_datasets";
    data::SampleOptions kept = options;
    kept.weights.clear();
    if (!options.weights.empty() && options.weights.size() != inputs.size())
        fail(name, "there are ", inputs.size(), " datasets but ", options.weights.size(), " weights");
    std::vector<Ref<Source>> possible;
    for (size_t i = 0; i < inputs.size(); ++i) {
        const double weight = options.weights.empty() ? 1 : options.weights[i];
        if (!(weight >= 0 && weight < 1e290))
            fail(name, "weight ", i, " must be finite and not negative, not ", weight);
        if (weight == 0) continue;
        possible.push_back(inputs[i]);
        kept.weights.push_back(weight);
    }
    if (possible.empty()) fail(name, "needs at least one dataset with a weight above 0");
    const auto is_endless = [](const Ref<Source>& input) { return input->cardinality == data::infinite; };
    const bool may_stop = options.stop_on_empty_dataset && !std::all_of(possible.begin(), possible.end(), is_endless);
    const auto start = [kept](const Source& stage, const Context& context) { return new Sample(stage, context, kept); };
    return ordering(new_stage(name, {}, possible, may_stop ? data::unknown : total_cardinality(possible), start),
                    {.seed = options.seed});
}
REEL_END_OPS(Sample)
#endif

} // namespace reel::detail::pipeline
