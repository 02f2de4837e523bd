// Runs an optimised graph: a list of kernel calls on views that were laid out beforehand.
#pragma once

#include <reel/core/creation.hpp>
#include <reel/core/tape.hpp>
#include <reel/cuda/replay.hpp>
#include <reel/graph/checks.hpp>
#include <reel/graph/memory_plan.hpp>
#include <reel/graph/names.hpp>
#include <reel/runtime/sanitizer.hpp>
#include <reel/runtime/spin_lock.hpp>

namespace reel::detail::ir {

using Tensors = LeanVector<Tensor>;

/// Runs a call, cond, loop or gradient. In graph/control_nodes.hpp.
REEL_ON_DEMAND Tensors run_control(const Graph& graph, const Node& node, Tensors inputs);

/// Any number of threads may run one at once.
class Program {
public:
    explicit Program(Graph optimised) : graph(std::move(optimised)), plan_(graph) {
        for (uint32_t i = 0; i < graph.nodes.size(); ++i) {
            if (!graph.nodes[i].is_view()) add_step(graph.nodes[i], i);
        }
        for (Id id = 0; id < graph.values.size(); ++id) {
            const Place& place = plan_.places[id];
            if (place.home == Place::Home::arena) in_arena_.push_back(id);
            if (place.held && place.last_use == graph.nodes.size()) last_held_.push_back(id);
#ifdef REEL_CUDA
            if (!gpu_.is_cuda()) gpu_ = graph.layout(id).device;
#endif
        }
    }

    /// The inputs have the graph's layouts. It appends the outputs, untracked.
    REEL_ON_DEMAND void run(LeanSpan<const Tensor> inputs, Tensors& outputs) const {
        const Scratch<std::byte> arena(plan_.arena_bytes);
        // One that an error leaves half full is dropped.
        std::unique_ptr<Frame> frame = take_frame();
        if (std::exchange(frame->arena, arena.data()) != arena.data())
            for (const Id id : in_arena_) bind(*frame, id, arena.data() + plan_.places[id].arena_offset);
        for (size_t i = 0; i < inputs.size(); ++i) receive(*frame, graph.inputs[i], inputs[i].array());
        if (observer) [[unlikely]]
            run_observed(*frame);
#ifdef REEL_CUDA
        else if (gpu_.is_cuda())
            run_batched(*frame);
#endif
        else
            for (const Step& step : steps_) run_step(*frame, step);
        outputs.reserve(outputs.size() + graph.outputs.size());
        for (const Id id : graph.outputs) outputs.push_back(tensor_of(*frame, id));
        for (const Id id : last_held_) frame->held[id] = {};
        const std::lock_guard lock(lock_);
        spare_frames_.push_back(std::move(frame));
    }

    const Graph graph;

private:
    /// The state of one run. Only the views of values outside the arena change from run to run.
    struct Frame {
        LeanVector<View> views;
        LeanVector<const View*> operands;
        LeanVector<Ref<Array>> held;
        std::byte* arena = nullptr;
    };

    struct Step {
        const Node* node;
        /// Of an op, unless its result is empty.
        void (*kernel)(const Call&, const View&);
        /// The node's inputs and outputs, with an op's result last.
        uint32_t first_operand, operand_count;
        /// Roots to allocate before, and to let go of afterwards.
        LeanVector<Id> made = {}, ended = {};
    };

    void add_step(const Node& node, uint32_t position) {
        Step step{&node, nullptr, static_cast<uint32_t>(operands_.size()), 0};
        const bool is_op = node.kind == Kind::op;
        for (const Id id : node.inputs) operands_.push_back(id);
        for (const Id id : LeanSpan<const Id>(node.outputs).subspan(is_op)) operands_.push_back(id);
        if (is_op) {
            operands_.push_back(node.outputs[0]);
            const View& result = graph.layout(node.outputs[0]);
            bool on_gpu = result.device.is_cuda();
            for (const Id id : node.inputs) on_gpu |= graph.layout(id).device.is_cuda();
            if (result.numel > 0) step.kernel = on_gpu ? node.op->cuda : node.op->cpu;
        }
        step.operand_count = static_cast<uint32_t>(operands_.size()) - step.first_operand;
        for (const Id id : node.outputs)
            if (plan_.places[id].home == Place::Home::own) step.made.push_back(id);
        plan_.for_each_ending(node, position, [&](Id root) {
            if (plan_.places[root].held) step.ended.push_back(root);
        });
        steps_.push_back(std::move(step));
    }

    std::unique_ptr<Frame> take_frame() const {
        if (const std::lock_guard lock(lock_); !spare_frames_.empty()) {
            std::unique_ptr<Frame> frame = std::move(spare_frames_.back());
            spare_frames_.pop_back();
            return frame;
        }
        auto frame = std::make_unique<Frame>();
        frame->views.reserve(graph.values.size());
        frame->held.resize(graph.values.size());
        for (const Value& value : graph.values) frame->views.push_back(value.layout);
        for (const Id id : operands_) frame->operands.push_back(&frame->views[id]);
        for (Id id = 0; id < graph.values.size(); ++id)
            if (const Ref<Array>& constant = graph.values[id].constant) bind(*frame, id, constant->view.data);
        return frame;
    }

    void bind(Frame& frame, Id root, std::byte* data) const {
        for (Id id = root; id != no_id; id = plan_.places[id].next)
            frame.views[id].data = data + plan_.places[id].offset;
    }

