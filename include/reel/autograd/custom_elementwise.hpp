// Users' own elementwise ops. One generic lambda is the kernel when it runs on vector registers, and the gradient when
// it runs on tensors.
#pragma once

#include <reel/core/formula.hpp>
#include <reel/core/tape.hpp>
#include <reel/ops/activations.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/math.hpp>

#include <array>
#include <tuple>

namespace reel {
namespace detail {

template <size_t size>
struct OpName {
    char text[size] = {};
    constexpr OpName(const char (&literal)[size]) { std::copy_n(literal, size, text); }
};

template <OpName op_name, size_t input_count, class Value, class... Derivatives>
struct CustomMaths : Elementwise<input_count, Typing::floating> {
    static constexpr const char* name = op_name.text;
    static constexpr const char* variant = "custom";
    static constexpr int64_t cost = 4;
    static constexpr std::uint8_t reads_all = (1U << input_count) - 1, reads[3] = {reads_all, reads_all, reads_all};
    /// The lambda may also give a comparison or a number.
    template <class V>
    static V value(V first, auto... others) {
        return V(Value()(first, others...));
    }

    template <size_t input, class Derivative = std::tuple_element_t<input, std::tuple<Derivatives...>>>
    struct Gradient : Elementwise<input_count + 1, Typing::floating> {
        static constexpr const char* name = op_name.text;
        static constexpr const char* variant = input == 0   ? "custom.gradient"
                                               : input == 1 ? "custom.gradient.second"
                                                            : "custom.gradient.third";
        static constexpr int64_t cost = 4;
        static auto value(const auto& upstream, const auto&... x) { return upstream * Derivative()(x...); }
    };

    static Tensor gradient(const Backward& b, int input) {
        std::array<Tensor, input_count> inputs;
        // All of one shape and dtype, as the lanes are, so that the lambda may write `x += y`.
        for (int i = 0; i < std::ssize(inputs); ++i)
            inputs[i] = expand(settled(b.input(i), b.upstream.dtype()).to(b.upstream.device()), b.upstream.shape());
        if constexpr (sizeof...(Derivatives) == 0)
            return gradient_of_value(b.upstream, inputs, input);
        else
            return std::apply([&](const auto&... x) { return given_gradient(input, b.upstream, x...); }, inputs);
    }

private:
    static Tensor gradient_of_value(const Tensor& upstream, std::array<Tensor, input_count>& inputs, int input) {
        const GradOptions options{.grad_output = upstream, .create_graph = recording, .allow_unused = true};
        const Setting on(recording, true);
        const Tensor x = inputs[input] = tracked_afresh(inputs[input]);
        const Tensor y = *Operand(std::apply(Value(), inputs)).get();
        return y.requires_grad() ? grad(y, {x}, options)[0] : zeros_after(x, x.shape());
    }

    template <size_t first = 0>
    static Tensor given_gradient(int input, const auto&... arguments) {
        if constexpr (first + 1 < input_count)
            if (input != first) return given_gradient<first + 1>(input, arguments...);
        return fused<Gradient<first>>(arguments...);
    }
};

template <OpName name, class Value, class... Derivatives>
struct CustomElementwise {
    template <std::convertible_to<Operand>... Inputs>
        requires(sizeof...(Inputs) > 0)
    [[nodiscard]] Tensor operator()(const Inputs&... inputs) const {
        constexpr size_t count = sizeof...(Inputs);
        static_assert(count <= 3, "an elementwise op takes one to three inputs");
        static_assert(sizeof...(Derivatives) == 0 || sizeof...(Derivatives) == count,
                      "give one derivative for each input, or none");
        return elementwise<CustomMaths<name, count, Value, Derivatives...>>(Operand(inputs).get()...);
    }
};

} // namespace detail

/// An op that computes `value(x...)` for each element of one to three broadcast inputs, in one vectorised pass, in f32
/// or f64. Its gradient is that of `value`, unless there is a lambda for the derivative in each input, which is faster.
template <detail::OpName name, class Value, class... Derivatives>
[[nodiscard]] constexpr auto custom_elementwise(Value /*value*/, Derivatives... /*derivatives*/) {
    static_assert(std::is_empty_v<Value> && (std::is_empty_v<Derivatives> && ...),
                  "the lambdas must capture nothing; pass a number as one more input");
    return detail::CustomElementwise<name, Value, Derivatives...>();
}

} // namespace reel
