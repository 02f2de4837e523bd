// Stages that make a dataset of each element.
#pragma once

#include <reel/data/source.hpp>
#include <reel/data/typed.hpp>

namespace reel::data {

struct InterleaveOptions {
    /// How many of the datasets are open at once. The default is the same on every machine, so that the order is too.
    int64_t cycle_length = 4;
    /// How many elements each gives at its turn.
    int64_t block_length = 1;
    /// Other than 1, the open datasets are read ahead in the background. The order stays.
    int parallel = 1;
};

} // namespace reel::data

namespace reel::detail::pipeline {

Ref<Source> interleaved(const char* name, const Ref<Source>& input, const Ref<Function<Ref<Source>>>& expand,
                        const data::InterleaveOptions& options);

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
#include <reel/data/draw_scope.hpp>
#include <reel/data/prefetch.hpp>
#include <reel/data/subset.hpp>

namespace reel::detail::pipeline {

template <class Options>
struct Interleave final : Stream {
    struct Slot {
        /// What the dataset was made of, and where that came in the input. Restoring makes it again.
        Element seed;
        int64_t index = 0;
        Ref<Source> source;
        StreamPtr stream;
    };

    Context context;
    StreamPtr input;
    Function<Ref<Source>>& expand;
    Options options;
    /// Grows with the data, never to the nominal length.
    std::vector<Slot> slots;
    int64_t turn = 0, given = 0, opened = 0, open_slots = 0;
    bool input_ended = false;

    Interleave(const Source& source, const Context& outer, Function<Ref<Source>>& function, Options chosen)
        : context(outer), input(source.open(outer.for_deciding_input())), expand(function), options(chosen) {}

    void open(Slot& slot) {
        {
            const DrawScope draws(context.key, slot.index);
            Element seed = slot.seed;
            slot.source = expand(seed);
        }
        // No stage after this one could know these when it was made.
        if (context.before_skip && !context.fixes_order) check_before_skip(*slot.source);
        if (slot.source->endless || slot.source->generates) context.plan->met_endless = true;
        const Context inner = context.nested(context.key).nested(slot.index);
        if (options.parallel == 1)
            slot.stream = slot.source->open(inner);
        else
            slot.stream.reset(new_read_ahead<Options>(
                *slot.source, inner, 2 * std::min(options.block_length, longest_run), 4 * longest_run));
        ++open_slots;
    }

    void fill(Slot& slot) {
        input_ended = input_ended || !input->next(slot.seed);
        if (input_ended) return;
        slot.index = opened++;
        open(slot);
    }

    void pass_turn() {
        given = 0;
        ++turn;
        if (turn < (input_ended ? std::ssize(slots) : options.cycle_length)) return;
        turn = 0;
        // Or one long dataset would pay for all the empty slots at each of its turns.
        if (input_ended) std::erase_if(slots, [](const Slot& slot) { return !slot.stream; });
    }

    bool advance(Element& element) override {
        while (!input_ended || open_slots > 0) {
            if (turn == std::ssize(slots)) slots.emplace_back();
            Slot& slot = slots[turn];
            if (!slot.stream) fill(slot);
            if (slot.stream && slot.stream->next(element)) {
                if (++given >= options.block_length) pass_turn();
                return true;
            }
            open_slots -= slot.stream != nullptr;
            slot.stream.reset();
            slot = {};
            pass_turn();
        }
        return false;
    }

    void exchange(Archive& archive) override {
        slots.resize(archive.count(slots.size()));
        archive.number(turn, 0, std::ssize(slots));
        archive.number(given);
        archive.number(opened);
        input_ended = archive.flag(input_ended);
        for (Slot& slot : slots) {
            if (!archive.flag(slot.stream != nullptr)) continue;
            archive.present_element(slot.seed);
            archive.number(slot.index);
            if (archive.restoring()) open(slot);
            archive.stages(*slot.source);
            slot.stream->exchange(archive);
        }
        input->exchange(archive);
    }
};

REEL_BEGIN_OPS(Interleave)
REEL_OP(Ref<Source>) interleaved(const char* name, const Ref<Source>& input, const Ref<Function<Ref<Source>>>& expand,
                                 const data::InterleaveOptions& options) {
    require_positive(name, "the cycle length", options.cycle_length);
    require_positive(name, "the block length", options.block_length);
    if (options.parallel != data::autotune) require_positive(name, "parallel", options.parallel);
    const auto start = [=](const Source& stage, const Context& context) {
        return new Interleave<data::InterleaveOptions>(*stage.inputs[0], context, *expand, options);
    };
    const Shape settings{options.cycle_length, options.block_length, int{options.parallel != 1}};
    return drawing(new_stage(name, settings, {&input, 1}, data::unknown, start), Draws::order);
}
REEL_END_OPS(Interleave)

} // namespace reel::detail::pipeline
#endif
