// The one door: every op is checked, allocated, run and recorded here.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {
namespace detail {

inline constinit thread_local bool recording = true;

class RecordingScope {
public:
    explicit RecordingScope(bool on) : before_(std::exchange(recording, on)) {}
    RecordingScope(const RecordingScope&) = delete;
    RecordingScope& operator=(const RecordingScope&) = delete;
    ~RecordingScope() { recording = before_; }

private:
    bool before_;
};

/// `first`: the caller drops the first input next, and the kernel may be given that input's memory as its output.
enum class Overwrite : bool { nothing, first };

Tensor apply(const Op& op, std::span<const Tensor* const> inputs, const Attributes& attributes, Overwrite overwrite);

inline Tensor apply(const Op& op, std::initializer_list<const Tensor*> inputs,
                    const Attributes& attributes = no_attributes, Overwrite overwrite = Overwrite::nothing) {
    return apply(op, std::span(inputs.begin(), inputs.size()), attributes, overwrite);
}

/// What an op's gradient is given.
class Backward {
public:
    Backward(const Ref<Node>& node, const Tensor& gradient)
        : upstream(gradient), attributes(node->attributes), node_(node) {}

    /// The gradient that flows into the op's result.
    const Tensor& upstream;
    const Attributes& attributes;

    /// As they were in the forward pass, if the op's `reads` names them. For higher orders they are tracked again.
    Tensor input(int i) const { return saved(node_->edges()[i].saved, node_->edges()[i].source); }
    Tensor output() const { return saved(node_->saved_output, node_); }
    /// Of a tracked input.
    const Shape& input_shape(int i) const { return node_->edges()[i].source->shape; }

private:
    static Tensor saved(const Ref<Array>& array, const Ref<Node>& source) {
        return Tensor(array, recording ? source : Ref<Node>());
    }

    const Ref<Node>& node_;
};

inline void require_floating(const char* op, const View& input) {
    if (!is_floating(input.dtype)) fail(op, "needs f32 or f64, not ", input.dtype, "; convert with .to(f32)");
}

} // namespace detail

/// While one lives, this thread records nothing on the tape.
class NoGrad {
    detail::RecordingScope scope_{false};
};

#if REEL_DEFINITIONS
namespace detail {

inline Ref<Node> record(const Op& op, std::span<const Tensor* const> inputs, const Attributes& attributes,
                        unsigned reads, const Ref<Array>& result) {
    Ref<Node> node(new (allocate(Node::bytes_for(inputs.size()))) Node(&op, inputs.size(), result->view, attributes));
    for (size_t i = 0; i < inputs.size(); ++i) {
        const bool saved = i < 4 && (reads >> i & 1);
        new (&node->edges()[i]) Edge{inputs[i]->node(), saved ? inputs[i]->array() : Ref<Array>()};
    }
    if (reads & reads_output) node->saved_output = result;
    return node;
}

inline bool first_can_hold(std::span<const Tensor* const> inputs, const View& result) {
    const Array& array = *inputs[0]->array();
    const View& view = array.view;
    return array.exclusive() && view.strides == result.strides && view.dtype == result.dtype &&
           view.shape == result.shape && std::count(inputs.begin(), inputs.end(), inputs[0]) == 1;
}

REEL_DEFINE Tensor apply(const Op& op, std::span<const Tensor* const> inputs, const Attributes& attributes,
                         Overwrite overwrite) {
    const View* few[4];
    const Scratch<const View*> many(inputs.size() > std::size(few) ? std::ssize(inputs) : 0);
    const View** const views = many.data() ? many.data() : few;
    bool tracked = false;
    unsigned reads = 0;
    for (size_t i = 0; i < inputs.size(); ++i) {
        views[i] = &inputs[i]->layout();
        if (!inputs[i]->requires_grad()) continue;
        tracked = true;
        reads |= op.reads[std::min(i, std::size(op.reads) - 1)];
    }
    const Call call{op.name, {views, inputs.size()}, attributes};
    Ref<Array> result(new Array([&] { return op.rule(call); }));
    View& out = result->view;
    tracked = tracked && recording && is_floating(out.dtype);
    if (tracked && !op.gradient) fail(op.name, "has no gradient; detach its input, or call it under NoGrad");

    if (!op.cpu) {
        result->share_memory_of(inputs[0]->array());
    } else if (overwrite == Overwrite::first && !(tracked && reads & reads_first) && first_can_hold(inputs, out)) {
        result = inputs[0]->array();
    } else {
        result->allocate_elements();
    }
    if (op.cpu && result->view.numel > 0) op.cpu(call, result->view);
    Ref<Node> node = tracked ? record(op, inputs, attributes, reads, result) : Ref<Node>();
    return Tensor(std::move(result), std::move(node));
}

} // namespace detail
#endif

} // namespace reel
