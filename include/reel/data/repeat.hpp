// Passes that follow one another: over one input, or over several.
#pragma once

#include <reel/data/source.hpp>

namespace reel::detail::pipeline {

Ref<Source> repeated(const Ref<Source>& input, int64_t count);
Ref<Source> concatenated(LeanSpan<const Ref<Source>> inputs);
/// The cardinality of all their elements together.
int64_t total_cardinality(LeanSpan<const Ref<Source>> inputs);

#if REEL_DEFINITIONS
REEL_ON_DEMAND struct Rounds final : Stream {
    const Source& stage;
    Context context;
    /// Negative for ever.
    int64_t rounds;
    int64_t begun = 0;
    StreamPtr input;

    Rounds(const Source& source, const Context& opened, int64_t count)
        : stage(source), context(opened), rounds(count) {}
    void open(int64_t round) { input = stage.inputs[round % stage.inputs.size()]->open(context.nested(round)); }

    bool advance(Element& element) override {
        for (bool fresh = false; !input || !input->next(element); fresh = true) {
            input.reset();
            // Repeating an empty round for ever would never return. With a count, the next may well have elements.
            if (fresh && (rounds < 0 || stage.cardinality == 0)) rounds = begun;
            if (begun == rounds) return false;
            open(begun++);
        }
        return true;
    }
    void exchange(Archive& archive) override {
        const int64_t planned = rounds;
        archive.number(rounds, planned < 0 ? -1 : 0, INT64_MAX);
        // The number of rounds changes only as they end.
        archive.number(begun, rounds == planned ? 0 : rounds, rounds < 0 ? largest_counter : rounds);
        if (!archive.flag(input != nullptr)) return;
        if (archive.restoring()) open(begun - 1);
        input->exchange(archive);
    }
};

REEL_ON_DEMAND Ref<Source> in_rounds(const char* name, LeanSpan<const Ref<Source>> inputs, int64_t rounds,
                                     int64_t total) {
    return new_stage(name, rounds, inputs, total,
                     [=](const Source& stage, const Context& context) { return new Rounds(stage, context, rounds); });
}

REEL_DEFINE int64_t total_cardinality(LeanSpan<const Ref<Source>> inputs) {
    int64_t total = 0;
    for (const Ref<Source>& input : inputs) {
        if (input->cardinality == data::infinite) return data::infinite;
        if (total < 0 || input->cardinality < 0 || __builtin_add_overflow(total, input->cardinality, &total))
            total = data::unknown;
    }
    return total;
}

REEL_BEGIN_OPS(Rounds)
REEL_OP(Ref<Source>) repeated(const Ref<Source>& input, int64_t count) {
    const int64_t each = input->cardinality;
    int64_t total = each;
    if (each == 0 || count == 0)
        total = 0;
    else if (count < 0)
        total = data::infinite;
    else if (each > 0 && __builtin_mul_overflow(each, count, &total))
        total = data::unknown;
    return in_rounds("repeat", {&input, 1}, std::max<int64_t>(count, -1), total);
}

REEL_OP(Ref<Source>) concatenated(LeanSpan<const Ref<Source>> inputs) {
    if (inputs.empty()) fail("concatenate", "needs at least one dataset");
    return in_rounds("concatenate", inputs, std::ssize(inputs), total_cardinality(inputs));
}
REEL_END_OPS(Rounds)
#endif

} // namespace reel::detail::pipeline
