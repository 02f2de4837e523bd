// Recomputation. The function runs on the tape as usual, and then its nodes drop what they saved. When a pass needs
// that, the function runs again, and each node borrows from its twin: the node in the same place on the new tape.
// In a trace the nodes keep what they saved, which takes no memory. A pass of the same trace uses twins all the same.
#pragma once

#include <reel/autograd/tensors_in.hpp>

#include <optional>

namespace reel {
namespace detail {

using Rerun = std::function<std::vector<Tensor>()>;

/// Calls `run`, and leaves it to `rerun` to supply what the ops in it saved.
void run_forgetfully(const Rerun& run, Rerun rerun);

} // namespace detail

/// `f(arguments...)`, with the same result and gradients, but without keeping its intermediate tensors: a backward pass
/// calls `f` again, with the same random draws. `f` and the arguments are copied. The result is a Tensor, or a tuple or
/// vector of them.
template <class F, class... Arguments>
[[nodiscard]] auto checkpoint(F f, const Arguments&... arguments) {
    std::optional<std::decay_t<std::invoke_result_t<F&, const Arguments&...>>> result;
    detail::run_forgetfully([&] { return detail::tensors_in(result.emplace(f(arguments...))); },
                            [f, arguments...]() mutable { return detail::tensors_in(f(std::as_const(arguments)...)); });
    return *std::move(result);
}

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/apply.hpp>
#include <reel/core/creation.hpp>
#include <reel/cpu/walk.hpp>
#include <reel/cuda/same_bits.hpp>
#include <reel/ops/generator.hpp>

#include <cstring>
#include <map>
#include <mutex>

namespace reel::detail {

inline bool needs_twin(Node& node) {
    const auto edges = node.edges();
    return node.saved_output || (node.extras && node.extras->recompute) ||
           std::any_of(edges.begin(), edges.end(), [](const Edge& edge) { return static_cast<bool>(edge.saved); });
}

/// The part of the tape between a function's outputs and what existed before it ran.
REEL_ON_DEMAND struct Segment {
    std::vector<Tensor> outputs;
    /// Those that need twins, latest first. The others may differ between runs, as between a view and a copy.
    std::vector<Ref<Node>> nodes;
    std::vector<Ref<Node>> variables;

    explicit Segment(const Rerun& run) {
        const uint64_t start = Sequence::skip();
        outputs = run();
        std::map<uint64_t, Ref<Node>, std::greater<>> reached;
        for (const Tensor& output : outputs)
            if (output.node()) reached[output.node()->sequence] = output.node();
        for (const auto& [sequence, node] : reached) {
            if (sequence < start) {
                if (!node->op) variables.push_back(node);
                continue;
            }
            if (needs_twin(*node)) nodes.push_back(node);
            for (const Edge& edge : node->edges())
                if (edge.source) reached[edge.source->sequence] = edge.source;
        }
    }
};

inline constexpr const char* changed_result =
    "the function gave another result when it ran again; something that it reads has "
    "changed, such as a captured reference or a module's train or eval mode";

/// The elements on a GPU are compared there, so a difference is reported later.
inline bool repeats_result(const Tensor& a, const Tensor& b) {
    if (!a.defined() || !b.defined()) return a.defined() == b.defined();
    if (a.dtype() != b.dtype() || a.shape() != b.shape() || a.device() != b.device()) return false;
    if (a.is_traced() || b.is_traced()) return true;
    REEL_ON_GPU(a.device(), (cuda::require_same_bits("checkpoint", a.layout(), b.layout(), changed_result), true));
    return a.numel() == 0 || std::memcmp(cpu::Contiguous(a.layout()).as<std::byte>(),
                                         cpu::Contiguous(b.layout()).as<std::byte>(), a.layout().bytes()) == 0;
}

REEL_ON_DEMAND class Recomputation {
public:
    Recomputation(Rerun rerun, const Segment<>& first, std::vector<Tensor> keys)
        : rerun_(std::move(rerun)), keys_(std::move(keys)), threads_(get_num_threads()) {
        for (const Tensor& output : first.outputs) outputs_.push_back(output.detach());
        for (const Ref<Node>& node : first.variables)
            values_.emplace_back(static_cast<Leaf&>(*node).current_value(), node);
        for (const Ref<Node>& node : first.nodes) places_.push_back({node->op->name});
    }

    /// Each twin is handed out once, so that its memory goes as the pass moves on. Another pass runs the function
    /// again. Null if the node is to use what it has kept.
    Ref<Node> take_twin(size_t place) {
        if (trace_ && (trace_ != current_trace || tracer != tracer_ || changed_value())) return {};
        const std::lock_guard lock(mutex_);
        if (!places_[place].twin) run_again();
        Ref<Node> twin = std::move(places_[place].twin);
        // In a checkpoint within this one, the twin has dropped its tensors too.
        Ref<Node> inner = twin->extras && twin->extras->recompute ? twin->extras->recompute() : Ref<Node>();
        return inner ? inner : twin;
    }

private:
    struct Place {
        std::string op;
        Ref<Node> twin = {};
    };

    const Tensor* changed_value() const {
        for (const Tensor& value : values_)
            if (static_cast<Leaf&>(*value.node()).current_value().get() != value.array().get()) return &value;
        return nullptr;
    }

    void run_again() {
        if (tracer != tracer_)
            fail("backward", "a trace cannot go back through a checkpoint that was made outside it; make it inside");
        if (const Tensor* value = changed_value())
            fail("checkpoint", "a variable of shape ", value->shape(),
                 " was changed after the forward pass, so that cannot be repeated; call backward before the step");
        uint32_t unused = 0;
        uint32_t& round = tracer ? tracer->round : unused;
        const Setting apart(round, round + 1);
        size_t next = 0;
        const auto replay = [&](const Generator&, Tensor& key) {
            key = next < keys_.size() ? keys_[next++] : zeros({}, i64);
        };
        const KeySource source{replay};
        const Setting replaying(key_source, &source);
        const Setting on(recording, true);
        // A copy starts from the state that the first run had, and shares its tensors as that did.
        const Segment<> again((Rerun(rerun_)));
        if (!repeats_first(again)) fail("checkpoint", changed_result);
        for (size_t i = 0; i < places_.size(); ++i) places_[i].twin = again.nodes[i];
    }

    bool repeats_first(const Segment<>& again) const {
        const auto same_op = [](const Place& place, const Ref<Node>& node) { return place.op == node->op->name; };
        // Another number of threads may round products differently.
        return std::equal(places_.begin(), places_.end(), again.nodes.begin(), again.nodes.end(), same_op) &&
               (threads_ != get_num_threads() || std::equal(outputs_.begin(), outputs_.end(), again.outputs.begin(),
                                                            again.outputs.end(), repeats_result));
    }

    Rerun rerun_;
    std::vector<Tensor> keys_;
    int threads_;
    const Tracer* tracer_ = tracer;
    uint32_t trace_ = current_trace;
    /// Of the first run: its results, and the variables as it read them.
    std::vector<Tensor> outputs_, values_;
    std::vector<Place> places_;
    std::mutex mutex_;
};

REEL_BEGIN_OPS(Checkpoint)
REEL_OP(void) run_forgetfully(const Rerun& run, Rerun rerun) {
    if (!recording) return void(run());
    std::vector<Tensor> keys;
    const auto log = [&, outer = key_source](const Generator& generator, Tensor& key) {
        const Setting outside(key_source, outer);
        key = keys.emplace_back(draw_key(generator));
    };
    const KeySource source{log};
    const Setting logging(key_source, &source);
    const size_t subgraphs = tracer ? tracer->subgraphs : 0;
    const Segment<> first(run);
    if (tracer && tracer->subgraphs != subgraphs) return; // their draws cannot be repeated
    const auto recomputation = std::make_shared<Recomputation<>>(std::move(rerun), first, keys);
    for (size_t place = 0; place < first.nodes.size(); ++place) {
        Node& node = *first.nodes[place];
        if (!tracer) node.drop_saved();
        node.ensure_extras().recompute = [recomputation, place] { return recomputation->take_twin(place); };
    }
}
REEL_END_OPS(Checkpoint)

} // namespace reel::detail
#endif
