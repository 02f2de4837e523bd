// LeNet-5 with ReLU and max pooling: images [batch, 1, 28, 28] to logits [batch, 10].
#pragma once

#include <reel/reel.hpp>

#include <array>
#include <vector>

namespace models {

struct LenetSizes {
    std::array<int64_t, 2> channels = {6, 16};
    std::vector<int64_t> hidden = {120, 84};
};

inline reel::nn::Sequential lenet(const LenetSizes& sizes = {}) {
    using namespace reel::nn;
    const auto [first, second] = sizes.channels;
    Sequential model{Conv2d(1, first, 5, {.padding = 2}), ReLU(), MaxPool2d(2)};
    model.append(Conv2d(first, second, 5)).append(ReLU()).append(MaxPool2d(2)).append(Flatten());
    int64_t width = second * 5 * 5;
    for (const int64_t next : sizes.hidden) model.append(Dense(std::exchange(width, next), next)).append(ReLU());
    return model.append(Dense(width, 10));
}

} // namespace models
