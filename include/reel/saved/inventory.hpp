// Finds the state that a graph uses.
#pragma once

#include <reel/graph/checks.hpp>
#include <reel/graph/names.hpp>
#include <reel/nn/module.hpp>
#include <reel/ops/generator.hpp>
#include <reel/optim/optimizer.hpp>

#include <map>

namespace reel::detail::saved {

/// Things in the order in which they were met, each once.
template <class T>
struct Numbered {
    LeanVector<T> items;
    ir::Index places;

    uint32_t add(const void* identity, const T& thing) {
        const auto [entry, is_new] = places.try_emplace(ir::key_of(identity), items.size());
        if (is_new) items.push_back(thing);
        return entry->second;
    }
    /// `no_id` if it is not there.
    uint32_t find(const void* identity) const { return ir::lookup(places, ir::key_of(identity)); }
};

template <class OnDemand>
class Inventory {
public:
    explicit Inventory(const ir::Function& graph) { visit(graph); }

    /// Each comes after those that it calls.
    Numbered<Deferred<const ir::Function*, OnDemand>> functions;
    Numbered<Deferred<Leaf*, OnDemand>> leaves;
    Numbered<Deferred<optim::Optimizer*, OnDemand>> optimizers;

    /// A loaded variable keeps its name among its extras.
    std::string name_of(size_t leaf) const {
        const Extras* const extras = leaves.items[leaf]->extras.get();
        return extras && !extras->name.empty() ? extras->name : joined("variables.", leaf);
    }

private:
    void visit(const ir::Function& function) {
        if (functions.find(&function) != ir::no_id) return;
        for (const ir::Node& node : function.graph.nodes) {
            for (const Ref<ir::Function>& callee : node.functions)
                if (callee) visit(*callee);
            if (node.variable) leaves.add(node.variable.get(), &node.leaf());
            if (const auto* const step = dynamic_cast<const OptimizerStep*>(node.effect.get())) add(*step);
        }
        functions.add(&function, &function);
    }

    void add(const OptimizerStep& step) {
        ir::require_alive(step);
        if (optimizers.find(&step.optimizer) != ir::no_id) return;
        optimizers.add(&step.optimizer, &step.optimizer);
        for (const reel::Variable& parameter : step.optimizer.parameters())
            leaves.add(&parameter.leaf(), &parameter.leaf());
    }
};

/// A module with a part for each level of the names.
template <class OnDemand>
nn::Module module_over(const Inventory<OnDemand>& inventory) {
    struct Level : nn::Module {
        using Module::add;
    } top;
    std::map<std::string, Level> levels;
    ir::UniqueNames names; // a graph may call several that were loaded from one file
    for (size_t i = 0; i < inventory.leaves.items.size(); ++i) {
        const std::string name = names.take(inventory.name_of(i));
        Level* level = &top;
        size_t start = 0;
        for (size_t dot = 0; (dot = name.find('.', start)) != std::string::npos; start = dot + 1) {
            const auto [entry, is_new] = levels.try_emplace(name.substr(0, dot));
            if (is_new) level->add(name.substr(start, dot - start), nn::Module(entry->second));
            level = &entry->second;
        }
        Leaf& leaf = *inventory.leaves.items[i];
        if (leaf.is_buffer)
            level->add(name.substr(start), nn::Buffer(leaf));
        else
            level->add(name.substr(start), reel::Variable(leaf));
    }
    return nn::Module(top);
}

} // namespace reel::detail::saved
