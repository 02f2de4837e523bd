// Walks the tape backwards. Nodes are visited in falling sequence number, which is a topological order, and all state
// of a pass lives in the pass, so threads can differentiate with respect to shared variables.
#pragma once

#include <reel/base/function_ref.hpp>
#include <reel/core/tensor.hpp>

#include <concepts>

namespace reel {

struct GradOptions {
    /// The gradient that flows into the output; needed unless that is a single number.
    Tensor grad_output = {};
    /// Keeps the saved tensors, so that another pass can go through the same ops.
    bool retain_graph = false;
    /// Records the pass itself, so that its results can be differentiated. Implies retain_graph.
    bool create_graph = false;
    /// Gives zeros, not an error, for an input that the output does not depend on.
    bool allow_unused = false;
};

/// The gradients of `output` with respect to variables or other tracked tensors. Touches no `.grad()`.
[[nodiscard]] std::vector<Tensor> grad(const Tensor& output, const std::vector<Tensor>& inputs,
                                       const GradOptions& options = {});

/// The same for a list of variables, such as `model.parameters()`.
template <std::convertible_to<Tensor> T>
[[nodiscard]] std::vector<Tensor> grad(const Tensor& output, const std::vector<T>& inputs,
                                       const GradOptions& options = {}) {
    return grad(output, std::vector<Tensor>(inputs.begin(), inputs.end()), options);
}

namespace detail {

/// Changes a variable, or in a trace has every call do so. `x` is untracked, contiguous and fits.
void write(Leaf& leaf, Write what, Tensor x);

/// Takes some variables' gradients out of a `backward()`, each as soon as it is whole. See distributed/replicas.hpp.
class GradientTaker {
public:
    /// One more of those variables that no node up to `sequence` adds to, or null.
    virtual Leaf* next_whole(uint64_t sequence) = 0;
    /// For that variable, if the pass has reached it. `present` is as in `Tracer::note_presence`.
    virtual void take(Tensor gradient, const Ref<Array>& present) = 0;

protected:
    ~GradientTaker() = default;
};

/// If set, every `backward()` goes through it. It calls `run` once.
REEL_GLOBAL std::atomic<void (*)(const Tensor& loss, FunctionRef<GradientTaker*> run)> around_backward = nullptr;
/// If set, it turns this rank's `loss` into the one whose gradient the last `backward()` gave `parameter`.
REEL_GLOBAL std::atomic<Tensor (*)(const Tensor& loss, const Leaf& parameter)> loss_of_all_ranks = nullptr;

} // namespace detail

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/apply.hpp>
#include <reel/core/creation.hpp>
#include <reel/core/primitives.hpp>

#include <map>
#include <mutex>

namespace reel {
namespace detail {

class Pass {
public:
    struct Stop {
        Ref<Node> node;
        Tensor gradient = {};
        /// Its gradient is a result.
        bool target = false;
        /// In a trace: see `Tracer::note_presence`.
        Ref<Array> present = {};
        /// Whether its parts exist on different calls. Each is then masked, since one that does not exist has been
        /// computed from zeros, and may be NaN.
        bool is_mixed = false;
    };
    using Stops = std::map<uint64_t, Stop, std::greater<>, CachingAllocator<std::pair<const uint64_t, Stop>>>;

    /// After `run`, the targets.
    Stops stops;

    Pass(const char* name, const Tensor& output, const Tensor& upstream, bool create_graph)
        : name_(name), recording_(recording, create_graph) {
        const View& out = output.layout();
        if (!output.requires_grad())
            fail(name, "the tensor is not tracked: it depends on no Variable that is not frozen, or was detached or "
                       "computed under NoGrad");
        if (!upstream.defined() && out.numel != 1)
            fail(name, "the tensor is not a scalar: its shape is ", out.shape,
                 "; sum it, or pass the gradient that flows into it");
        if (upstream.defined() && upstream.shape() != out.shape)
            fail(name, "the tensor has shape ", out.shape, " but its gradient has ", upstream.shape());
        if (upstream.defined() && upstream.device() != out.device)
            fail(name, "the tensor is on ", out.device, " but its gradient on ", upstream.device());
        const DType dtype = output.node()->dtype; // a variable's may have changed since `output` was taken from it
        stops[output.node()->sequence] = {output.node(),
                                          upstream.defined() ? upstream.to(dtype) : ones(out.shape, dtype, out.device),
                                          !output.node()->op};
    }

    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;
    ~Pass() {
        if (tracer) tracer->pass_at(nullptr);
    }

