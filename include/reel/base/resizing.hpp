// Which inputs each output of a pooling or an interpolation takes, and with what weights.
#pragma once

#include <reel/base/view.hpp>

#include <algorithm>
#include <cmath>

namespace reel::detail {

/// `count` positions from `first` on, a dilation apart.
struct Reach {
    int first, count;
};

/// Along one axis. The default leaves an axis of size 1 alone.
struct AxisResizing {
    enum Kind : std::int16_t { sliding, adaptive, nearest, linear };
    /// Inputs to an output, for an interpolation.
    double scale = 1;
    int inputs = 1, outputs = 1;
    /// Of sliding windows.
    int size = 1, stride = 1, padding = 0, dilation = 1;
    Kind kind = sliding;
    bool counts_padding = false, aligns_corners = false;

    /// Where a linear interpolation samples. As in PyTorch, it is rounded to the elements' type.
    template <class T>
    T source(int output) const {
        const T step = static_cast<T>(scale), at = static_cast<T>(output), half = 0.5;
        return aligns_corners ? step * at : std::max<T>(std::fma(step, at + half, -half), 0);
    }

    template <class T>
    Reach reach(int output) const {
        const auto between = [](int64_t first, int64_t end) {
            return Reach{static_cast<int>(first), static_cast<int>(end - first)};
        };
        if (kind == sliding) {
            int64_t first = int64_t{output} * stride - padding;
            const int64_t end = std::min<int64_t>(first + int64_t{size - 1} * dilation + 1, inputs);
            if (dilation == 1) return between(std::max<int64_t>(first, 0), end);
            if (first < 0) first += round_up(-first, dilation);
            return first < end ? between(first, first + ceil_div(end - first, dilation)) : Reach{0, 0};
        }
        if (inputs == outputs) return {output, 1};
        if (kind == adaptive)
            return between(int64_t{output} * inputs / outputs, ceil_div(int64_t{output + 1} * inputs, outputs));
        if (kind == nearest && outputs == int64_t{2} * inputs) return {output / 2, 1};
        const double at = kind == linear ? source<T>(output) : static_cast<float>(output) * static_cast<float>(scale);
        const int first = static_cast<int>(std::min<double>(at, inputs - 1));
        return {first, kind == linear && first + 1 < inputs ? 2 : 1};
    }

    /// In an average or an interpolation, of an input that lies within `reach`, the output's.
    template <class T>
    T weight(int output, Reach reach, int input) const {
        if (kind == linear && reach.count == 2) {
            const T beyond = std::min<T>(source<T>(output) - static_cast<T>(reach.first), 1);
            return input == reach.first ? 1 - beyond : beyond;
        }
        const int64_t room = inputs + int64_t{2} * padding - int64_t{output} * stride;
        return 1 / static_cast<T>(counts_padding ? std::min<int64_t>(size, room) : reach.count);
    }
};

/// Of images [batch, channels, height, width] that fill their memory, in row-major order or with the channels last.
struct Resizing {
    AxisResizing rows, columns;
    bool channels_last = false;
    /// The op goes from the outputs to the inputs, as a gradient does.
    bool transposed = false;
};

} // namespace reel::detail
