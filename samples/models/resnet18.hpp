// ResNet-18 for ImageNet, with the parameter names of timm and torchvision.
#pragma once

#include <reel/reel.hpp>

namespace models {

struct BasicBlock : reel::nn::Module {
    reel::nn::Conv2d conv1, conv2;
    reel::nn::BatchNorm2d bn1, bn2;
    reel::nn::Sequential downsample = add("downsample", reel::nn::Sequential());

    BasicBlock(int64_t inputs, int64_t outputs, int64_t stride)
        : conv1(add("conv1", reel::nn::Conv2d(inputs, outputs, 3, {.stride = stride, .padding = 1, .bias = false}))),
          conv2(add("conv2", reel::nn::Conv2d(outputs, outputs, 3, {.padding = 1, .bias = false}))),
          bn1(add("bn1", reel::nn::BatchNorm2d(outputs))), bn2(add("bn2", reel::nn::BatchNorm2d(outputs))) {
        if (stride == 1) return;
        downsample.append(reel::nn::Conv2d(inputs, outputs, 1, {.stride = stride, .bias = false}));
        downsample.append(reel::nn::BatchNorm2d(outputs));
    }

    reel::Tensor operator()(const reel::Tensor& x) const {
        return relu(bn2(conv2(relu(bn1(conv1(x))))) + downsample(x));
    }
};

struct ResNet18 : reel::nn::Module {
    reel::nn::Conv2d conv1 = add("conv1", reel::nn::Conv2d(3, 64, 7, {.stride = 2, .padding = 3, .bias = false}));
    reel::nn::BatchNorm2d bn1 = add("bn1", reel::nn::BatchNorm2d(64));
    reel::nn::Sequential layer1 = add("layer1", stage(64, 64, 1)), layer2 = add("layer2", stage(64, 128, 2)),
                         layer3 = add("layer3", stage(128, 256, 2)), layer4 = add("layer4", stage(256, 512, 2));
    reel::nn::Dense fc = add("fc", reel::nn::Dense(512, 1000));

    /// From normalised images [batch, 3, height, width] to logits [batch, 1000].
    reel::Tensor operator()(const reel::Tensor& x) const {
        const reel::Tensor stem = max_pool2d(relu(bn1(conv1(x))), 3, {.stride = 2, .padding = 1});
        return fc(mean(layer4(layer3(layer2(layer1(stem)))), {2, 3}));
    }

private:
    static reel::nn::Sequential stage(int64_t inputs, int64_t outputs, int64_t stride) {
        return {BasicBlock(inputs, outputs, stride), BasicBlock(outputs, outputs, 1)};
    }
};

} // namespace models
