// Cuts a pipeline in two: the stages that decide which samples make a batch, which every rank runs alike, and those
// that work on samples, which each rank runs on its own. A map gives the same elements before or after a stage that
// only picks them by position, so maps can be moved behind those.
#pragma once

#include <reel/data/draw_scope.hpp>
#include <reel/data/stacking.hpp>
#include <reel/data/traversal.hpp>

namespace reel::detail::sharing {

using namespace pipeline;

/// Which of how many ranks.
struct Seat {
    int64_t rank = 0, ranks = 1;

    /// Of a batch of so many samples. The first ranks take one more.
    int64_t rows_of(int64_t samples) const { return samples / ranks + (rank < samples % ranks); }
    int64_t first_row_of(int64_t samples) const { return samples / ranks * rank + std::min(rank, samples % ranks); }
};

/// A stage behind another input. It draws as the original would from its element `first` on, but otherwise on each
/// rank.
inline Ref<Source> moved(const Ref<Source>& original, const Ref<Source>& input, int64_t rank = 0, int64_t first = 0) {
    const auto start = [=](const Source& stage, Context context) {
        const uint64_t key = original->key_in(context);
        context.key = DrawScope::key_from(rank > 0 ? mixed(key, rank) : key, first);
        return original->start(stage, context);
    };
    Ref<Source> copy = new_stage(original->name, original->settings, {&input, 1}, original->cardinality, start);
    copy->endless = original->endless;
    copy->drops_remainder = original->drops_remainder;
    return copy;
}

/// Makes batches that are not stacked: the components of one sample follow those of another.
struct Bundle final : Stream {
    StreamPtr input;
    const Source& stage;

    Bundle(const Source& source, const Context& context) : input(source.inputs[0]->open(context)), stage(source) {}
    bool advance(Element& bundle) override {
        Element first, sample;
        bundle = new_element(0);
        Record& record = *bundle.record;
        for (int64_t& count = record.batching.samples; count < stage.settings[0] && input->next(sample); ++count) {
            if (count == 0) first = sample, record.names = sample.record->names;
            for (size_t i = 0; i < first.size(); ++i)
                record.components.push_back(component_of(sample, matching_index("batch", first, i, sample)));
        }
        return record.batching.samples >= (stage.drops_remainder ? stage.settings[0] : 1);
    }
    void exchange(Archive& archive) override { input->exchange(archive); }

    static Element sample_in(const Element& bundle, int64_t index) {
        const Record& record = *bundle.record;
        const size_t size = bundle.size() / record.batching.samples;
        Element sample = new_element(size, record.names);
        // A saved position pads the names to the number of components.
        if (record.names && record.names->list.size() > size)
            sample.record->names = names_of("batch", {&record.names->list[0], &record.names->list[size]});
        for (size_t i = 0; i < size; ++i) sample.record->components[i] = record.components[index * size + i];
        return sample;
    }
};

struct Division {
    /// Gives whole batches, or bundles if there is a `batching`.
    Ref<Source> common;
    /// A rank's own stages, each list with the last first.
    std::vector<Ref<Source>> on_samples = {}, on_batches = {};
    Ref<Source> batching = {};
};

inline Division divided(const Ref<Source>& batches) {
    Division parts{batches};
    std::vector<Ref<Source>> picking;
    const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
        return std::find(names.begin(), names.end(), parts.common->name) != names.end();
    };
    for (Ref<Source>& stage = parts.common;; stage = stage->inputs[0]) {
        if (is_one_of({"map", "parallel map", "prefetch"})) {
            (parts.batching ? parts.on_samples : parts.on_batches).push_back(stage);
            continue;
        }
        if (!parts.batching && is_one_of({"batch", "padded_batch"}))
            parts.batching = stage;
        else if (!is_one_of({"shuffle", "repeat", "take", "skip", "shard", "first of split", "rest of split"}))
            break;
        picking.push_back(stage);
    }
    // Stacking all rows of a table costs less than bundling them.
    if (parts.on_samples.empty()) parts.batching = {};
    for (auto stage = picking.rbegin(); stage != picking.rend(); ++stage) {
        const Source& original = **stage;
        if (&original != parts.batching.get()) {
            parts.common = moved(*stage, parts.common);
            continue;
        }
        parts.common =
            new_stage(original.name, original.settings, {&parts.common, 1}, original.cardinality,
                      [](const Source& source, const Context& context) { return new Bundle(source, context); });
        parts.common->drops_remainder = original.drops_remainder;
    }
    return parts;
}

} // namespace reel::detail::sharing