    void receive(Frame& frame, Id root, const Ref<Array>& array) const {
        bind(frame, root, array->view.data);
        if (plan_.places[root].held) frame.held[root] = array;
    }

    Tensor tensor_of(const Frame& frame, Id id) const {
        const Id root = plan_.places[id].root;
        const Ref<Array>& whole = graph.values[root].constant ? graph.values[root].constant : frame.held[root];
        if (id == root) return Tensor(whole);
        Ref<Array> part(new Array([&] { return frame.views[id]; }));
        part->share_memory_of(whole);
        return Tensor(std::move(part));
    }

    REEL_ON_DEMAND void run_step(Frame& frame, const Step& step) const {
        const Node& node = *step.node;
        for (const Id id : step.made) {
            Ref<Array> array(new Array([&] { return frame.views[id]; }));
            array->allocate_elements();
            bind(frame, id, array->view.data);
            frame.held[id] = std::move(array);
        }
#ifdef REEL_ADDRESS_SANITIZER
        expose_only_operands(frame, step);
#endif
        const LeanSpan<const View* const> operands(frame.operands.data() + step.first_operand, step.operand_count);
        if (step.kernel)
            step.kernel({node.op->name, operands.first(operands.size() - 1), node.attributes}, *operands.back());
        else if (node.kind == Kind::fused)
            node.fused->run(operands);
        else if (node.variable)
            use_variable(frame, node);
        else if (node.kind != Kind::op)
            run_on_tensors(frame, node);
        for (const Id id : step.ended) frame.held[id] = {};
    }

#ifdef REEL_ADDRESS_SANITIZER
    /// The sanitizer sees the arena as one block, so it is told which parts are this step's.
    void expose_only_operands(const Frame& frame, const Step& step) const {
        forbid_access(frame.arena, plan_.arena_bytes);
        for (uint32_t i = 0; i < step.operand_count; ++i) {
            const Id root = plan_.places[operands_[step.first_operand + i]].root;
            if (plan_.places[root].home == Place::Home::arena)
                allow_access(frame.views[root].data, frame.views[root].bytes());
        }
    }
#endif

#ifdef REEL_CUDA
    /// Whether it may run users' code, or show tensors to other threads.
    static bool reaches_outside(const Node& node) {
        if (node.kind == Kind::fused) return node.fused->variables != Effect::Variables::untouched;
        if (node.kind != Kind::effect) return node.kind != Kind::op && !node.variable;
        return !node.inputs.empty() || node.effect->variables == Effect::Variables::unknown;
    }

    REEL_ON_DEMAND void run_batched(Frame& frame) const {
        cuda::Batch batch(gpu_, replays_);
        for (const Step& step : steps_) {
            if (reaches_outside(*step.node))
                cuda::Batch::outside([&] { run_step(frame, step); });
            else
                run_step(frame, step);
        }
        batch.close();
    }
#endif

    REEL_ON_DEMAND [[gnu::cold]] void run_observed(Frame& frame) const {
        const Span whole(Activity::graph, "graph");
        for (const Step& step : steps_) {
            const Node& node = *step.node;
            if (node.variable) {
                run_step(frame, step);
                continue;
            }
            const std::string action = action_of(node);
            const Kernel kernel{graph.scopes[node.scope],
                                {frame.operands.data() + step.first_operand, step.operand_count},
                                node.inputs.size()};
            const Span span(Activity::kernel, action.c_str(), &kernel);
            run_step(frame, step);
        }
    }

    void use_variable(Frame& frame, const Node& node) const {
        Leaf& leaf = node.leaf();
        if (node.kind == Kind::write && node.inputs.empty()) return void(leaf.gradient = {});
        require_as_traced(leaf, frame.views[(node.outputs.empty() ? node.inputs : node.outputs)[0]]);
        leaf.finish_gradient();
        if (node.kind == Kind::read_value)
            receive(frame, node.outputs[0], leaf.value);
        else if (node.kind == Kind::read_gradient)
            receive(frame, node.outputs[0], leaf.gradient ? leaf.gradient : zeros_like(Tensor(leaf.value)).array());
        else if (node.inputs.size() == 1 || *frame.views[node.inputs[1]].as<bool>())
            write(leaf, node.write, tensor_of(frame, node.inputs[0]));
    }

    REEL_ON_DEMAND void run_on_tensors(Frame& frame, const Node& node) const {
        Tensors inputs;
        inputs.reserve(node.inputs.size());
        for (const Id id : node.inputs) inputs.push_back(tensor_of(frame, id));
        if (node.kind != Kind::effect) {
            const Tensors outputs = run_control(graph, node, std::move(inputs));
            for (size_t i = 0; i < node.outputs.size(); ++i) receive(frame, node.outputs[i], outputs[i].array());
            return;
        }
        const Tensor output = run_effect(*node.effect, inputs);
        if (!node.outputs.empty()) receive(frame, node.outputs[0], output.array());
    }

    const MemoryPlan plan_;
    LeanVector<Step> steps_;
    LeanVector<Id> operands_, in_arena_, last_held_;
    mutable SpinLock lock_;
    mutable LeanVector<std::unique_ptr<Frame>> spare_frames_;
#ifdef REEL_CUDA
    /// The first that it uses. Its work on others is launched as usual.
    Device gpu_;
    mutable cuda::Replays replays_;
#endif
};

} // namespace reel::detail::ir
