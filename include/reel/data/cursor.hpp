#pragma once

#include <reel/data/iterator.hpp>
#include <reel/data/spec.hpp>
#include <reel/io/path.hpp>

namespace reel::data {

template <size_t N>
class Dataset;

/// Where a cursor stands, with the state of its shuffles and the elements that wait in its stages.
struct Position {
    std::string bytes;

    /// Atomic and durable.
    void save(const io::Path& path) const;
    [[nodiscard]] static Position load(const io::Path& path);
};

} // namespace reel::data

namespace reel::detail::pipeline {

/// A cursor without its types.
struct Place {
    /// Copied where it would be moved, so that a cursor that was moved from is one at the top of its dataset.
    struct Stages : Ref<Source> {
        Stages(const Ref<Source>& stages) : Ref<Source>(stages) {}
        Stages(const Stages&) = default;
        Stages& operator=(const Stages&) = default;
    } source;
    bool by_name;
    /// Null until the first element is asked for, so that a cursor that is only restored or rebound uses up no pass.
    std::unique_ptr<Traversal> traversal = {};
    /// Read to learn the structure, and not given out yet.
    Element waiting = {};
    /// Of the first element that came; empty until then.
    data::ElementSpec structure = {};
};

bool next_at(Place& place, Element& element);
void rebind(Place& place, const Ref<Source>& source);
data::Position position_of(Place& place);
void restore_to(Place& place, const data::Position& position);
/// The random state that the stages' next pass starts from, in the format of a position.
std::string passes_of(const Ref<Source>& source);
void restore_passes(const Ref<Source>& source, const std::string& passes);

template <class AnyArchive>
void exchange_passes(AnyArchive& archive, const Ref<Source>& source) {
    std::string passes = passes_of(source);
    archive("passes", passes);
    if (archive.loading()) restore_passes(source, passes);
}

} // namespace reel::detail::pipeline

namespace reel::data {

/// An iterator that is held and steered: it can be restarted, bound to another dataset, saved and restored.
template <size_t N>
class Cursor {
    struct State : detail::pipeline::Place {
        bool next(detail::pipeline::Element& element) { return next_at(*this, element); }
    };

public:
    using value_type = detail::pipeline::Value<N>;

    explicit Cursor(const Dataset<N>& dataset) : state_{{dataset.source(), N == by_name}} {}

    /// Empty at the end. An error surfaces at its element's place, and the next call goes on after it.
    [[nodiscard]] std::optional<value_type> next() {
        detail::pipeline::Element element;
        if (!state_.next(element)) return std::nullopt;
        return detail::pipeline::value_from<N>(element);
    }

    /// Begins the dataset's next pass.
    void restart() {
        state_.traversal.reset();
        state_.waiting = {};
    }
    /// Begins a pass over `dataset`. If its elements have another structure, it throws and the cursor stays as it was.
    void restart(const Dataset<N>& dataset) { rebind(state_, dataset.source()); }

    /// After the last element that was given out.
    [[nodiscard]] Position position() { return position_of(state_); }
    /// The position must come from the same stages over the same data. If it throws, the cursor stays as it was.
    void restore(const Position& position) { restore_to(state_, position); }

    /// For checkpoints. Unlike `position`, it begins no pass.
    template <class Archive>
    void exchange(Archive& archive) {
        if (state_.source->is_share) archive.over_ranks("position", Archive::Spread::common);
        Position saved = state_.traversal && !archive.loading() ? position() : Position();
        archive("position", saved.bytes);
        if (archive.loading()) saved.bytes.empty() ? restart() : restore(saved);
        detail::pipeline::exchange_passes(archive, state_.source);
    }

    /// Range-for goes on from the cursor's place, and a `break` keeps the place.
    Iterator<N, State*> begin() { return Iterator<N, State*>(&state_); }
    std::default_sentinel_t end() const { return {}; }

private:
    State state_;
};

} // namespace reel::data

#if REEL_DEFINITIONS
#include <reel/data/position_format.hpp>
#include <reel/io/atomic_file.hpp>

