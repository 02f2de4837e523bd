#pragma once

#include <reel/core/tensor.hpp>

#include <concepts>

namespace reel::summary {

/// A parameter that takes a step: an integer, or a tensor that holds one. Left out, it is the writer's own; see
/// `Writer::set_step`.
struct Step {
    Step() = default;
    template <detail::Integer T>
    Step(T step) : number(static_cast<int64_t>(step)), is_number(true) {}
    template <std::convertible_to<Tensor> T>
    Step(const T& step) : tensor(step) {
        if (tensor.numel() != 1) detail::fail("summary", "a step is one number, but the shape is ", tensor.shape());
    }

    int64_t number = 0;
    bool is_number = false;
    Tensor tensor;
};

} // namespace reel::summary
