#pragma once

#include <reel/graph/graph.hpp>

namespace reel {
namespace detail {

template <class>
class PartialState;
using PartialHandle = std::shared_ptr<PartialState<void>>;

PartialHandle start_partial_run(const Graph& graph, const std::vector<std::string>& feeds,
                                const std::vector<std::string>& fetches);
NamedTensors continue_partial_run(const PartialHandle& state, const Feeds& feeds,
                                  const std::vector<std::string>& fetches);
bool has_ended(const PartialHandle& state);

} // namespace detail

/// One run of a graph, spread over several calls, so that a feed can depend on what an earlier call gave. Each node
/// runs once, in the first call that has all that it needs. Copies are handles to the same run.
class PartialRun {
public:
    /// Declares the inputs that will be fed and the outputs that will be fetched. Nothing runs.
    REEL_ON_DEMAND PartialRun(const Graph& graph, const std::vector<std::string>& feeds,
                              const std::vector<std::string>& fetches)
        : state_(detail::start_partial_run(graph, feeds, fetches)) {}
    // There is no move, so that no handle is ever empty.
    PartialRun(const PartialRun&) = default;
    PartialRun& operator=(const PartialRun&) = default;

    /// Each feed is given once and each fetch taken once. The results are not tracked. A call that breaks a rule
    /// changes nothing, but an error in a node ends the run.
    REEL_ON_DEMAND NamedTensors run(const Feeds& feeds, const std::vector<std::string>& fetches = {}) const {
        return detail::continue_partial_run(state_, feeds, fetches);
    }

    /// Whether all feeds and fetches have been used, or a node has failed.
    REEL_ON_DEMAND bool ended() const { return detail::has_ended(state_); }

private:
    detail::PartialHandle state_;
};

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/graph/pieces.hpp>
#include <reel/graph/schedule.hpp>

namespace reel::detail {

template <class OnDemand>
class PartialState {
public:
    /// `declared` has only the declared inputs and outputs, and is this run's own.
    explicit PartialState(Ref<ir::Function> declared)
        : function_(std::move(declared)), graph_(function_->graph),
          feeds_(*function_, "declared feed", function_->input_names),
          fetches_(*function_, "declared fetch", function_->output_names), schedule_(graph_),
          pieces_(std::in_place, graph_, schedule_.uses), unused_(graph_.inputs.size() + graph_.outputs.size()) {}

    Deferred<NamedTensors, OnDemand> run(const Feeds& feeds, const std::vector<std::string>& fetches) {
        const std::lock_guard lock(mutex_);
        if (ended)
            fail(function_->name, "the partial run has ended, since ",
                 unused_ ? "one of its nodes failed" : "all its feeds and fetches were used", "; start another");
        const Request request = accept(feeds, fetches);
        Deferred<NamedTensors, OnDemand> results;
        try {
            for (size_t i = 0; i < request.inputs.size(); ++i) pieces_->give(request.inputs[i], request.values[i]);
            if (!request.nodes.empty()) pieces_->run(request.nodes);
            for (const uint32_t i : request.fetched)
                results[function_->output_names[i]] = pieces_->take(graph_.outputs[i]);
        } catch (...) {
            end();
            throw;
        }
        unused_ -= request.fed.size() + request.fetched.size();
        if (unused_ == 0) end();
        return results;
    }

    std::atomic<bool> ended = false;

private:
    struct Request {
        /// Positions among the inputs and outputs, and the nodes that can now run.
        LeanVector<uint32_t> fed, fetched, nodes;
        LeanVector<ir::Id> inputs;
        ir::Tensors values;
    };

    /// Checks a call and counts it as made. If it throws, nothing has changed.
    Request accept(const Feeds& feeds, const std::vector<std::string>& fetches) {
        Request request;
        try {
            for (const auto& [name, value] : feeds.list) {
                request.fed.push_back(feeds_.choose_once(name));
                if (recording && value.requires_grad())
                    fail(function_->name, "feed \"", name,
                         "\" is tracked, but a partial run has no gradient; detach it");
                request.inputs.push_back(graph_.inputs[request.fed.back()]);
                request.values.push_back(ir::fitted_input(*function_, request.fed.back(), value.detach()));
            }
            for (const std::string& name : fetches) request.fetched.push_back(fetches_.choose_once(name));
            request.nodes = schedule_.arrive(request.inputs);
            for (const uint32_t i : request.fetched) require_ready(i);
        } catch (...) {
            for (const uint32_t i : request.fed) feeds_.chosen[i] = false;
            for (const uint32_t i : request.fetched) fetches_.chosen[i] = false;
            throw;
        }
        return request;
    }

    void require_ready(uint32_t fetch) {
        if (schedule_.has(graph_.outputs[fetch])) return;
        const uint32_t feed = schedule_.awaited_by(graph_.outputs[fetch]);
        schedule_.undo();
        fail(function_->name, "fetch \"", function_->output_names[fetch], "\" depends on feed \"",
             function_->input_names[feed], "\", which has not been given; give it in this call or an earlier one");
    }

    void end() {
        ended = true;
        pieces_.reset();
    }

    const Ref<ir::Function> function_;
    const ir::Graph& graph_;
    ir::Choice<OnDemand> feeds_, fetches_;
    ir::Schedule<OnDemand> schedule_;
    std::optional<ir::Pieces<OnDemand>> pieces_;
    size_t unused_;
    std::mutex mutex_;
};

REEL_BEGIN_OPS(PartialRun)
REEL_OP(PartialHandle)
start_partial_run(const Graph& graph, const std::vector<std::string>& feeds, const std::vector<std::string>& fetches) {
    const ir::Function& whole = *graph.function();
    if (feeds.empty() && fetches.empty()) fail(whole.name, "a partial run needs at least one feed or fetch");
    ir::Choice<OnDemand> inputs(whole, "input", whole.input_names), outputs(whole, "output", whole.output_names);
    for (const std::string& name : feeds) inputs.choose_once(name);
    for (const std::string& name : fetches) outputs.choose_once(name);
    Ref<ir::Function> declared = ir::make_selection(whole, inputs.chosen, outputs.chosen);
    ir::remove_dead_nodes(declared->graph);
    return std::make_shared<PartialState<OnDemand>>(std::move(declared));
}

REEL_OP(NamedTensors)
continue_partial_run(const PartialHandle& state, const Feeds& feeds, const std::vector<std::string>& fetches) {
    refuse_in_trace("partial run", "call the graph, or make the partial run outside");
    return static_cast<PartialState<OnDemand>&>(*state).run(feeds, fetches);
}

REEL_OP(bool) has_ended(const PartialHandle& state) { return static_cast<PartialState<OnDemand>&>(*state).ended; }
REEL_END_OPS(PartialRun)

} // namespace reel::detail
#endif
