// Makes the variables, generators and optimizers of a loaded graph, and records the nodes that use them.
#pragma once

#include <reel/graph/layouts.hpp>
#include <reel/graph/recorder.hpp>
#include <reel/io/weights.hpp>
#include <reel/ops/generator.hpp>
#include <reel/saved/document.hpp>
#include <reel/saved/optimizers.hpp>

namespace reel::detail::saved {

template <class OnDemand>
class LoadedState {
public:
    explicit LoadedState(const Document& document) : document_(document) {
        for (const Variable& variable : document.variables) add_variable(variable);
        for (const auto& [seed, draws, stage_keys] : document.generators) {
            generators_.push_back(Generator(seed));
            generators_.back().set_state({seed, draws, stage_keys});
        }
        for (const Optimizer& record : document.optimizers) {
            const size_t before = optimizers_.size();
            for_each_optimizer([&]<class Known>(const char* kind, Known*) {
                if (record.kind == kind) add_optimizer<Known>(record);
            });
            if (optimizers_.size() == before)
                fail(record.kind, "is an unknown optimizer; the file may need a newer reel");
        }
    }

    /// Of a variable that is no buffer.
    const Ref<ir::TapeNode>& source(uint64_t variable) const {
        require(!leaf(variable).is_buffer, "a buffer has no gradient");
        return leaves_[variable];
    }

    /// Gives the node's result, if it has one.
    Tensor replay(const Node& node, LeanSpan<const Tensor> inputs) const {
        const bool takes_two = node.kind == Kind::write || node.kind == Kind::freeze || node.kind == Kind::reseed;
        require(node.ints.size() == 1U + takes_two && (inputs.empty() || node.kind == Kind::write),
                "it has too many or too few arguments");
        const int64_t which = node.ints[0], argument = node.ints.back();
        const auto add = [](Effect* effect) { return tracer->add_effect(Ref<Effect>(effect), {}, nullptr); };
        switch (node.kind) {
        case Kind::read_value:
            return Tensor(tracer->value(leaf(which)), leaf(which).is_buffer ? Ref<ir::TapeNode>() : source(which));
        case Kind::read_gradient: return read_gradient(static_cast<Leaf&>(*source(which)));
        case Kind::write: return write(which, argument, inputs);
        case Kind::freeze: return add(new ir::ModeSwitch(leaf(which).frozen.bit(), argument != 0));
        case Kind::draw_key: return draw_key(generator(which));
        case Kind::reseed: return add(new Reseeding(generator(which), argument));
        default:
            const auto& [optimizer, owner] = item(optimizers_, which);
            auto* const step = new OptimizerStep(*optimizer);
            step->owner = owner;
            return add(step);
        }
    }

private:
    struct Owned {
        optim::Optimizer* optimizer;
        Ref<Array> owner;
    };

    Leaf& leaf(uint64_t variable) const { return static_cast<Leaf&>(*item(leaves_, variable)); }
    Generator generator(int64_t which) const { return which == -1 ? default_generator() : item(generators_, which); }

    const Tensor& state(uint32_t place) const {
        const Tensor& x = item(document_.tensors, place);
        require(x.layout().contiguous, "a tensor of its state is not in row-major order");
        return x;
    }

    void add_variable(const Variable& variable) {
        const Tensor& value = state(item(variable.tensors, 0));
        require(variable.name.size() <= max_name_bytes, "the name of a variable is too long");
        if (!variable.is_buffer) require_floating("Variable", value.layout());
        auto* const made = new Leaf(value.array());
        leaves_.push_back(Ref<ir::TapeNode>(made));
        made->is_buffer = variable.is_buffer;
        made->frozen.set(variable.frozen);
        made->ensure_extras().name = variable.name;
        if (variable.tensors.size() == 1) return;
        made->gradient = state(variable.tensors[1]).array();
        require(ir::same_type(made->gradient->view, value.layout()), "a gradient does not fit its variable");
    }

    template <class Known>
    void add_optimizer(const Optimizer& record) {
        require(record.groups.size() <= max_optimizer_groups, "an optimizer has too many groups");
        std::vector<typename Known::Group> groups(record.groups.size());
        TensorMap options, rest;
        for (size_t i = 0; i < record.keys.size(); ++i) {
            const int64_t place = item(record.tensors, i);
            // Each may be converted, so a file that named one many times would take memory without bound.
            require(std::exchange(last_state_, place) < place, "optimizers share their state");
            (record.keys[i].starts_with("options.") ? options : rest)[record.keys[i]] = state(record.tensors[i]);
        }
        for (size_t i = 0; i < groups.size(); ++i)
            for (const uint32_t variable : record.groups[i])
                groups[i].parameters.emplace_back(static_cast<Leaf&>(*source(variable)));
        const auto list_options = [&](StateArchive& archive) {
            for (size_t i = 0; i < groups.size(); ++i) exchange_options(archive, i, groups[i].options);
        };
        StateMap<>::scatter(list_options, std::move(options), "optimizer");
        Ref<Array> owner = Holding<Known>::make(ir::no_elements(), Known(groups));
        Known& optimizer = *Holding<Known>::object_in(*owner);
        StateMap<>::scatter([&](StateArchive& archive) { optimizer.exchange(archive); }, std::move(rest), "optimizer");
        optimizers_.push_back({&optimizer, std::move(owner)});
    }

    static Tensor read_gradient(Leaf& leaf) {
        Tensor gradient = tracer->gradient(leaf);
        require(gradient.is_traced(), "it reads a gradient that it has just cleared");
        return gradient;
    }

    Tensor write(int64_t variable, int64_t how, LeanSpan<const Tensor> inputs) const {
        require(how >= 0 && how <= static_cast<int>(Write::replace_gradient), "it is an unknown kind of write");
        const auto what = static_cast<Write>(how);
        Leaf& written = what == Write::value ? leaf(variable) : static_cast<Leaf&>(*source(variable));
        const bool fits = inputs.empty() ? what == Write::gradient
                                         : inputs.size() <= 2 && ir::same_type(inputs[0].layout(), written.value->view);
        require(fits && (inputs.size() < 2 || ir::same_type(inputs[1].layout(), View({}, boolean))),
                "what it writes does not fit the variable");
        tracer->write(written, what, inputs.empty() ? Tensor() : contiguous(inputs[0].detach()),
                      inputs.size() == 2 ? inputs[1].array() : Ref<Array>());
        return {};
    }

    const Document& document_;
    LeanVector<Ref<ir::TapeNode>> leaves_;
    LeanVector<Deferred<Generator, OnDemand>> generators_;
    LeanVector<Owned> optimizers_;
    int64_t last_state_ = -1;
};

} // namespace reel::detail::saved
