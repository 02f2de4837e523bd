// Stages that keep elements by their position: take, skip, shard and split.
#pragma once

#include <reel/data/traversal.hpp>

#include <array>

namespace reel::detail::pipeline {

using Halves = std::array<Ref<Source>, 2>;

Ref<Source> taken(const Ref<Source>& input, int64_t count);
Ref<Source> skipped(const Ref<Source>& input, int64_t count);
Ref<Source> sharded(const Ref<Source>& input, int64_t count, int64_t index);
Halves split_at(const Ref<Source>& input, int64_t count);
Halves split_by(const Ref<Source>& input, double fraction);

/// Rounds down, as for `0.8 * size`.
inline int64_t count_from(const char* stage, double count) {
    if ((count > 0 && count < 1) || !(count > -0x1p63 && count < 0x1p63))
        fail(stage, "needs a number of elements, not ", count, "; split takes a share");
    return static_cast<int64_t>(count);
}

inline void check_before_skip(const Source& stage) {
    if (stage.reshuffles && !stage.endless)
        fail("skip", "an earlier stage shuffles anew in each pass, so the skipped elements would come up in other "
                     "passes; use split, whose parts never overlap, or shuffle after skip");
}

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
#include <cmath>

namespace reel::detail::pipeline {

/// The positions first, first + step, ... before `stop`.
struct Positions {
    static constexpr int64_t no_stop = INT64_MAX;
    int64_t first = 0, stop = no_stop, step = 1;

    int64_t count_among(int64_t available) const {
        if (stop <= first) return 0;
        if (available == data::unknown || (available == data::infinite && stop == no_stop)) return available;
        const int64_t end = available == data::infinite ? stop : std::min(stop, available);
        return end <= first ? 0 : (end - first - 1) / step + 1;
    }
};

REEL_ON_DEMAND struct Subset final : Stream {
    StreamPtr input;
    Positions kept;
    /// So many elements must come, for a split that could not count them beforehand.
    int64_t needed;
    int64_t position = 0;

    Subset(StreamPtr stream, Positions positions, int64_t least)
        : input(std::move(stream)), kept(positions), needed(least) {}
    bool advance(Element& element) override {
        while (position < kept.stop && input->next(element))
            if (const int64_t past = position++ - kept.first; past >= 0 && past % kept.step == 0) return true;
        if (position < needed)
            fail("split", "the count ", needed, " is more than the ", std::exchange(position, needed),
                 " elements of this pass");
        return false;
    }
    void exchange(Archive& archive) override {
        archive.number(position, 0, kept.stop);
        input->exchange(archive);
    }
};

/// A part of a whole needs its input in the same order in every pass, or the parts would overlap.
REEL_ON_DEMAND Ref<Source> subset(const char* name, const Ref<Source>& input, Positions kept, bool is_part,
                                  int64_t needed = 0) {
    const auto start = [=](const Source& stage, Context context) {
        context.before_skip |= !is_part && kept.first > 0 && !stage.endless;
        return new Subset(stage.inputs[0]->open(is_part ? context.fixing(Draws::order) : context), kept, needed);
    };
    const Shape settings = kept.step > 1 ? Shape(kept.step, kept.first) : Shape(kept.first ? kept.first : kept.stop);
    Ref<Source> stage = new_stage(name, settings, {&input, 1}, kept.count_among(input->cardinality), start);
    stage->reshuffles &= !is_part;
    stage->endless &= kept.stop == Positions::no_stop;
    return stage;
}

REEL_BEGIN_OPS(Subset)
REEL_OP(Ref<Source>) taken(const Ref<Source>& input, int64_t count) {
    return count < 0 ? input : subset("take", input, {.stop = count}, false);
}

REEL_OP(Ref<Source>) skipped(const Ref<Source>& input, int64_t count) {
    if (count == 0) return input;
    if (count < 0) return taken(input, 0);
    check_before_skip(*input);
    return subset("skip", input, {.first = count}, false);
}

REEL_OP(Ref<Source>) sharded(const Ref<Source>& input, int64_t count, int64_t index) {
    require_positive("shard", "the number of shards", count);
    if (index < 0 || index >= count) fail("shard", "the index must be in [0, ", count - 1, "], not ", index);
    return count == 1 ? input : subset("shard", input, {.first = index, .step = count}, true);
}

REEL_OP(Halves) split_at(const Ref<Source>& input, int64_t count) {
    if (input->endless)
        fail("split", "the dataset is endless, so its elements would come up in both parts; split before repeat");
    if (count < 0) fail("split", "the count must not be negative, as ", count, " is");
    if (input->cardinality >= 0 && count > input->cardinality)
        fail("split", "the count ", count, " is more than the ", input->cardinality, " elements");
    const int64_t needed = input->cardinality == data::unknown ? count : 0;
    return {subset("first of split", input, {.stop = count}, true, needed),
            subset("rest of split", input, {.first = count}, true, needed)};
}

REEL_OP(Halves) split_by(const Ref<Source>& input, double fraction) {
    detail::fraction("split", "the fraction", fraction);
    int64_t count = input->cardinality;
    if (count == data::unknown && !input->endless) {
        const Traversal all(subset("split", input, {}, true), Purpose::look);
        count = 0;
        for (Element element; all.next(element);) ++count;
    }
    return split_at(input, std::llround(fraction * static_cast<double>(count)));
}
REEL_END_OPS(Subset)

} // namespace reel::detail::pipeline
#endif
