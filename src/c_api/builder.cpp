#include "builder.hpp"

#include "tracing.hpp"

#include <reel/core/name_scope.hpp>

namespace reel::c_api {
namespace {

/// Neither 0 nor all ones, so that no value is 0 or REEL_NONE.
uint32_t next_builder_number() {
    static constinit std::atomic<uint32_t> count = 0;
    return count++ % (UINT32_MAX - 1) + 1;
}

} // namespace

Builder::Builder() : number_(next_builder_number()) {}

void Builder::set_scope(std::string scope) {
    const std::lock_guard lock(mutex_);
    scope_ = std::move(scope);
}

size_t Builder::position_of(reel_value value) const {
    const size_t position = value & UINT32_MAX;
    if (value_at(position) == value && position < values_.size()) return position;
    throw Refusal(REEL_INVALID_HANDLE, value == 0           ? "a value is 0; did the call that made it fail?"
                                       : value == REEL_NONE ? "REEL_NONE is only for the optional inputs of ops"
                                                            : "a value is not one of this builder's");
}

Builder::Positions Builder::positions_of(Values values, Takes takes) const {
    Positions positions;
    for (const reel_value value : values) {
        positions.push_back(takes == Takes::operands && value == REEL_NONE ? none : position_of(value));
        if (takes == Takes::operands) continue;
        if (const Tensor& constant = values_[positions.back()].constant;
            constant.defined() && constant.layout().literal)
            refuse("a number has no dtype of its own, so only ops take one; use reel_add_constant");
    }
    return positions;
}

reel_value Builder::append(Step step, const std::vector<Value>& results) {
    if (values_.size() + results.size() > UINT32_MAX) refuse("a builder holds at most ", UINT32_MAX, " values");
    steps_.push_back(std::move(step));
    values_.insert(values_.end(), results.begin(), results.end());
    return value_at(steps_.back().first_result);
}

reel_value Builder::add_placeholder(const Graph::Port& port) {
    const std::lock_guard lock(mutex_);
    if (port.name.empty() || !placeholder_names_.insert(port.name).second)
        refuse("each placeholder needs a name of its own, but this one is named \"", port.name, "\"");
    return append({{}, values_.size(), 1}, {{port, steps_.size()}});
}

reel_value Builder::add_step(Values inputs, Takes takes, Work work) {
    const std::lock_guard lock(mutex_);
    const Positions positions = positions_of(inputs, takes);
    std::vector<Graph::Port> unknown;
    for (const size_t position : positions) {
        if (position == none || values_[position].constant.defined()) continue;
        unknown.push_back(values_[position].port);
        unknown.back().name = {};
    }
    std::vector<Value> results;
    trace_ports("graph", unknown, {}, [&](LeanSpan<const Tensor> traced, detail::Flat&) {
        Tensors given;
        const Tensor* next = traced.begin();
        for (const size_t position : positions)
            given.push_back(position == none                       ? Tensor()
                            : values_[position].constant.defined() ? values_[position].constant
                                                                   : *next++);
        for (const Tensor& x : work(given))
            results.push_back({{"", x.shape(), x.dtype(), x.device()}, steps_.size(), x.is_traced() ? Tensor() : x});
    });
    if (results.empty()) refuse("it gives no result, so no graph could depend on it");
    return append({positions, values_.size(), results.size(), std::move(work), scope_}, results);
}

const Graph::Port& Builder::port_of(reel_value value) const {
    const std::lock_guard lock(mutex_);
    return values_[position_of(value)].port;
}

std::pair<reel_value, size_t> Builder::results_beside(reel_value value) const {
    const std::lock_guard lock(mutex_);
    const Step& step = steps_[values_[position_of(value)].step];
    return {value_at(step.first_result), step.result_count};
}

std::set<size_t> Builder::steps_between(const Positions& inputs, const Positions& outputs) const {
    const std::set<size_t> given(inputs.begin(), inputs.end());
    if (given.size() < inputs.size()) refuse("a value is among the inputs twice");
    std::set<size_t> steps;
    for (Positions pending = outputs; !pending.empty();) {
        const size_t position = pending.back();
        pending.pop_back();
        if (position == none || given.contains(position) || !steps.insert(values_[position].step).second) continue;
        for (const size_t input : steps_[values_[position].step].inputs) pending.push_back(input);
    }
    return steps;
}

Graph Builder::to_graph(const std::string& name, const Values* inputs, Values outputs,
                        const std::vector<std::string>& output_names) const {
    const std::lock_guard lock(mutex_);
    Positions parameters = inputs ? positions_of(*inputs, Takes::tensors) : Positions();
    const Positions results = positions_of(outputs, Takes::tensors);
    const std::set<size_t> steps = steps_between(parameters, results);
    for (const size_t step : steps) {
        if (steps_[step].work) continue;
        parameters.push_back(steps_[step].first_result);
        if (inputs)
            refuse("the outputs depend on the placeholder \"", values_[parameters.back()].port.name,
                   "\", which is not among the inputs");
    }
    std::vector<Graph::Port> ports;
    for (const size_t position : parameters) {
        std::string& own = ports.emplace_back(values_[position].port).name;
        if (!own.empty()) continue;
        for (own = joined("input", ports.size() - 1); placeholder_names_.contains(own);) own += '_';
    }

    return trace_ports(name, ports, output_names, [&](LeanSpan<const Tensor> traced, detail::Flat& flat) {
        std::map<size_t, Tensor> known;
        for (size_t i = 0; i < parameters.size(); ++i) known[parameters[i]] = traced[i];
        for (const size_t position : steps) {
            const Step& step = steps_[position];
            if (!step.work) continue;
            Tensors given;
            for (const size_t input : step.inputs) given.push_back(known[input]);
            const NameScope scope(step.scope);
            size_t result = step.first_result;
            // One result of several may be an input of the graph.
            for (const Tensor& x : step.work(given)) known.try_emplace(result++, x);
        }
        for (const size_t position : results) flat.tensors.push_back(known[position]);
    });
}

} // namespace reel::c_api