    /// Makes `inputs` the only targets, and keeps only the nodes on a path to one of them. A `partial` pass is a piece
    /// of another, which goes on from the targets: it ends at them, before their hooks.
    REEL_ON_DEMAND void aim_at(const std::vector<Tensor>& inputs, bool partial = false) {
        aimed_ = true;
        partial_ = partial;
        stops.begin()->second.target = false;
        for (const Tensor& input : inputs) stop_at(input.node()).target = true;
        const uint64_t lowest = inputs.empty() ? 0 : (--stops.end())->first;
        for (const auto& [sequence, stop] : stops)
            for (const Edge& edge : stop.node->edges())
                if (edge.source && edge.source->sequence >= lowest && !(partial && stop.target)) stop_at(edge.source);
        for (auto at = stops.end(); at != stops.begin();) {
            const Stop& stop = (--at)->second;
            const auto edges = stop.node->edges();
            if (!stop.target &&
                std::none_of(edges.begin(), edges.end(), [&](const Edge& edge) { return wanted(edge); }))
                at = stops.erase(at);
        }
    }

    void run(bool retain, GradientTaker* taker = nullptr) {
        for (auto at = stops.begin(); at != stops.end();) {
            if (taker) hand_over(*taker, at->first);
            Stop& stop = at->second;
            if (stop.gradient.defined() && !(partial_ && stop.target)) {
                if (tracer) tracer->pass_at(stop.node.get());
                // It is seen outside the pass, or goes straight into a total.
                if (const Op* op = stop.node->op; stop.present && ((stop.target && aimed_) || (op && op->add_gradient)))
                    tracer->mask(stop.gradient, stop.present);
                if (const Extras* extras = stop.node->extras.get(); extras && extras->hooks)
                    extras->hooks(stop.gradient);
                pass_through(stop, retain);
            }
            at = stop.target ? std::next(at) : stops.erase(at);
        }
    }

private:
    bool wanted(const Edge& edge) const { return edge.source && (!aimed_ || stops.contains(edge.source->sequence)); }

    Stop& stop_at(const Ref<Node>& node) {
        Stop& stop = stops[node->sequence];
        if (!stop.node) {
            stop.node = node;
            stop.target = !aimed_ && !node->op;
        }
        return stop;
    }

    void hand_over(GradientTaker& taker, uint64_t sequence) {
        while (const Leaf* const leaf = taker.next_whole(sequence)) {
            const auto found = stops.find(leaf->sequence);
            if (found == stops.end()) continue;
            Stop& stop = found->second;
            stop.target = false;
            if (leaf->extras && leaf->extras->hooks) leaf->extras->hooks(stop.gradient);
            taker.take(std::move(stop.gradient), stop.present);
        }
    }

    void pass_through(const Stop& stop, bool retain) {
        Node& node = *stop.node;
        const auto edges = node.edges();
        if (std::none_of(edges.begin(), edges.end(), [&](const Edge& edge) { return wanted(edge); })) return;
        if (node.spent)
            fail(name_, "the tape was already freed at `", node.op->name,
                 "` by an earlier pass; run the forward pass again, or give the earlier pass {.retain_graph = true}");
        const Span span(Activity::gradient, node.op->name, &node);
        const Ref<Node> recomputed = node.extras && node.extras->recompute ? node.extras->recompute() : Ref<Node>();
        const Backward backward(stop.node, recomputed ? *recomputed : node, stop.gradient);
        std::vector<Tensor> given;
        if (node.extras && node.extras->gradients) {
            node.extras->gradients(backward, given);
        } else if (node.op->gradients) {
            given = std::vector<Tensor>(edges.size());
            node.op->gradients(backward, given);
        }
        const bool reuses = node.op->reuses_upstream;
        // A second holder keeps an upstream that is still needed from being overwritten.
        const Ref<Array> held = reuses && (stop.target || watcher_) ? stop.gradient.array() : Ref<Array>();
        for (int turn = 0, count = static_cast<int>(edges.size()); turn < count; ++turn) {
            const int i = reuses ? count - 1 - turn : turn;
            if (!wanted(edges[i]) || (!given.empty() && !given[i].defined())) continue;
            Stop& source = stop_at(edges[i].source);
            Tensor& total = source.gradient;
            Ref<Array> edge = given.size() > edges.size() ? given[count + i].array() : Ref<Array>();
            if (node.extras && node.extras->is_mask) edge = Tensor(edges[0].saved).to(Device()).array();
            if (tracer) note_presence(source, stop.present, edge);
            // A variable's dtype may have changed since the forward pass.
            if (i == 0 && node.op->add_gradient && total.defined() &&
                (source.node->dtype == node.dtype || total.array()->destroy_derived))
                node.op->add_gradient(backward, total);
            else
                add_fitted(source, given.empty() ? node.op->gradient(backward, i) : std::move(given[i]), stop.present,
                           edge);
            if (watcher_) watcher_->gradient(node.op->name, i, stop.gradient, total);
        }
        if (!retain && (!tracer || tracer->may_spend(stop.node))) node.spend();
    }

