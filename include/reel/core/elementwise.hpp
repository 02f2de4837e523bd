// Turns a struct of maths into an op. The struct derives from Elementwise and gives
//   name                    for messages
//   value(x...)             the maths, for any value type
//   gradient(backward, i)   and `reads`, as in Op
#pragma once

#include <reel/core/promotion.hpp>
#include <reel/cpu/elementwise.hpp>
#include <reel/cuda/elementwise.hpp>

namespace reel::detail {

template <size_t input_count, Typing result_typing>
struct Elementwise {
    static constexpr size_t arity = input_count;
    static constexpr Typing typing = result_typing;
    /// The time of one element, in additions. Dearer maths is shared among threads sooner.
    static constexpr int64_t cost = 1;
    /// Narrower dtypes are computed in this one: u8 or i32.
    static constexpr DType narrowest = u8;
    /// Booleans are computed as u8. Unless the maths then gives only 0 and 1, the result has to be converted.
    static constexpr bool keeps_booleans = true;
    /// For the ids of the op, and of the ops that give its gradient for each input.
    static constexpr const char* variant = nullptr;
    static constexpr const char* gradient_variants[3] = {"gradient", "gradient.second", "gradient.third"};
    static constexpr std::nullptr_t gradient = nullptr;
    static constexpr std::uint8_t reads[3] = {};
};

template <class Maths, class T, size_t... other>
constexpr cpu::ElementwiseLoop loop_of(std::index_sequence<other...>) {
    using V = cpu::Lanes<T>;
    using First = std::conditional_t<Maths::typing == Typing::selection, typename V::Mask, V>;
    return cpu::elementwise_loop<Maths, First, V, other...>;
}

/// Calls `f(T{})` for the dtype that the maths is computed in, and compiles it only for those that its typing admits.
template <class Maths, class F>
auto with_admitted_type(DType dtype, const F& f) {
    using enum Typing;
    constexpr Typing typing = Maths::typing;
    if constexpr (typing == floating || typing == floating_only || typing == classification) {
        return dtype == f32 ? f(float{}) : f(double{});
    } else if constexpr (typing == logical) {
        return f(std::uint8_t{});
    } else {
        if constexpr (typing != integral && typing != integral_but_not_boolean)
            if (is_floating(dtype)) return dtype == f32 ? f(float{}) : f(double{});
        if constexpr (Maths::narrowest == u8)
            if (dtype <= u8) return f(std::uint8_t{});
        return dtype == i32 ? f(std::int32_t{}) : f(int64_t{});
    }
}

template <class Maths>
cpu::ElementwiseLoop loop_for(DType dtype) {
    return with_admitted_type<Maths>(
        dtype, []<class T>(T) { return loop_of<Maths, T>(std::make_index_sequence<Maths::arity - 1>()); });
}

#ifdef REEL_CUDA
template <class Maths, class T>
std::string printed_maths() {
    return cuda::printed_function<T, Maths::arity>("maths", [](auto first, auto... others) {
        if constexpr (Maths::typing == Typing::selection)
            return Maths::value(first != 0, others...);
        else
            return Maths::value(first, others...);
    });
}

template <class Maths>
cuda::Printed printed_for(DType dtype) {
    return with_admitted_type<Maths>(dtype, []<class T>(T) -> cuda::Printed { return printed_maths<Maths, T>; });
}

template <class Maths>
void elementwise_on_gpu(const Call& call, const View& out, DType dtype, bool compares, bool writes_booleans) {
    const cuda::Printed print = printed_for<Maths>(dtype);
    View bytes = out;
    if (writes_booleans && !compares) bytes.dtype = u8;
    const View* views[Maths::arity + 1] = {&bytes};
    for (size_t i = 0; i < Maths::arity; ++i) views[i + 1] = &call[i];
    cuda::run_elementwise(call.name, {print, dtype, compares ? boolean : std::max(dtype, u8)}, views);
}
#endif

/// On any device.
template <class Maths>
void elementwise_kernel(const Call& call, const View& out) {
    constexpr bool compares = Maths::typing == Typing::comparison || Maths::typing == Typing::classification;
    const DType dtype = Maths::typing == Typing::logical
                            ? boolean
                            : std::max(compares ? comparison_dtype(call.inputs) : out.dtype, Maths::narrowest);
    const bool writes_booleans = compares || (out.dtype == boolean && dtype <= u8 && Maths::keeps_booleans);
    REEL_ON_GPU(out.device, elementwise_on_gpu<Maths>(call, out, dtype, compares, writes_booleans));
    const int64_t grain = cpu::grain_elements / Maths::cost * (dtype <= u8 ? 4 : 1);
    cpu::run_elementwise({loop_for<Maths>(dtype), writes_booleans ? boolean : dtype,
                          Maths::typing == Typing::selection ? boolean : dtype, dtype, grain},
                         out, call.inputs);
}

/// The inner loops of an elementwise kernel, by the dtype that it computes in.
struct Loops {
    void (*kernel)(const Call&, const View& out);
    cpu::ElementwiseLoop (*in)(DType);
    int64_t cost;
    Typing typing;
    /// The same for a GPU: what gives the source. Null without REEL_CUDA.
    std::string (*(*printed_in)(DType))();
};

template <class Maths>
inline constinit const Loops loops_of{elementwise_kernel<Maths>, loop_for<Maths>, Maths::cost, Maths::typing,
                                      REEL_IF_CUDA(printed_for<Maths>)};

/// Whether `op.loops` do all of the op's work: some ops start from `op_of` and replace the kernel.
inline bool is_elementwise(const Op& op) { return op.loops && op.loops->kernel == op.cpu; }

template <class Maths>
constexpr Op op_of(const char* name = Maths::name, const char* variant = Maths::variant) {
    Op op{.name = name,
          .rule = [](const Call& call) { return elementwise_layout(call, Maths::typing); },
          .cpu = elementwise_kernel<Maths>,
          .gradient = Maths::gradient,
          .placement = Placement::numbers_stay,
          .loops = &loops_of<Maths>,
          .variant = variant};
    for (size_t i = 0; i < std::size(Maths::reads); ++i) op.reads[i] = Maths::reads[i];
    return on_any_device(op);
}

/// Not constexpr, or GCC would compile its kernels wherever it is named, even in a template that is never used.
template <class Maths>
inline constinit const Op elementwise_op = op_of<Maths>();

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
template <class Maths, Reads source, Typing typing = Typing::floating>
struct Function : Elementwise<1, typing> { // NOLINT(bugprone-crtp-constructor-accessibility): all static
    struct Gradient : Elementwise<2, Typing::floating> {
        static constexpr const char* name = Maths::name;
        static constexpr const char* variant = Maths::gradient_variants[0];
        static constexpr int64_t cost = source == reads_output ? 1 : Maths::cost;
        static auto value(const auto& upstream, const auto& v) { return Maths::backward(upstream, v); }
    };
    static constexpr int64_t cost = 4;
    static constexpr std::uint8_t reads[3] = {source};
    static Tensor gradient(const Backward& b, int) {
        return fused<Gradient>(b.upstream, source == reads_output ? b.output() : b.input(0));
    }
};

} // namespace reel::detail
