// With few output channels most lanes would idle. So several neighbouring pixels of y are taken as one with that many
// times the channels, under a wider kernel that holds the real one at each of their places, and zeros elsewhere.
#pragma once

#include <reel/cpu/conv/direct.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {
namespace conv {

/// How many pixels to fold into one; 1 if that does not pay.
template <class T>
int64_t best_folding(const Layer<T>& layer) {
    const Images<T>& y = layer.y;
    if (layer.groups > 1 || layer.across.dilation > 1 || !y.has_dense_channels() || y.col_step != y.channels) return 1;
    const auto cost = [&](int64_t pixels) {
        return y.width / pixels * ceil_div(pixels * y.channels, Lanes<T>::size) *
               layer.across.reach(pixels, layer.weights.width);
    };
    int64_t best = 1;
    // Preparing the wider kernel must cost little beside using it.
    for (int64_t pixels = 2; pixels * y.channels <= 2 * Lanes<T>::size && pixels * 256 <= y.pixels(); ++pixels)
        if (y.width % pixels == 0 && cost(pixels) < cost(best)) best = pixels;
    return 5 * cost(best) <= 4 * cost(1) ? best : 1;
}

template <class T>
class Folded {
public:
    Layer<T> wide;

    Folded(const Layer<T>& layer, int64_t pixels) : wide(layer), layer_(layer), pixels_(pixels) {
        const int64_t outputs = pixels * layer.y.channels, channels = layer.weights.channels;
        const int64_t height = layer.weights.height, width = layer.across.reach(pixels, layer.weights.width);
        const int64_t each = channels * height * width;
        T* const memory = room_.for_count(outputs * (each + 1));
        clear(memory, memory + outputs * each);
        wide.weights = {memory, outputs, channels, height, width, each, height * width, width, 1};
        wide.across.stride *= pixels;
        wide.y.width /= pixels;
        wide.y.channels = wide.y.col_step = outputs;
        wide.y.channel_step = 1;
        if (!layer.bias) return;
        wide.bias = memory + outputs * each;
        for (int64_t i = 0; i < outputs; ++i) wide.bias[i] = layer.bias[i % layer.y.channels];
    }

    /// Calls `f(real, wide)` on each weight and each of its places in the wider kernel, pixel by pixel.
    void pair_weights(const auto& f) const {
        const int64_t lines = layer_.y.channels * layer_.weights.channels * layer_.weights.height;
        const int64_t width = layer_.weights.width;
        for (int64_t pixel = 0; pixel < pixels_; ++pixel)
            for (int64_t line = 0; line < lines; ++line)
                for (int64_t tap = 0; tap < width; ++tap)
                    f(layer_.weights.data[line * width + tap],
                      wide.weights
                          .data[(pixel * lines + line) * wide.weights.width + pixel * layer_.across.stride + tap]);
    }

private:
    const Layer<T>& layer_;
    int64_t pixels_;
    Room<T> room_;
};

/// x must be finite, since the zeros meet elements outside a pixel's window.
template <class T>
void folded_forward(const Layer<T>& layer, int64_t pixels) {
    const Folded<T> folded(layer, pixels);
    folded.pair_weights([](T real, T& wide) { wide = real; });
    direct_forward(folded.wide);
}

template <class T>
void folded_weights(const Layer<T>& layer, int64_t pixels) {
    const Folded<T> folded(layer, pixels);
    direct_weights(folded.wide);
    clear(layer.weights.data, layer.weights.at(layer.weights.count, 0, 0));
    folded.pair_weights([](T& real, T wide) { real += wide; });
}

} // namespace conv
} // namespace REEL_ARCH
} // namespace reel::cpu
