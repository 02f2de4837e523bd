// Connects the living replicas to every backward(), eager or traced.
#pragma once

#include <reel/base/threefry.hpp>
#include <reel/core/effect.hpp>
#include <reel/distributed/replica.hpp>
#include <reel/ops/generator.hpp>

#include <queue>
#include <unordered_map>

namespace reel::detail::ranks {

/// Runs `f(inputs)` now, or in a trace on every call.
template <class F>
void now_or_traced(Replica& replica, Effect::Variables touches, LeanSpan<const Tensor> inputs, F f) {
    tracer ? run_on_every_call(data_parallel, touches, &replica.lifeline, inputs, std::move(f)) : f(inputs);
}

inline void end_pass(Replica& replica) {
    now_or_traced(replica, Effect::Variables::unknown, {}, [&replica](auto) {
        const NoGrad untracked;
        replica.end();
    });
}

/// One backward(), for the replicas that it reaches.
class SharedPass final : public GradientTaker {
public:
    SharedPass(const Tensor& loss, const std::vector<Replica*>& living) {
        const std::unordered_map<Node*, uint64_t> last_uses = find_leaves(*loss.node());
        for (Replica* const replica : living) {
            std::vector<bool> reached(replica->parameters.size());
            const size_t before = due_.size();
            for (size_t position = 0; position < reached.size(); ++position) {
                const Variable& variable = replica->parameters[position].variable;
                const auto found = last_uses.find(&variable.leaf());
                if (found == last_uses.end() || variable.is_frozen()) continue;
                reached[position] = true;
                due_.push_back({found->second, position, replica});
            }
            if (due_.size() > before) begin(*replica, loss, living, reached);
        }
        std::ranges::sort(due_, {}, [](const Due& due) { return std::pair(due.last_use, ~due.position); });
    }

    Leaf* next_whole(uint64_t sequence) override {
        if (current_) take({}, {}); // the pass has not reached it after all
        if (due_.empty() || due_.back().last_use <= sequence) {
            if (!tracer && !replicas_.empty()) replicas_[0]->advance();
            return nullptr;
        }
        current_ = due_.back();
        due_.pop_back();
        return &current_->replica->parameters[current_->position].variable.leaf();
    }

    void take(Tensor gradient, const Ref<Array>& present) override {
        const Due due = *std::exchange(current_, {});
        Replica& replica = *due.replica;
        // The variable may have been moved or converted since the forward pass.
        const Variable& variable = replica.parameters[due.position].variable;
        if (gradient.defined()) gradient = contiguous(gradient.to(variable.dtype()).to(variable.device()));
        if (!tracer) return replica.take(due.position, std::move(gradient));
        const Tensor inputs[] = {gradient, Tensor(present)};
        const size_t count = !gradient.defined() ? 0 : present ? 2 : 1;
        now_or_traced(replica, Effect::Variables::untouched, {inputs, count},
                      [&replica, due](LeanSpan<const Tensor> real) {
                          const bool exists = real.size() == 1 || (real.size() == 2 && real[1].item<bool>());
                          replica.take(due.position, exists ? real[0] : Tensor());
                      });
    }

    void end() const {
        for (Replica* const replica : replicas_) end_pass(*replica);
    }

private:
    struct Due {
        /// The lowest node that adds to the gradient.
        uint64_t last_use;
        size_t position;
        Replica* replica;
    };

    static std::unordered_map<Node*, uint64_t> find_leaves(Node& loss) {
        if (!loss.op) return {{&loss, ~uint64_t{0}}};
        std::unordered_map<Node*, uint64_t> last_uses;
        std::priority_queue<std::pair<uint64_t, Node*>> open;
        for (open.emplace(loss.sequence, &loss); !open.empty();) {
            Node& node = *open.top().second;
            while (!open.empty() && open.top().second == &node) open.pop();
            for (const Edge& edge : node.edges()) {
                if (edge.source && edge.source->op) open.emplace(edge.source->sequence, edge.source.get());
                if (edge.source && !edge.source->op) last_uses[edge.source.get()] = node.sequence;
            }
        }
        return last_uses;
    }

    void begin(Replica& replica, const Tensor& loss, const std::vector<Replica*>& living,
               const std::vector<bool>& reached) {
        const auto is_parameter = [&](const Node& leaf) {
            return std::ranges::any_of(living, [&](const Replica* one) { return one->leaves.contains(&leaf); });
        };
        std::vector<Tensor> numbers;
        LossForm form(*loss.node(), numbers, is_parameter);
        const bool is_local = tracer && replica.accumulating_in_trace > 0, leads = replicas_.empty();
        now_or_traced(replica, Effect::Variables::untouched, {numbers.data(), numbers.size()},
                      [&replica, form = std::move(form), reached, is_local, leads](LeanSpan<const Tensor> real) {
                          replica.begin([&] { return form.weight(real); }, reached, is_local, leads);
                      });
        replicas_.push_back(&replica);
    }

    std::vector<Replica*> replicas_;
    /// The next is the last.
    std::vector<Due> due_;
    std::optional<Due> current_;
};

/// Entering and leaving outdates the traces of the parameters, which then record their backward passes anew.
class Replicas {
public:
    static void add(Replica& replica) {
        const std::lock_guard lock(mutex_);
        for (const Replica* other : living())
            for (const Replica::Parameter& parameter : replica.parameters)
                if (other->leaves.contains(&parameter.variable.leaf()))
                    fail(data_parallel, parameter.name,
                         " is already part of another; make one for a module that holds both models");
        living().push_back(&replica);
        note_change(replica);
    }
    static void remove(Replica& replica) {
        const std::lock_guard lock(mutex_);
        std::erase(living(), &replica);
        note_change(replica);
    }

private:
    REEL_EXPORT static std::vector<Replica*>& living() {
        static auto* const replicas = new std::vector<Replica*>;
        return *replicas;
    }

    static std::vector<Replica*> living_now() {
        const std::lock_guard lock(mutex_);
        return living();
    }

    static void note_change(const Replica& replica) {
        for (const Replica::Parameter& parameter : replica.parameters) ++parameter.variable.leaf().version;
        const int rank = Job::instance().rank;
        around_backward = living().empty() ? nullptr : &run_shared;
        loss_of_all_ranks = living().empty() ? nullptr : &combine;
        rank_salt = living().empty() || rank == 0 ? 0 : random_bits(0, rank);
    }

    static void run_shared(const Tensor& loss, FunctionRef<GradientTaker*> run) {
        SharedPass pass(loss, living_now());
        run(&pass);
        pass.end();
    }

    static Tensor combine(const Tensor& loss, const Leaf& parameter) {
        for (const Replica* const replica : living_now())
            if (replica->leaves.contains(&parameter)) return replica->combined(loss);
        return loss;
    }

    REEL_GLOBAL static std::mutex mutex_;
};

} // namespace reel::detail::ranks
