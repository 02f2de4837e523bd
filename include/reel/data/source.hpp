// What every stage of a dataset is made of: a Source, which is shared and holds no position, and a Stream for each
// pass.
#pragma once

#include <reel/data/element.hpp>
#include <reel/runtime/chore.hpp>

#include <memory>
#include <optional>

namespace reel::data {

/// What `cardinality()` gives when it is not a count.
inline constexpr int64_t infinite = -1, unknown = -2;

/// Of stages that follow one another. It keeps the stack small.
inline constexpr int max_stages = 1000;

} // namespace reel::data

namespace reel::detail::pipeline {

class Source;
class Stream;
using StreamPtr = std::unique_ptr<Stream>;

/// Writes a stream's state or reads it back. One function lists the state for both, so the two cannot disagree.
class Archive {
public:
    virtual bool restoring() const = 0;
    /// A number that is read back must lie in [least, most].
    virtual void number(int64_t& value, int64_t least = 0, int64_t most = largest_counter) = 0;
    /// Gives the saved number of things, each of which takes at least a byte.
    virtual size_t count(size_t things) = 0;
    virtual void text(std::string& value) = 0;
    /// It may be empty.
    virtual void element(Element& value) = 0;
    virtual void present_element(Element& value) = 0;
    /// That the stages which are read back are those that were saved.
    virtual void stages(const Source& source) = 0;
    virtual void elements(LeanVector<Element>& values) = 0;
    /// Saves a text that no state begins with. When restoring, says whether it comes next, and if so passes it.
    virtual bool mark(std::string_view text) = 0;

    bool flag(bool value) { return count(value) != 0; }

protected:
    ~Archive() = default;
};

/// One pass over a source, which must live while the pass is read.
class Stream {
public:
    virtual ~Stream() = default;
    /// False at the end, and from then on. After an exception, the next call goes on with the following element.
    bool next(Element& element) {
        if (chore_) chore_->stop_if_cancelled();
        return advance(element);
    }
    /// Lists the state, that of the inputs last. It restores only into a stream that has not been read.
    virtual void exchange(Archive& archive) = 0;
    /// A hint, before the first element: the reader stacks so many at a time.
    virtual void expect_batches(int64_t) {}

private:
    friend class Source;
    virtual bool advance(Element& element) = 0;

    /// The background work that reads this stream, if any.
    const Chore* chore_ = nullptr;
};

/// What a stage's random numbers decide.
enum class Draws : std::uint8_t { nothing, values, order };

/// Where a stage's random numbers stand.
struct Chance {
    /// Of the key that never changes, and of the key that follows `manual_seed`.
    uint64_t origin = 0, seed = 0;
    uint64_t passes = 0;
};

/// The random state that one iteration started with, for each stage that has any. Taking it all at the start keeps
/// later iterations independent of how far background work had come.
struct Plan {
    struct Entry {
        const Source* stage;
        Chance chance;
    };
    LeanVector<Entry> entries;
    /// Whether a stage's function has given a dataset that may never end.
    mutable std::atomic<bool> met_endless = false;
};

/// What a stage is told when it is opened.
struct Context {
    const Plan* plan;
    /// The background work that will read the stream.
    Chore* chore = nullptr;
    /// For the stage's own random numbers.
    uint64_t key = 0;
    /// Tell apart the times that one iteration opens a stage: all of them, and those since the draws were fixed.
    uint64_t round = 0, fixed_round = 0;
    bool fixes_order = false, fixes_values = false;
    /// Whether a `skip` follows that relies on one order in all passes.
    bool before_skip = false;

    /// For the input that is opened as number `index`.
    Context nested(uint64_t index) const;
    /// For an input that must give the same elements in the same order in every pass. `draws` is the least to fix.
    Context fixing(Draws draws) const;
    /// For an input whose values decide which elements come out.
    Context for_deciding_input() const {
        Context result = *this;
        result.fixes_values |= fixes_order;
        return result;
    }
};

/// A stage and the stages before it. Copies of a dataset and its iterators share it.
class Source : public Counted {
public:
    /// With the settings, it tells whether a saved position belongs to this stage.
    const char* name = nullptr;
    Shape settings;
    LeanVector<Ref<Source>> inputs;
    int64_t cardinality = data::unknown;
    int depth = 1;
    /// Whether this or an earlier stage is a generator, which may never end, and may wait for the world outside.
    bool generates = false;
    /// Whether it reads on for ever, even if the cardinality is unknown, as after a filter.
    bool endless = false;
    /// The tensors whose rows the stage gives. A saved position refers to them, and holds no copy.
    Ref<Record> table;
    /// Of a stage that makes batches, whose size is its setting.
    bool drops_remainder = false;
    /// Whether it gives one rank's share of its input. No stage may follow that.
    bool is_share = false;

    Draws draws = Draws::nothing;
    /// Whether the draws differ from pass to pass, and whether this or an earlier stage then gives another order.
    bool redraws = true, reshuffles = false;
    /// How often `manual_seed` had been called when the seed was taken; none if later calls do not matter.
    mutable std::optional<uint64_t> seeding;
    /// Kept here, so that every dataset built on this stage gets new draws too.
    mutable Chance chance;

