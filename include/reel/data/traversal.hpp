// One iteration over a dataset: what iterators and cursors hold.
#pragma once

#include <reel/core/observer.hpp>
#include <reel/data/source.hpp>

namespace reel::detail::pipeline {

/// A look at a dataset leaves its random state as it was, so the next pass has the elements that the look saw.
enum class Purpose : bool { look, pass };

struct Traversal {
    // In this order, so that background work ends before what it uses goes.
    Ref<Source> source;
    Plan plan;
    StreamPtr stream;

    Traversal(Ref<Source> stages, Purpose purpose);
    Traversal(const Traversal&) = delete;
    Traversal& operator=(const Traversal&) = delete;
    [[gnu::noinline]] ~Traversal() = default;

    bool next(Element& element) const {
        refuse_in_trace("dataset", "take its elements outside, and pass them as arguments");
        const Span waiting(Activity::data, "next");
        return stream->next(element);
    }
};

} // namespace reel::detail::pipeline

#if REEL_DEFINITIONS
#include <mutex>

namespace reel::detail::pipeline {

/// Threads may start to iterate over one dataset at once.
REEL_GLOBAL std::mutex chance_mutex;

[[gnu::cold]] inline void add_to_plan(Plan& plan, const Source& stage, Purpose purpose) {
    for (const Ref<Source>& input : stage.inputs) add_to_plan(plan, *input, purpose);
    if (stage.draws == Draws::nothing && !stage.table) return;
    if (const uint64_t now = global_random_stream.seedings; stage.seeding && *stage.seeding != now) {
        stage.seeding = now;
        stage.chance.seed = next_stage_key();
        stage.chance.passes = 0;
    }
    plan.entries.push_back({&stage, stage.chance});
    stage.chance.passes += purpose == Purpose::pass;
}

[[gnu::cold]] REEL_DEFINE Traversal::Traversal(Ref<Source> stages, Purpose purpose) : source(std::move(stages)) {
    const Span waiting(Activity::data, "begin");
    {
        const std::lock_guard lock(chance_mutex);
        add_to_plan(plan, *source, purpose);
    }
    if (purpose == Purpose::pass) source->settle(plan);
    stream = source->open({&plan});
}

} // namespace reel::detail::pipeline
#endif
