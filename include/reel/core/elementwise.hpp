// Turns a struct of maths into an op. The struct derives from Elementwise and gives
//   name                    for messages
//   value(x...)             the maths, for any value type
//   gradient(backward, i)   and `reads`, as in Op
#pragma once

#include <reel/core/apply.hpp>
#include <reel/cpu/elementwise.hpp>

namespace reel::detail {

/// How the result's dtype follows from the promoted dtype of the inputs.
enum class Typing : std::uint8_t { same, same_but_not_boolean, floating, comparison };

template <size_t input_count, Typing result_typing>
struct Elementwise {
    static constexpr size_t arity = input_count;
    static constexpr Typing typing = result_typing;
    /// The time of one element, in additions. Dearer maths is shared among threads sooner.
    static constexpr int64_t cost = 1;
    static constexpr std::nullptr_t gradient = nullptr;
    static constexpr std::uint8_t reads[3] = {};
};

/// PyTorch's rule. Tensors with axes outrank scalar tensors, which outrank literals, and a lower rank counts only if it
/// is of a higher kind: boolean, then integer, then floating.
inline DType promoted_dtype(std::span<const View* const> inputs) {
    const auto kind = [](DType dtype) { return is_floating(dtype) ? 2 : dtype != boolean; };
    DType result = boolean;
    int best = -1;
    for (const View* input : inputs) {
        const DType dtype = input->literal && input->dtype == f64 ? f32 : input->dtype;
        const int standing = input->literal ? 0 : input->rank() == 0 ? 1 : 2;
        const int priority = (kind(dtype) * 3 + standing) * 8 + static_cast<int>(dtype);
        if (priority > best) {
            best = priority;
            result = dtype;
        }
    }
    return result;
}

/// The result lies in memory as the first input of its size does, so that the two are walked together.
inline View elementwise_layout(const Call& call, Typing typing) {
    DType dtype = typing == Typing::comparison ? boolean : promoted_dtype(call.inputs);
    if (typing == Typing::floating && !is_floating(dtype)) dtype = f32;
    if (typing == Typing::same_but_not_boolean && dtype == boolean)
        fail(call.name, "is not defined for boolean; convert with .to(i64)");
    const View* widest = call.inputs[0];
    bool broadcasts = false;
    for (const View* input : call.inputs.subspan(1)) {
        if (widest->rank() == 0)
            widest = input;
        else
            broadcasts |= input->rank() > 0 && input->shape != widest->shape;
    }
    const auto broadcast = [&] {
        Shape shape;
        for (const View* input : call.inputs) shape = broadcast_shapes(call.name, shape, input->shape);
        return shape;
    };
    View out = broadcasts ? View(broadcast(), dtype) : View(widest->shape, dtype);
    if (!widest->contiguous && widest->shape == out.shape && widest->dense()) {
        out.strides = widest->strides;
        out.contiguous = false;
    }
    return out;
}

/// Integers are compared in the widest of their dtypes, so that a scalar out of the others' range is not cut short.
inline DType comparison_dtype(std::span<const View* const> inputs) {
    DType dtype = promoted_dtype(inputs);
    if (is_floating(dtype)) return dtype;
    for (const View* input : inputs) dtype = std::max(dtype, input->dtype);
    return dtype;
}

template <class Maths>
void elementwise_kernel(const Call& call, const View& out) {
    const DType dtype = std::max(Maths::typing == Typing::comparison ? comparison_dtype(call.inputs) : out.dtype, i32);
    const auto loop_for = []<class T>(T) -> cpu::ElementwiseLoop {
        return []<size_t... input>(std::index_sequence<input...>) {
            return cpu::elementwise_loop<Maths, T, input...>;
        }(std::make_index_sequence<Maths::arity>{});
    };
    cpu::ElementwiseLoop loop = nullptr;
    if constexpr (Maths::typing == Typing::floating)
        loop = with_floating_type(dtype, loop_for);
    else
        loop = with_compute_type(dtype, loop_for);
    cpu::run_elementwise(loop, dtype, cpu::grain_elements / Maths::cost, out, call.inputs);
}

template <class Maths>
inline constexpr Op elementwise_op{Maths::name,
                                   [](const Call& call) { return elementwise_layout(call, Maths::typing); },
                                   elementwise_kernel<Maths>,
                                   Maths::gradient,
                                   {Maths::reads[0], Maths::reads[1], Maths::reads[2]}};

template <class Maths, class... Tensors>
Tensor elementwise(const Tensors*... inputs) {
    static_assert(sizeof...(inputs) == Maths::arity);
    return apply(elementwise_op<Maths>, {inputs...});
}

/// For gradients: runs the maths as one kernel or, when a higher order needs it on the tape, op by op on tensors.
template <class Maths, class... Tensors>
Tensor fused(const Tensors&... inputs) {
    if (recording) return Maths::value(inputs...);
    return elementwise<Maths>(&inputs...);
}

/// The base of floating-point functions of one input. `Maths::backward(upstream, v)` gives the gradient, for any value
/// type, from v: the input or the output, as `source` says.
template <class Maths, Reads source>
struct Function : Elementwise<1, Typing::floating> { // NOLINT(bugprone-crtp-constructor-accessibility): all static
    struct Gradient : Elementwise<2, Typing::floating> {
        static constexpr const char* name = Maths::name;
        static auto value(const auto& upstream, const auto& v) { return Maths::backward(upstream, v); }
    };
    static constexpr int64_t cost = 4;
    static constexpr std::uint8_t reads[3] = {source};
    static Tensor gradient(const Backward& b, int) {
        return fused<Gradient>(b.upstream, source == reads_output ? b.output() : b.input(0));
    }
};

} // namespace reel::detail