    virtual ~Source() = default;
    StreamPtr open(Context context) const;
    /// For the stage's random numbers.
    uint64_t key_in(const Context& context) const;
    /// `stage` has the inputs and settings. It is this one, or a copy that stands elsewhere in a pipeline.
    virtual Stream* start(const Source& stage, const Context& context) const = 0;
    /// Lets the last stage change the plan of a pass, before anything is opened.
    virtual void settle(Plan&) const {}
};

void destroy(Source* source) noexcept;
Ref<Source> connected(Source* stage, const char* name, const Shape& settings, LeanSpan<const Ref<Source>> inputs,
                      int64_t cardinality);

/// `start(stage, context)` gives a new stream, which may refer to what `start` has captured.
template <class Start>
Ref<Source> new_stage(const char* name, const Shape& settings, LeanSpan<const Ref<Source>> inputs, int64_t cardinality,
                      Start start) {
    struct Stage final : Source {
        Start make;
        explicit Stage(Start&& start) : make(std::move(start)) {}
        Stream* start(const Source& stage, const Context& context) const override { return make(stage, context); }
    };
    return connected(new Stage(std::move(start)), name, settings, inputs, cardinality);
}

/// For a stage that opens its one input once, as it was opened itself: `start(input, context)` gives a new stream.
template <class Start>
Ref<Source> new_stage_after(const Ref<Source>& input, const char* name, const Shape& settings, int64_t cardinality,
                            Start start) {
    return new_stage(name, settings, {&input, 1}, cardinality,
                     [start = std::move(start)](const Source& stage, const Context& context) {
                         return start(stage.inputs[0]->open(context), context);
                     });
}

/// Says that the stage draws random numbers. Without a seed they follow from `manual_seed`.
Ref<Source> drawing(Ref<Source> stage, Draws draws, std::optional<uint64_t> seed = {});

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
#include <reel/base/threefry.hpp>
#include <reel/ops/generator.hpp>

namespace reel::detail::pipeline {

REEL_DEFINE void destroy(Source* source) noexcept { delete source; }

[[gnu::cold]] REEL_DEFINE Ref<Source> connected(Source* stage, const char* name, const Shape& settings,
                                                LeanSpan<const Ref<Source>> inputs, int64_t cardinality) {
    Ref<Source> result(stage);
    stage->name = name;
    stage->settings = settings;
    stage->cardinality = cardinality;
    stage->endless = cardinality == data::infinite || (cardinality == data::unknown && !inputs.empty());
    for (const Ref<Source>& input : inputs) {
        if (input->is_share) fail(name, "distributed::shard must be the last stage; put this one before it");
        stage->inputs.push_back(input);
        stage->endless &= cardinality == data::infinite || input->endless;
        stage->depth = std::max(stage->depth, input->depth + 1);
        stage->reshuffles |= input->reshuffles;
        stage->generates |= input->generates;
    }
    if (stage->depth > data::max_stages)
        fail(name, "more than ", data::max_stages, " stages follow one another; join a list of datasets in one call");
    return result;
}

[[gnu::noinline]] inline uint64_t mixed(uint64_t key, uint64_t counter) { return random_bits(key, counter); }

/// The last counter, so that a seed shares no key with the draws after a manual_seed of the same number.
inline uint64_t key_of_seed(uint64_t seed) { return mixed(seed, ~uint64_t{0}); }

[[gnu::cold]] REEL_DEFINE Ref<Source> drawing(Ref<Source> stage, Draws draws, std::optional<uint64_t> seed) {
    stage->draws = draws;
    stage->chance.origin = stage->chance.seed = seed ? key_of_seed(*seed) : next_stage_key();
    if (!seed) stage->seeding = global_random_stream.seedings;
    return stage;
}

REEL_DEFINE Context Context::nested(uint64_t index) const {
    Context result = *this;
    result.round = mixed(round, index);
    result.fixed_round = mixed(fixed_round, index);
    return result;
}

REEL_DEFINE Context Context::fixing(Draws draws) const {
    Context result = *this;
    result.fixed_round = 0;
    result.fixes_order = true;
    result.fixes_values |= draws == Draws::values;
    return result;
}

[[gnu::cold]] REEL_DEFINE uint64_t Source::key_in(const Context& context) const {
    if (draws == Draws::nothing) return context.key;
    const Plan::Entry *entry = context.plan->entries.data(), *const end = entry + context.plan->entries.size();
    while (entry < end && entry->stage != this) ++entry;
    // A dataset that flat_map's function gave is in no plan. Its round alone tells its passes apart.
    const Chance at = entry < end ? entry->chance : Chance{chance.origin, chance.origin, 0};
    const bool fixed = !redraws || (draws == Draws::order ? context.fixes_order : context.fixes_values);
    const uint64_t round = !redraws ? 0 : fixed ? context.fixed_round : context.round;
    const uint64_t key = fixed ? mixed(at.origin, 0) : mixed(at.seed, at.passes);
    return round ? mixed(key, round) : key;
}

[[gnu::cold]] REEL_DEFINE StreamPtr Source::open(Context context) const {
    context.key = key_in(context);
    StreamPtr stream(start(*this, context));
    stream->chore_ = context.chore;
    return stream;
}

} // namespace reel::detail::pipeline
#endif
