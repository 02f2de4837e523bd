// Pooling and upsampling as layers. Their calls are templates, so that a program compiles only those that it uses.
#pragma once

#include <reel/nn/module.hpp>
#include <reel/ops/interpolate.hpp>
#include <reel/ops/pooling.hpp>

namespace reel {
namespace detail {

template <class Options>
class SlidingPool : public nn::Module {
public:
    explicit SlidingPool(const Shape& kernel_size, const Options& options = {})
        : kernel_size_(kernel_size), options_(options) {}
    /// In PyTorch's order, with one number for all axes.
    template <Integer Stride>
    SlidingPool(const Shape& kernel_size, Stride stride, int64_t padding = 0)
        : SlidingPool(kernel_size, {.stride = stride, .padding = padding}) {}
    /// So that `MaxPool2d({3, 2})` is a kernel's size, and not a copy of `MaxPool2d(3, 2)`.
    explicit SlidingPool(const int64_t (&kernel_size)[2]) : SlidingPool(Shape(kernel_size[0], kernel_size[1])) {}

protected:
    Shape kernel_size_;
    Options options_;
};

class AdaptivePool : public nn::Module {
public:
    explicit AdaptivePool(const Shape& output_size) : output_size_(output_size) {}

protected:
    Shape output_size_;
};

} // namespace detail

namespace nn {

struct MaxPool1d : detail::SlidingPool<MaxPoolOptions> {
    using SlidingPool::SlidingPool;
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return max_pool1d(x, kernel_size_, options_); });
    }
};

struct MaxPool2d : detail::SlidingPool<MaxPoolOptions> {
    using SlidingPool::SlidingPool;
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return max_pool2d(x, kernel_size_, options_); });
    }
};

struct AvgPool1d : detail::SlidingPool<AvgPoolOptions> {
    using SlidingPool::SlidingPool;
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return avg_pool1d(x, kernel_size_, options_); });
    }
};

struct AvgPool2d : detail::SlidingPool<AvgPoolOptions> {
    using SlidingPool::SlidingPool;
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return avg_pool2d(x, kernel_size_, options_); });
    }
};

struct AdaptiveMaxPool1d : detail::AdaptivePool {
    using AdaptivePool::AdaptivePool;
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return adaptive_max_pool1d(x, output_size_); });
    }
};

struct AdaptiveMaxPool2d : detail::AdaptivePool {
    using AdaptivePool::AdaptivePool;
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return adaptive_max_pool2d(x, output_size_); });
    }
};

struct AdaptiveAvgPool1d : detail::AdaptivePool {
    using AdaptivePool::AdaptivePool;
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return adaptive_avg_pool1d(x, output_size_); });
    }
};

struct AdaptiveAvgPool2d : detail::AdaptivePool {
    using AdaptivePool::AdaptivePool;
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return adaptive_avg_pool2d(x, output_size_); });
    }
};

class Upsample : public Module {
public:
    explicit Upsample(const InterpolateOptions& options) : options_(options) {}
    Tensor operator()(const auto& x) const {
        return in_scope([&] { return interpolate(x, options_); });
    }

private:
    InterpolateOptions options_;
};

} // namespace nn
} // namespace reel
