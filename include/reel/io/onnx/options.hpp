#pragma once

#include <reel/base/config.hpp>

#include <optional>
#include <string>
#include <vector>

namespace reel::io {

struct OnnxOptions {
    /// For the tensors that the function takes and gives, in order. The defaults are those of its trace.
    std::vector<std::string> inputs = {}, outputs = {};
    /// Whether the model takes any batch size, and not only that of the examples.
    bool dynamic_batch = true;
    /// For each input, the axis of the batch, or `none`. By default it is axis 0 of the first input that has axes, and
    /// of each other that agrees with it in size.
    std::vector<std::optional<int64_t>> batch_axes = {};
    /// Computes in f32 what ONNX Runtime has no kernel for in f64, such as a convolution. Otherwise that is an error.
    bool narrow_f64 = false;
};

} // namespace reel::io
