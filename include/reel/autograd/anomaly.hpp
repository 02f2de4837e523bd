#pragma once

#include <reel/core/apply.hpp>

namespace reel {
namespace detail {

const Watcher* nan_watcher();

} // namespace detail

/// While one lives, this thread throws at the first op that makes a NaN out of other values, and at the first gradient
/// that holds one. It reads every result once more, so it is for debugging.
class DetectAnomaly {
    detail::Setting<const detail::Watcher*> watcher_{detail::watcher, detail::nan_watcher()};
};

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/primitives.hpp>
#include <reel/cpu/walk.hpp>

namespace reel::detail {

/// In row-major order; -1 if there is none.
inline int64_t first_nan(const Tensor& x) {
    if (!is_floating(x.dtype())) return -1;
    const Tensor on_cpu = readable(x);
    const cpu::Contiguous elements(on_cpu.layout(), working_dtype(x.dtype()));
    return with_floating_type(working_dtype(x.dtype()), [&]<class T>(T) -> int64_t {
        for (int64_t i = 0, count = x.numel(); i < count; ++i)
            if (std::isnan(elements.as<T>()[i])) return i;
        return -1;
    });
}

inline Shape position_in(const Shape& shape, int64_t element) {
    Shape position = shape;
    for (int axis = shape.rank(); axis-- > 0; element /= shape[axis]) position[axis] = element % shape[axis];
    return position;
}

inline void check_result_for_nan(const char* op, LeanSpan<const Tensor* const> inputs, const Tensor& result) {
    const int64_t element = first_nan(result);
    if (element < 0) return;
    std::string shapes;
    for (const Tensor* input : inputs) {
        if (first_nan(*input) >= 0) return;
        shapes += joined(shapes.empty() ? "" : ", ", input->shape());
    }
    fail("anomaly", "`", op, "` made a NaN at ", position_in(result.shape(), element), " of its result of shape ",
         result.shape(), ", from inputs that hold none, of shape ", shapes);
}

inline void check_gradient_for_nan(const char* op, int input, const Tensor& upstream, const Tensor& gradient) {
    const int64_t element = first_nan(gradient);
    if (element < 0) return;
    if (first_nan(upstream) >= 0)
        fail("anomaly", "the gradient that flows into `", op, "` holds a NaN; it came from the caller or from a hook");
    fail("anomaly", "the gradient of `", op, "` made a NaN at ", position_in(gradient.shape(), element), " of input ",
         input, ", of shape ", gradient.shape());
}

REEL_DEFINE const Watcher* nan_watcher() {
    if (tracer)
        fail("DetectAnomaly", "cannot be traced; make it around the call, and the traced function runs eagerly");
    static constexpr Watcher watching{check_result_for_nan, check_gradient_for_nan};
    return &watching;
}

} // namespace reel::detail
#endif
