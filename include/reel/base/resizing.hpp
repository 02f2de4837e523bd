// Which inputs each output of a pooling or an interpolation takes, and with what weights.
#pragma once

#include <reel/base/view.hpp>

#include <cmath>

namespace reel::detail {

/// With one rounding, on any device.
template <class T>
T multiply_add(T a, T b, T c) {
    return std::fma(a, b, c);
}

// clang-format off
REEL_SHARED_SOURCE(resizing_source,
    /// `count` positions from `first` on, a dilation apart.
    struct Reach {
        int first, count;
    };

    /// Along one axis. The default leaves an axis of size 1 alone.
    struct AxisResizing {
        enum Kind : short { sliding, adaptive, nearest, linear };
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
            const T at = aligns_corners ? T(scale) * T(output) : multiply_add(T(scale), T(output) + T(0.5), T(-0.5));
            return at > 0 ? at : 0;
        }

        template <class T>
        Reach reach(int output) const {
            if (kind == sliding) {
                const int start = int(int64_t(output) * stride - padding);
                const int skipped = start >= 0 ? 0 : dilation == 1 ? -start : (-start - 1) / dilation + 1;
                const int64_t first = start + int64_t(skipped) * dilation;
                if (first >= inputs) return {0, 0};
                const int left = inputs - int(first), room = dilation == 1 ? left : (left - 1) / dilation + 1;
                return {int(first), room < size - skipped ? room : size - skipped};
            }
            if (inputs == outputs) return {output, 1};
            if (kind == adaptive) {
                if (outputs == 1) return {0, inputs};
                const int first = int(int64_t(output) * inputs / outputs);
                return {first, int((int64_t(output + 1) * inputs - 1) / outputs) + 1 - first};
            }
            if (kind == nearest && outputs == int64_t(2) * inputs) return {output / 2, 1};
            const T at = kind == linear ? source<T>(output) : float(output) * float(scale);
            const int first = at < T(inputs - 1) ? int(at) : inputs - 1;
            return {first, kind == linear && first + 1 < inputs ? 2 : 1};
        }

        /// In an average or an interpolation, of an input that lies within `reach`, the output's.
        template <class T>
        T weight(int output, Reach reach, int input) const {
            if (kind == nearest || (kind == linear && reach.count == 1)) return 1;
            if (kind == linear) {
                const T beyond = source<T>(output) - T(reach.first);
                return input == reach.first ? 1 - beyond : beyond;
            }
            const int64_t room = inputs + int64_t(2) * padding - int64_t(output) * stride;
            return 1 / T(!counts_padding ? reach.count : room < size ? int(room) : size);
        }
    };

    /// Of images [batch, channels, height, width] that fill their memory, row-major or with the channels last.
    struct Resizing {
        AxisResizing rows, columns;
        bool channels_last = false;
        /// The op goes from the outputs to the inputs, as a gradient does.
        bool transposed = false;
    };
);
// clang-format on

} // namespace reel::detail
