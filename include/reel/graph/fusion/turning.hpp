// Lays the activations between layers by columns, where that spares the products transposing them. Threads that share a
// layer by its outputs then also write separate memory.
#pragma once

#include <reel/core/elementwise.hpp>
#include <reel/core/primitives.hpp>
#include <reel/cpu/gemm_plan.hpp>
#include <reel/graph/function.hpp>
#include <reel/graph/uses.hpp>

#include <string_view>

namespace reel::detail::ir {

/// Sets of values that can be joined.
class Partition {
public:
    explicit Partition(size_t size) : parents_(size) {
        for (Id id = 0; id < size; ++id) parents_[id] = id;
    }
    Id leader(Id id) const {
        while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
        return id;
    }
    void join(Id a, Id b) const { parents_[leader(a)] = leader(b); }

private:
    LeanVector<Id> parents_;
};

template <class OnDemand = void>
class Turning {
public:
    explicit Turning(Graph& graph)
        : graph_(graph), alike_(graph.values.size()), networks_(graph.values.size()), facts_(graph.values.size()) {}

    void run() {
        for (const Node& node : graph_.nodes)
            if (is_matrix_maths(node))
                for (const Id id : node.inputs)
                    if (graph_.layout(id).numel > 1) alike_.join(id, node.outputs[0]);
        find_facts();
        // Neighbouring layers gain only if both are turned.
        for (const Node& node : graph_.nodes)
            if (is_product(node))
                for (const Id id : {node.inputs[0], node.inputs[1]})
                    if (is_free(id) && is_free(node.outputs[0]))
                        networks_.join(alike_.leader(id), alike_.leader(node.outputs[0]));
        const LeanVector<double> gains(facts_.size());
        for (const Node& node : graph_.nodes) {
            if (!is_product(node)) continue;
            for (const Id id : {node.outputs[0], node.inputs[0], node.inputs[1]}) {
                if (!is_free(id)) continue;
                gains[network_of(id)] += cycles_of(node, false) * (1 - doubt) - cycles_of(node, true);
                break;
            }
        }
        for (Id id = 0; id < facts_.size(); ++id) {
            View& layout = graph_.values[id].layout;
            if (is_free(id) && gains[network_of(id)] > least_gain)
                layout = layout.restrided(layout.shape, {1, layout.shape[0]});
        }
    }

private:
    /// The estimates are rough, so they must promise more than this share of the cycles, and this many on top.
    static constexpr double doubt = 0.015, least_gain = 1000;

    /// Of values that lie alike, at their leader.
    struct Facts {
        bool from_product = false, fixed = false, rectified = false;
    };

    bool is_on_cpu(const Node& node) const {
        return node.kind == Kind::op && !graph_.layout(node.outputs[0]).device.is_cuda();
    }
    bool is_a(const Node& node, std::string_view name) const { return is_on_cpu(node) && is_named(node, name); }
    bool is_product(const Node& node) const {
        return is_a(node, "linear") && node.op->takes_epilogue && graph_.layout(node.inputs[0]).numel > 0;
    }
    /// Elementwise, on matrices of one shape and numbers.
    bool is_matrix_maths(const Node& node) const {
        if (!is_on_cpu(node) || !is_elementwise(*node.op)) return false;
        const View& out = graph_.layout(node.outputs[0]);
        return out.rank() == 2 && std::all_of(node.inputs.begin(), node.inputs.end(), [&](Id id) {
                   return graph_.layout(id).numel == 1 || graph_.layout(id).shape == out.shape;
               });
    }

    Facts& facts_of(Id id) const { return facts_[alike_.leader(id)]; }
    bool is_free(Id id) const { return facts_of(id).from_product && !facts_of(id).fixed; }
    Id network_of(Id id) const { return networks_.leader(alike_.leader(id)); }

    /// A value keeps its layout unless all that touch it are kernels that take any.
    void find_facts() {
        for (const Id id : graph_.inputs) facts_of(id).fixed = true;
        for (const Id id : graph_.outputs) facts_of(id).fixed = true;
        for (const Node& node : graph_.nodes) {
            const bool product = is_product(node), writes_any = product || is_matrix_maths(node);
            for (const Id id : node.inputs)
                facts_of(id).fixed |= graph_.values[id].constant || !(writes_any || node.op == &floating_sum_op);
            for (const Id id : node.outputs) {
                const View& layout = graph_.layout(id);
                Facts& facts = facts_of(id);
                facts.fixed |= !writes_any || !layout.contiguous || layout.shape[0] < 2 || layout.shape[1] < 2;
                facts.from_product |= product;
                facts.rectified |= is_a(node, "relu");
            }
        }
    }

    cpu::Traits traits_of(Id id, bool turned) const {
        const View& x = graph_.layout(id);
        turned &= is_free(id);
        cpu::Traits traits =
            cpu::traits_of(x.shape[0], x.shape[1], turned ? 1 : x.strides[0], turned ? x.shape[0] : x.strides[1]);
        if (facts_of(id).rectified && x.dtype == f32) traits.density = 0.5;
        return traits;
    }

    double cycles_of(const Node& node, bool turned) const {
        const Sizes& transposes = node.attributes.ints;
        const auto factor = [&](int i) {
            const cpu::Traits traits = traits_of(node.inputs[i], turned);
            return transposes[i] ? traits.transposed() : traits;
        };
        const View& c = graph_.layout(node.outputs[0]);
        const cpu::Problem problem{c.shape[0],
                                   c.shape[1],
                                   graph_.layout(node.inputs[0]).shape[1 - transposes[0]],
                                   static_cast<int64_t>(sizeof(cpu::Lanes<float>)) / size_of(c.dtype),
                                   traits_of(node.outputs[0], turned),
                                   factor(0),
                                   factor(1)};
        return cpu::best_plan(problem, cpu::threads_for(problem.least_cycles()), true).cycles;
    }

    Graph& graph_;
    /// Elementwise ops need their operands to lie alike. Products join such sets, by their leaders, into networks.
    const Partition alike_, networks_;
    const LeanVector<Facts> facts_;
};

REEL_ON_DEMAND void turn_activations(Graph& graph) { Turning<>(graph).run(); }

} // namespace reel::detail::ir
