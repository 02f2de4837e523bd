// Decides, once, where each value of a graph lives.
#pragma once

#include <reel/graph/function.hpp>
#include <reel/runtime/size_classes.hpp>

namespace reel::detail::ir {

/// Views, and results that are written in place, lie in the memory of another value: their root.
struct Place {
    enum class Home : std::uint8_t {
        /// A constant, an input, or an array that its node hands over.
        elsewhere,
        arena,
        /// A new array on each run: it outlives the run, is seen by more than kernels, or is on a GPU.
        own
    };

    Id root;
    int64_t offset = 0;
    /// Links the values of one root.
    Id next = no_id;

    // The rest is for roots.
    Home home = Home::elsewhere;
    /// The position of the last node that needs it; for an output of the graph, the number of nodes.
    uint32_t last_use = 0;
    /// Whether something takes it as an array.
    bool escapes = false;
    /// Whether a run holds a reference to it. A variable that nothing changes meanwhile is only borrowed.
    bool held = false;
    int64_t arena_offset = 0;
};

class MemoryPlan {
public:
    explicit MemoryPlan(const Graph& graph) {
        places.reserve(graph.values.size());
        for (Id id = 0; id < graph.values.size(); ++id) places.push_back({id});
        find_lifetimes(graph);
        find_homes(graph);
        fill_arena(graph);
    }

    Place& root_of(Id id) const { return places[places[id].root]; }

    /// Calls `f(root)` once for each root that the node at `position` is the last to need.
    template <class F>
    void for_each_ending(const Node& node, uint32_t position, const F& f) const {
        ++visit_;
        for (const LeanVector<Id>* ids : {&node.inputs, &node.outputs})
            for (const Id id : *ids)
                if (const Id root = places[id].root;
                    places[root].last_use == position && std::exchange(visits_[root], visit_) != visit_)
                    f(root);
    }

    LeanVector<Place> places;
    int64_t arena_bytes = 0;

private:
    void find_lifetimes(const Graph& graph) {
        visits_.resize(places.size());
        const auto use = [&](Id id, size_t position, bool as_array) {
            root_of(id).last_use = static_cast<uint32_t>(position);
            root_of(id).escapes |= as_array;
        };
        for (size_t i = 0; i < graph.nodes.size(); ++i) {
            const Node& node = graph.nodes[i];
            if (node.is_view()) {
                places[node.outputs[0]].root = places[node.inputs[0]].root;
                continue;
            }
            for (const Id id : node.inputs) use(id, i, !node.is_kernel());
            for (const Id id : node.outputs) use(id, i, false);
        }
        for (const Id id : graph.outputs) use(id, graph.nodes.size(), true);
    }

    bool can_overwrite(const Graph& graph, const Node& node, size_t position) const {
        if (node.overwrite != Overwrite::first) return false;
        const Id first = node.inputs[0];
        const Place& root = root_of(first);
        const auto shares_root = [&](Id id) { return &root_of(id) == &root; };
        return root.home != Place::Home::elsewhere && root.last_use == position && !root.escapes &&
               same_layout(graph.layout(first), graph.layout(node.outputs[0])) &&
               std::none_of(node.inputs.begin() + 1, node.inputs.end(), shares_root);
    }

    void put_inside(Id id, Id other, int64_t offset) {
        Place& root = root_of(other);
        places[id].root = places[other].root;
        places[id].offset = places[other].offset + offset;
        places[id].next = std::exchange(root.next, id);
    }

    void find_homes(const Graph& graph) {
        const LeanVector<uint32_t> changes_before(graph.nodes.size() + 2);
        for (size_t i = 0; i < graph.nodes.size(); ++i) {
            const Consequences consequences = consequences_of(graph.nodes[i]);
            changes_before[i + 1] = changes_before[i] + consequences.changes_values;
        }
        changes_before.back() = changes_before[graph.nodes.size()];
        for (const Id id : graph.inputs) places[id].held = places[id].escapes;
        for (size_t i = 0; i < graph.nodes.size(); ++i) {
            const Node& node = graph.nodes[i];
            for (const Id id : node.outputs) {
                Place& place = places[id];
                if (node.is_view()) {
                    put_inside(id, node.inputs[0], graph.values[id].offset);
                } else if (id == node.outputs[0] && can_overwrite(graph, node, i)) {
                    put_inside(id, node.inputs[0], 0);
                    root_of(id).last_use = place.last_use;
                    root_of(id).escapes = place.escapes;
                    if (place.escapes) root_of(id).home = Place::Home::own;
                    root_of(id).held |= place.escapes;
                } else if (node.is_kernel()) {
                    place.held = place.escapes || graph.layout(id).device.is_cuda();
                    place.home = place.held ? Place::Home::own : Place::Home::arena;
                } else {
                    place.held = node.kind != Kind::read_value || place.escapes ||
                                 changes_before[place.last_use + 1] > changes_before[i];
                }
            }
        }
    }

    /// A block is reused by the next value of its size class. Kernels cut that among the cores in the same way, so each
    /// core finds its part in its own cache.
    void fill_arena(const Graph& graph) {
        const LeanVector<LeanVector<int64_t>> free_blocks(memory::class_count);
        const auto class_of = [&](Id id) { return memory::class_of(graph.layout(id).bytes()); };
        for (uint32_t i = 0; i < graph.nodes.size(); ++i) {
            const Node& node = graph.nodes[i];
            if (node.is_view()) continue;
            for (const Id id : node.outputs) {
                if (places[id].home != Place::Home::arena) continue;
                LeanVector<int64_t>& blocks = free_blocks[class_of(id)];
                places[id].arena_offset = blocks.empty() ? arena_bytes : blocks.back();
                blocks.empty() ? void(arena_bytes += memory::bytes_of(class_of(id))) : blocks.pop_back();
                if (arena_bytes > int64_t{memory::largest_request})
                    fail("trace", "out of memory: the graph needs more than any machine has");
            }
            for_each_ending(node, i, [&](Id root) {
                if (places[root].home == Place::Home::arena)
                    free_blocks[class_of(root)].push_back(places[root].arena_offset);
            });
        }
    }

    LeanVector<uint32_t> visits_;
    mutable uint32_t visit_ = 0;
};

} // namespace reel::detail::ir
