// Bases of elementwise ops whose gradients are formulas in the inputs. Each formula is one kernel. The maths gives
//   backward(First, upstream, inputs...)   and likewise for Second and Third, if those inputs can be tracked
#pragma once

#include <reel/core/creation.hpp>
#include <reel/core/elementwise.hpp>
#include <reel/core/operand.hpp>
#include <reel/core/primitives.hpp>

namespace reel::detail {

using First = std::integral_constant<int, 0>;
using Second = std::integral_constant<int, 1>;
using Third = std::integral_constant<int, 2>;

/// `x` in `dtype`, and no longer a literal: maths on literals alone would be done in f32.
inline Tensor settled(const Tensor& x, DType dtype) { return x.layout().literal ? copy_as(x, dtype) : x.to(dtype); }

/// A kernel converts its inputs as it goes; a formula that runs op by op needs them in one dtype.
[[gnu::noinline]] inline Tensor formula_input(const Backward& b, int input) {
    return recording ? settled(b.input(input), b.upstream.dtype()) : b.input(input);
}

/// The gradient of an op that is flat wherever it is continuous.
inline Tensor flat_gradient(const Backward& b, int input) { return zeros_after(b.upstream, b.input_shape(input)); }

template <class Maths, class Input>
struct Slope : Elementwise<Maths::arity + 1, Typing::floating> {
    static constexpr const char* name = Maths::name;
    static constexpr const char* variant = Maths::gradient_variants[Input::value];
    static constexpr int64_t cost = Maths::cost;
    static auto value(const auto&... arguments) { return Maths::backward(Input(), arguments...); }
};

/// A slope that changes only in steps. It is an op of its own, so that second derivatives are zero and not missing.
template <class Maths, class Input>
struct SteppedSlope : Slope<Maths, Input> {
    static constexpr std::uint8_t reads[3] = {reads_second | reads_third | reads_fourth};
    static Tensor gradient(const Backward& b, int input) {
        if (input > 0) return flat_gradient(b, input);
        return [&]<int... i>(std::integer_sequence<int, i...>) {
            return of(b.upstream, b.input(i + 1)...);
        }(std::make_integer_sequence<int, Maths::arity>());
    }
    static Tensor of(const auto&... inputs) { return elementwise<SteppedSlope>(&inputs...); }
};

enum class Bending : bool { curved, piecewise_linear };

template <class Maths, size_t input_count, Typing typing, Bending bending = Bending::curved>
struct Formula : Elementwise<input_count, typing> { // NOLINT(bugprone-crtp-constructor-accessibility): all static
    /// The inputs after these are numbers.
    static constexpr size_t tensors = input_count;
    /// Whether the two inputs can trade places, so that one formula serves both.
    static constexpr bool symmetric = false;
    static constexpr std::uint8_t reads_inputs = reads_first | reads_second | reads_third;
    static constexpr std::uint8_t reads[3] = {reads_inputs, reads_inputs, reads_inputs};

    static Tensor gradient(const Backward& b, [[maybe_unused]] int input) {
        if constexpr (Maths::tensors > 1 && !Maths::symmetric)
            if (input == 1) return gradient_for<Second>(b);
        if constexpr (Maths::tensors > 2)
            if (input == 2) return gradient_for<Third>(b);
        return gradient_for<First>(b, Maths::symmetric && input == 1);
    }

    template <class Input>
    static Tensor gradient_for(const Backward& b, bool traded = false) {
        return [&]<int... i>(std::integer_sequence<int, i...>) {
            if constexpr (bending == Bending::piecewise_linear)
                return SteppedSlope<Maths, Input>::of(b.upstream, b.input(i ^ traded)...);
            else
                return fused<Slope<Maths, Input>>(b.upstream, formula_input(b, i ^ traded)...);
        }(std::make_integer_sequence<int, input_count>());
    }
};

/// For a function of a floating-point `x` with real parameters.
template <class Maths, class... Reals>
Tensor with_parameters(const Tensor& x, Reals... parameters) {
    require_floating(Maths::name, x.layout());
    return elementwise<Maths>(&x, Operand(parameters).get()...);
}

} // namespace reel::detail
