// A small residual network: images [batch, 3, height, width] to logits [batch, 10].
#pragma once

#include <reel/reel.hpp>

#include <optional>
#include <vector>

namespace models {

/// Halves the height and the width if it changes the number of channels.
class Residual : public reel::nn::Module {
public:
    Residual(int64_t inputs, int64_t outputs) {
        using namespace reel::nn;
        const int stride = inputs == outputs ? 1 : 2;
        main_.append(Conv2d(inputs, outputs, 3, {.stride = stride, .padding = 1, .bias = false}));
        main_.append(BatchNorm2d(outputs)).append(ReLU());
        main_.append(Conv2d(outputs, outputs, 3, {.padding = 1, .bias = false})).append(BatchNorm2d(outputs));
        if (stride > 1) skip_.emplace(add("skip", Conv2d(inputs, outputs, 1, {.stride = stride, .bias = false})));
    }

    reel::Tensor operator()(const reel::Tensor& x) const { return relu(main_(x) + (skip_ ? (*skip_)(x) : x)); }

private:
    reel::nn::Sequential main_ = add("main", reel::nn::Sequential());
    std::optional<reel::nn::Conv2d> skip_;
};

/// One block for each of the widths.
inline reel::nn::Sequential resnet(const std::vector<int64_t>& widths = {16, 32, 64}) {
    using namespace reel::nn;
    int64_t width = widths.at(0);
    Sequential model{Conv2d(3, width, 3, {.padding = 1, .bias = false}), BatchNorm2d(width), ReLU()};
    for (const int64_t next : widths) model.append(Residual(std::exchange(width, next), next));
    return model.append(AdaptiveAvgPool2d(1)).append(Flatten()).append(Dense(width, 10));
}

} // namespace models
