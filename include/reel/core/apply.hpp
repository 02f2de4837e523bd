// The one door: every op is checked, allocated, run and recorded here.
#pragma once

#include <reel/base/setting.hpp>
#include <reel/core/observer.hpp>
#include <reel/core/tensor.hpp>

#if REEL_DEFINITIONS
#include <reel/cuda/elementwise.hpp>
#endif

namespace reel {
namespace detail {

REEL_GLOBAL thread_local bool recording = true;

/// Is shown every result and every gradient that its thread computes, but not the ops inside a gradient.
struct Watcher {
    void (*result)(const char* op, LeanSpan<const Tensor* const> inputs, const Tensor& result);
    void (*gradient)(const char* op, int input, const Tensor& upstream, const Tensor& gradient);
};

REEL_GLOBAL thread_local const Watcher* watcher = nullptr;

Tensor apply(const Op& op, LeanSpan<const Tensor* const> inputs, const Attributes& attributes, Overwrite overwrite);

inline Tensor apply(const Op& op, std::initializer_list<const Tensor*> inputs,
                    const Attributes& attributes = no_attributes, Overwrite overwrite = Overwrite::nothing) {
    return apply(op, LeanSpan(inputs.begin(), inputs.size()), attributes, overwrite);
}

/// What an op's gradient is given.
class Backward {
public:
    /// `holder` has the saved tensors: it is `node`, unless they were recomputed.
    Backward(const Ref<Node>& node, Node& holder, const Tensor& gradient)
        : upstream(gradient), attributes(node->attributes), node_(node), holder_(holder) {}

    /// The gradient that flows into the op's result.
    const Tensor& upstream;
    const Attributes& attributes;

    /// As they were in the forward pass, if the op's `reads` names them. For higher orders they are tracked again.
    Tensor input(int i) const { return saved(holder_.edges()[i].saved, node_->edges()[i].source); }
    Tensor output() const { return saved(holder_.saved_output, node_); }
    bool tracked(int i) const { return static_cast<bool>(node_->edges()[i].source); }
    /// Of a tracked input.
    const Shape& input_shape(int i) const { return node_->edges()[i].source->shape; }
    const char* name() const { return node_->op->name; }
    LeanSpan<const Edge> edges() const { return node_->edges(); }
    const Ref<Node>& node() const { return node_; }

private:
    static Tensor saved(const Ref<Array>& array, const Ref<Node>& source) {
        return Tensor(array, recording ? source : Ref<Node>());
    }

