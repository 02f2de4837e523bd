// Bases of elementwise ops whose gradients are formulas in the inputs. Each formula is one kernel. The maths gives
//   backward(First, upstream, inputs...)   and likewise for Second and Third, if those inputs can be tracked
#pragma once

#include <reel/core/creation.hpp>
#include <reel/core/elementwise.hpp>
#include <reel/core/primitives.hpp>

namespace reel::detail {

using First = std::integral_constant<int, 0>;
using Second = std::integral_constant<int, 1>;
using Third = std::integral_constant<int, 2>;

/// `x` in `dtype`, and no longer a literal: maths on literals alone would be done in f32.
inline Tensor settled(const Tensor& x, DType dtype) { return x.layout().literal ? copy_as(x, dtype) : x.to(dtype); }

/// The gradient of an op that is flat wherever it is continuous.
inline Tensor flat_gradient(const Backward& b, int input) { return zeros(b.input_shape(input), b.upstream.dtype()); }

template <class Maths, class Input>
struct Slope : Elementwise<Maths::arity + 1, Typing::floating> {
    static constexpr const char* name = Maths::name;
    static constexpr int64_t cost = Maths::cost;
    static auto value(const auto&... arguments) { return Maths::backward(Input(), arguments...); }
};

/// A slope that changes only in steps. It is an op of its own, so that second derivatives are zero and not missing.
template <class Maths, class Input>
struct SteppedSlope : Slope<Maths, Input> {
    static constexpr std::uint8_t reads[3] = {reads_second | reads_third | reads_fourth};
    static Tensor gradient(const Backward& b, int input) {
        return input == 0 ? of(b, 1, std::make_index_sequence<Maths::arity>()) : flat_gradient(b, input);
    }
    /// The op's inputs are those of `b` from `offset` on.
    template <size_t... i>
    static Tensor of(const Backward& b, int offset, std::index_sequence<i...>) {
        const Tensor inputs[] = {b.input(offset + static_cast<int>(i))...};
        return elementwise<SteppedSlope>(&b.upstream, &inputs[i]...);
    }
};

enum class Graph : bool { curved, piecewise_linear };

template <class Maths, size_t input_count, Typing typing, Graph graph = Graph::curved>
struct Formula : Elementwise<input_count, typing> { // NOLINT(bugprone-crtp-constructor-accessibility): all static
    /// The inputs after these are numbers.
    static constexpr size_t tensors = input_count;
    static constexpr std::uint8_t reads_inputs = reads_first | reads_second | reads_third;
    static constexpr std::uint8_t reads[3] = {reads_inputs, reads_inputs, reads_inputs};

    static Tensor gradient(const Backward& b, [[maybe_unused]] int input) {
        constexpr std::make_index_sequence<input_count> inputs;
        if constexpr (Maths::tensors > 1)
            if (input == 1) return gradient_for<Second>(b, inputs);
        if constexpr (Maths::tensors > 2)
            if (input == 2) return gradient_for<Third>(b, inputs);
        return gradient_for<First>(b, inputs);
    }

private:
    template <class Input, size_t... i>
    static Tensor gradient_for(const Backward& b, [[maybe_unused]] std::index_sequence<i...> indices) {
        if constexpr (graph == Graph::piecewise_linear) {
            return SteppedSlope<Maths, Input>::of(b, 0, indices);
        } else {
            const Tensor inputs[] = {(recording ? settled(b.input(i), b.upstream.dtype()) : b.input(i))...};
            return fused<Slope<Maths, Input>>(b.upstream, inputs[i]...);
        }
    }
};

} // namespace reel::detail
