// Keeps what C has asked for as a list of steps. Each is traced alone when it is added, which checks it and gives its
// results' shapes, and again as a part of each graph that needs it. So no trace stays open between calls.
#pragma once

#include "handles.hpp"

#include <deque>
#include <mutex>
#include <set>

namespace reel::c_api {

class Builder {
public:
    using Work = std::function<Tensors(const Tensors&)>;
    using Values = LeanSpan<const reel_value>;
    /// Ops also take numbers and REEL_NONE.
    enum class Takes : bool { tensors, operands };

    Builder();

    void set_scope(std::string scope);
    reel_value add_placeholder(const Graph::Port& port);
    /// Gives the first result; the others follow it.
    reel_value add_step(Values inputs, Takes takes, Work work);

    const Graph::Port& port_of(reel_value value) const;
    /// The first result of the step that gave `value`, and how many it has.
    std::pair<reel_value, size_t> results_beside(reel_value value) const;

    /// With null, the inputs are the placeholders that are needed.
    Graph to_graph(const std::string& name, const Values* inputs, Values outputs,
                   const std::vector<std::string>& output_names) const;

private:
    using Positions = std::vector<size_t>;
    static constexpr size_t none = SIZE_MAX;

    struct Value {
        Graph::Port port;
        size_t step;
        /// Defined if it depends on no placeholder.
        Tensor constant = {};
    };
    struct Step {
        Positions inputs;
        size_t first_result, result_count;
        /// Empty for a placeholder.
        Work work = {};
        std::string scope = {};
    };

    size_t position_of(reel_value value) const;
    Positions positions_of(Values values, Takes takes) const;
    reel_value value_at(size_t position) const { return uint64_t{number_} << 32 | position; }
    reel_value append(Step step, const std::vector<Value>& results);
    std::set<size_t> steps_between(const Positions& inputs, const Positions& outputs) const;

    const uint32_t number_;
    mutable std::mutex mutex_;
    /// Elements stay where they are, since `reel_info` points into them.
    std::deque<Value> values_;
    std::vector<Step> steps_;
    std::set<std::string> placeholder_names_;
    std::string scope_;
};

} // namespace reel::c_api