    const Ref<Node>& node_;
    Node& holder_;
};

inline void require_floating(const char* op, const View& input) {
    if (input.dtype != f32 && input.dtype != f64)
        fail(op, "needs f32 or f64, not ", input.dtype, "; convert with .to(f32)");
}

} // namespace detail

/// While one lives, this thread records nothing on the tape.
class NoGrad {
    detail::Setting<bool> recording_{detail::recording, false};
};

#if REEL_DEFINITIONS
namespace detail {

inline Ref<Node> record(const Op& op, LeanSpan<const Tensor* const> inputs, const Attributes& attributes,
                        unsigned reads, const Ref<Array>& result) {
    uint64_t highest = 0;
    for (const Tensor* input : inputs)
        if (input->node()) highest = std::max(highest, input->node()->sequence);
    void* const memory = allocate(Node::bytes_for(inputs.size()));
    Ref<Node> node(new (memory) Node(&op, highest, inputs.size(), result->view, attributes));
    for (size_t i = 0; i < inputs.size(); ++i) {
        const bool saved = reads >> std::min<size_t>(i, 3) & 1;
        new (&node->edges()[i]) Edge{inputs[i]->node(), saved ? inputs[i]->array() : Ref<Array>()};
    }
    if (reads & reads_output) node->saved_output = result;
    return node;
}

inline bool first_can_hold(LeanSpan<const Tensor* const> inputs, const View& result) {
    const Array& array = *inputs[0]->array();
    const View& view = array.view;
    return array.exclusive() && view.device == result.device && view.strides == result.strides &&
           view.dtype == result.dtype && view.shape == result.shape &&
           std::count(inputs.begin(), inputs.end(), inputs[0]) == 1;
}

#ifdef REEL_CUDA
inline bool is_host_number(const Tensor& x) { return !x.device().is_cuda() && x.rank() == 0 && !x.requires_grad(); }

/// Given that one input is on `gpu`, checks them all. Returns whether numbers have to be brought there.
inline bool check_placement(const Op& op, LeanSpan<const Tensor* const> inputs, Device gpu) {
    bool numbers = false;
    for (const Tensor* input : inputs) {
        if (input->device() == gpu) continue;
        if (!is_host_number(*input))
            fail(op.name, "one tensor is on ", gpu, " and another, of shape ", input->shape(), ", on ", input->device(),
                 "; move one with .to(device)");
        numbers = true;
    }
    if (op.cpu && !op.cuda) fail(op.name, "has no kernel for ", gpu, "; move its inputs with .to(Device::cpu())");
    return numbers && op.placement == Placement::together;
}

[[gnu::noinline]] inline Tensor apply_with_numbers_on(Device gpu, const Op& op, LeanSpan<const Tensor* const> inputs,
                                                      const Attributes& attributes, Overwrite overwrite) {
    std::vector<Tensor> brought(inputs.size());
    std::vector<const Tensor*> placed(inputs.begin(), inputs.end());
    for (size_t i = 0; i < inputs.size(); ++i) {
        if (inputs[i]->device() == gpu) continue;
        placed[i] = &brought[i];
        brought[i] = inputs[i]->is_traced() ? inputs[i]->to(gpu) : Tensor(new_array({}, inputs[i]->dtype(), gpu));
        if (inputs[i]->is_traced()) continue;
        brought[i].array()->view.literal = inputs[i]->layout().literal;
        cuda::copy(brought[i].layout(), inputs[i]->layout());
    }
    return apply(op, placed, attributes, overwrite);
}
#endif

REEL_DEFINE Tensor apply(const Op& op, LeanSpan<const Tensor* const> inputs, const Attributes& attributes,
                         Overwrite overwrite) {
    if (observer) [[unlikely]]
        return observer->observe(op, inputs, attributes, overwrite);
    if (tracer) [[unlikely]]
        if (Tensor result = tracer->apply_to_stand_ins(op, inputs, attributes, overwrite); result.defined())
            return result;
    const View* few[4];
    const Scratch<const View*> many(inputs.size() > std::size(few) ? std::ssize(inputs) : 0);
    const View** const views = many.data() ? many.data() : few;
    bool tracked = false, traced = false;
    unsigned reads = 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
        views[i] = &inputs[i]->layout();
        traced |= inputs[i]->is_traced();
        if (inputs[i]->array()->made_by != &this_copy) refuse_other_copy(op.name);
        if (is_half(views[i]->dtype) && op.cpu && !op.only_copies) refuse_half(op.name, views[i]->dtype);
        if (!inputs[i]->requires_grad()) continue;
        tracked = true;
        reads |= op.reads[std::min(i, std::size(op.reads) - 1)];
    }
    Device device;
#ifdef REEL_CUDA
    for (size_t i = 0; i < inputs.size() && !device.is_cuda(); ++i) device = views[i]->device;
    if (device.is_cuda() && check_placement(op, inputs, device))
        return apply_with_numbers_on(device, op, inputs, attributes, overwrite);
#endif
    const Call call{op.name, {views, inputs.size()}, attributes};
    Ref<Array> result(new Array([&] { return op.rule(call); }));
    View& out = result->view;
    if (op.placement != Placement::moves) out.device = device;
    tracked = tracked && recording && is_floating(out.dtype);
    if (tracked && !op.gradient && !op.gradients)
        fail(op.name, "has no gradient; detach its input, or call it under NoGrad");

    // An op on constants runs now, and gives a constant.
    if (traced || (tracer && (tracked || !tracer->folds_constants))) {
        if (!tracer) refuse_escaped(op.name);
        Tensor value(result, tracked ? record(op, inputs, attributes, reads, result) : Ref<Node>());
        tracer->add_op(op, inputs, attributes, overwrite, value);
        return value;
    }
    if (!op.cpu) {
        result->share_memory_of(inputs[0]->array());
    } else if (overwrite == Overwrite::first && !watcher && !(tracked && reads & reads_first) &&
               first_can_hold(inputs, out)) {
        result = inputs[0]->array();
    } else {
        result->allocate_elements();
    }
    if (op.cpu && result->view.numel > 0) (device.is_cuda() ? op.cuda : op.cpu)(call, result->view);
    if (watcher) watcher->result(op.name, inputs.first(inputs.size() - op.byproducts), Tensor(result));
    Ref<Node> node = tracked ? record(op, inputs, attributes, reads, result) : Ref<Node>();
    return Tensor(std::move(result), std::move(node));
}

} // namespace detail
#endif

} // namespace reel