    [[gnu::cold]] static void note_presence(Stop& source, const Ref<Array>& upstream, const Ref<Array>& edge) {
        const bool is_first = !source.gradient.defined();
        if (!is_first && (edge || upstream.get() != source.present.get()) && !std::exchange(source.is_mixed, true))
            tracer->mask(source.gradient, source.present);
        tracer->note_presence(source.present, is_first, upstream, edge);
    }

    static void add_fitted(Stop& source, Tensor gradient, const Ref<Array>& upstream, const Ref<Array>& edge) {
        const Node& input = *source.node;
        Tensor& total = source.gradient;
        if (gradient.shape() != input.shape) gradient = sum_to(gradient, input.shape);
        if (gradient.dtype() != input.dtype) gradient = gradient.to(input.dtype);
        if (source.is_mixed) {
            tracer->mask(gradient, upstream);
            tracer->mask(gradient, edge);
        }
        if (total.defined())
            accumulate(total, gradient);
        else
            total = std::move(gradient);
    }

    const char* name_;
    Span span_{Activity::backward, name_};
    Setting<bool> recording_;
    const Watcher* const watcher_ = watcher;
    Setting<const Watcher*> unwatched_{watcher, nullptr};
    bool aimed_ = false, partial_ = false;
};

/// Lets threads add to one variable's gradient at once.
REEL_EXPORT inline std::mutex& mutex_of(const Leaf& leaf) {
    static std::mutex mutexes[61];
    return mutexes[leaf.sequence % std::size(mutexes)];
}

/// Contiguous, in memory that no other tensor has.
inline Tensor owned(Tensor x) {
    return x.array()->exclusive() && x.layout().contiguous ? std::move(x) : copy_as(x, x.dtype());
}

} // namespace detail

REEL_DEFINE void detail::write(Leaf& leaf, Write what, Tensor x) {
    if (is_traced_state(leaf)) return tracer->write(leaf, what, x);
    if (x.is_traced() && !tracer) refuse_escaped("Variable");
    leaf.finish_gradient();
    if (what == Write::value) {
        leaf.value = x.array();
    } else if (what == Write::add_to_gradient) {
#ifdef REEL_CUDA
        const cuda::SharedGradient in_turn(x.device());
#endif
        const std::lock_guard lock(mutex_of(leaf));
        if (leaf.gradient) accumulate(x, Tensor(leaf.gradient));
        leaf.gradient = owned(std::move(x)).array();
    } else if (what == Write::gradient || leaf.gradient) {
        leaf.gradient = x.array();
    }
}

REEL_DEFINE void Tensor::backward(BackwardOptions options) const { backward(Tensor(), options); }

REEL_DEFINE void Tensor::backward(const Tensor& upstream, BackwardOptions options) const {
    detail::Pass pass("backward", *this, upstream, false);
    const auto run = [&](detail::GradientTaker* taker) { pass.run(options.retain_graph, taker); };
    const auto around = detail::around_backward.load();
    around ? around(*this, run) : run(nullptr);
    // Only now, so that a pass that throws changes no variable.
    for (auto& [sequence, stop] : pass.stops) {
        auto& leaf = static_cast<detail::Leaf&>(*stop.node);
        if (leaf.frozen) continue;                                 // since the forward pass
        stop.gradient = stop.gradient.to(leaf.value->view.device); // it may have moved, too
        if (detail::is_traced_state(leaf))
            detail::tracer->write(leaf, detail::Write::add_to_gradient, contiguous(stop.gradient), stop.present);
        else
            detail::write(leaf, detail::Write::add_to_gradient, std::move(stop.gradient));
    }
}

REEL_BEGIN_OPS(Tape)
REEL_OP(std::vector<Tensor>) grad(const Tensor& output, const std::vector<Tensor>& inputs, const GradOptions& options) {
    for (size_t i = 0; i < inputs.size(); ++i)
        if (!inputs[i].requires_grad())
            detail::fail("grad", "input ", i, " is not tracked; make it a Variable before computing the output");
    detail::Pass pass("grad", output, options.grad_output, options.create_graph);
    pass.aim_at(inputs);
    pass.run(options.retain_graph || options.create_graph);
    std::vector<Tensor> gradients;
    for (const Tensor& input : inputs) {
        const Tensor& found = pass.stops[input.node()->sequence].gradient;
        if (!found.defined() && !options.allow_unused)
            detail::fail("grad", "the output does not depend on input ", gradients.size(),
                         "; {.allow_unused = true} gives zeros for it");
        gradients.push_back(!found.defined() ? zeros_like(input) : options.create_graph ? found : found.detach());
    }
    return gradients;
}
REEL_END_OPS(Tape)

} // namespace reel
#endif