namespace reel {

REEL_DEFINE void data::Position::save(const io::Path& path) const {
    detail::replace_file({"save", path.c_str()}, bytes);
}

REEL_DEFINE data::Position data::Position::load(const io::Path& path) {
    const detail::InputFile file({"load", path.c_str()});
    Position position{std::string(file.size(), ' ')};
    file.read(0, position.bytes.data(), file.size());
    return position;
}

namespace detail::pipeline {

inline Traversal& started(Place& place) {
    if (!place.traversal) place.traversal = std::make_unique<Traversal>(place.source, Purpose::pass);
    return *place.traversal;
}

template <class AnyArchive>
void exchange_plan(AnyArchive& archive, const Source& source, Plan& plan) {
    archive.stages(source);
    for (Plan::Entry& entry : plan.entries) {
        Chance chance = entry.chance;
        for (uint64_t* field : {&chance.origin, &chance.seed, &chance.passes}) archive.raw(field, sizeof *field);
        if (archive.restoring()) entry.chance = chance;
    }
}

template <class AnyArchive>
void exchange_place(AnyArchive& archive, Traversal& traversal, Element& waiting) {
    exchange_plan(archive, *traversal.source, traversal.plan);
    if (archive.restoring()) traversal.stream = traversal.source->open({&traversal.plan});
    archive.element(waiting);
    traversal.stream->exchange(archive);
}

REEL_BEGIN_OPS(Cursor)
REEL_OP(bool) next_at(Place& place, Element& element) {
    element = std::exchange(place.waiting, {});
    if (!element.record && !started(place).next(element)) return false;
    if (place.structure.empty()) place.structure = spec_of(element, OpenBatch::always);
    return true;
}

REEL_OP(void) rebind(Place& place, const Ref<Source>& source) {
    Place next{source, place.by_name};
    if (Element first; next_at(next, first)) next.waiting = first;
    if (Element first; place.structure.empty() && Traversal(place.source, Purpose::look).next(first))
        place.structure = spec_of(first, OpenBatch::always);
    const auto alike = [&](bool by_size) { return are_alike(place.structure, next.structure, place.by_name, by_size); };
    if (next.structure.empty()) next.structure = place.structure;
    if (!place.structure.empty() && !alike(true)) {
        // Sizes may differ where they vary within a dataset, which one element cannot show.
        if (alike(false)) {
            if (place.source->cardinality != 0) place.structure = observed_spec(place.source, OpenBatch::always);
            next.structure = observed_spec(source, OpenBatch::always);
        }
        if (!alike(true))
            fail("restart", "the cursor gives ", place.structure, ", but the dataset has ", next.structure,
                 "; make them alike in a map, or use a cursor for each");
    }
    place = std::move(next);
}

REEL_OP(data::Position) position_of(Place& place) {
    PositionArchive archive(started(place).plan);
    exchange_place(archive, *place.traversal, place.waiting);
    return {archive.finish_saving()};
}

REEL_OP(void) restore_to(Place& place, const data::Position& position) {
    auto traversal = std::make_unique<Traversal>(place.source, Purpose::look);
    Element waiting;
    PositionArchive archive(traversal->plan, position.bytes);
    exchange_place(archive, *traversal, waiting);
    archive.finish_restoring();
    place.traversal = std::move(traversal);
    place.waiting = std::move(waiting);
    // Later passes then follow as they would have.
    const std::lock_guard lock(chance_mutex);
    for (const auto& [stage, chance] : place.traversal->plan.entries)
        stage->chance = {chance.origin, chance.seed, chance.passes + 1};
}

REEL_OP(std::string) passes_of(const Ref<Source>& source) {
    const std::lock_guard lock(chance_mutex);
    Plan plan;
    add_to_plan(plan, *source, Purpose::look);
    PositionArchive archive(plan);
    exchange_plan(archive, *source, plan);
    return archive.finish_saving();
}

REEL_OP(void) restore_passes(const Ref<Source>& source, const std::string& passes) {
    const std::lock_guard lock(chance_mutex);
    Plan plan;
    add_to_plan(plan, *source, Purpose::look);
    PositionArchive archive(plan, passes);
    exchange_plan(archive, *source, plan);
    archive.finish_restoring();
    for (const auto& [stage, chance] : plan.entries) stage->chance = chance;
}
REEL_END_OPS(Cursor)

} // namespace detail::pipeline
} // namespace reel
#endif
