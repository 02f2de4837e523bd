// The dtype and the layout of an elementwise op's result.
#pragma once

#include <reel/core/apply.hpp>

namespace reel::detail {

/// How the result's dtype follows from the promoted dtype of the inputs.
enum class Typing : std::uint8_t {
    same,
    same_but_not_boolean,
    /// The same, and floating point is an error.
    integral,
    /// The same, and both floating point and boolean are errors.
    integral_but_not_boolean,
    /// Integers give f32.
    floating,
    /// Integers are an error.
    floating_only,
    /// Boolean, from maths that returns a mask.
    comparison,
    /// The same, for inputs that the caller has made floating point.
    classification,
    /// Boolean, and so are the inputs once they are converted.
    logical,
    /// As `same`; the first input is boolean, and the maths gets it as a mask.
    selection
};

/// PyTorch's rule. Tensors with axes outrank scalar tensors, which outrank literals, and a lower rank counts only if it
/// is of a higher kind: boolean, then integer, then floating.
inline DType promoted_dtype(LeanSpan<const View* const> inputs) {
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

inline DType result_dtype(const Call& call, Typing typing) {
    using enum Typing;
    if (typing == comparison || typing == classification || typing == logical) return boolean;
    const DType dtype = promoted_dtype(call.inputs);
    if (is_floating(dtype)) {
        if (typing == integral || typing == integral_but_not_boolean)
            fail(call.name, "is not defined for ", dtype, "; convert with .to(i64)");
        return dtype;
    }
    if (typing == floating_only) require_floating(call.name, View({}, dtype));
    if (dtype == boolean && (typing == same_but_not_boolean || typing == integral_but_not_boolean))
        fail(call.name, "is not defined for boolean; convert with .to(i64)");
    return typing == floating ? f32 : dtype;
}

/// The result lies in memory as the first dense input of its size does, so that the two are walked together.
inline void lay_out_like(LeanSpan<const View* const> inputs, View& out) {
    for (const View* input : inputs) {
        if (input->numel != out.numel || input->rank() != out.rank() || !input->dense()) continue;
        if (!input->contiguous) out.strides = input->strides;
        out.contiguous = input->contiguous;
        break;
    }
}

inline View elementwise_layout(const Call& call, Typing typing) {
    const DType dtype = result_dtype(call, typing);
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
    lay_out_like(call.inputs, out);
    return out;
}

/// Whether `dtype` is known to hold the one element of an integer `scalar`.
inline bool holds(DType dtype, const View& scalar) {
    if (dtype >= scalar.dtype) return true;
    if (scalar.device.is_cuda()) return false;
    const int64_t value = scalar.dtype == i64 ? *scalar.as<int64_t>() : *scalar.as<std::int32_t>();
    return value == (dtype == i32 ? static_cast<std::int32_t>(value) : static_cast<std::uint8_t>(value));
}

/// Integers are compared in the narrowest dtype that holds them all, so that no scalar is cut short.
inline DType comparison_dtype(LeanSpan<const View* const> inputs) {
    if (const DType promoted = promoted_dtype(inputs); is_floating(promoted)) return promoted;
    DType dtype = u8;
    for (const View* input : inputs)
        if (input->rank() > 0) dtype = std::max(dtype, input->dtype);
    for (const View* input : inputs)
        if (!holds(dtype, *input)) dtype = input->dtype;
    return dtype;
}

} // namespace reel::detail
