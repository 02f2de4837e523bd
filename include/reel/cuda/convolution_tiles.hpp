// Casts a convolution as the product that reel's own kernel computes, and launches that.
#pragma once
#ifdef REEL_CUDA

#include <reel/base/convolution.hpp>
#include <reel/cuda/convolution_kernel.hpp>
#include <reel/cuda/reduce.hpp>

namespace reel::cuda {

using detail::Unknown;

/// As `cpu::convolve` takes them. The unknown one is dense.
struct ConvolutionCall : detail::Convolution {
    Unknown unknown;
    const View &x, &weights, &y;
    const View* bias;

    const View& result() const { return unknown == Unknown::x ? x : unknown == Unknown::y ? y : weights; }
};

class ConvolutionTiles {
public:
    explicit ConvolutionTiles(const ConvolutionCall& call) : call_(call) {
        const bool backward = call.unknown == Unknown::x;
        p_.windowed = group_of(backward ? call.y : call.x, 1);
        p_.plain = group_of(backward ? call.x : call.y, 1);
        p_.weights = group_of(call.weights, 0);
        if (call.bias) p_.bias = group_of(*call.bias, 0);
        if (backward) {
            std::swap(p_.weights.sizes[0], p_.weights.sizes[1]);
            std::swap(p_.weights.steps[0], p_.weights.steps[1]);
        }
        for (const int axis : {0, 1}) {
            const detail::Slide& slide = axis == 0 ? call.down : call.across;
            p_.stride[axis] = slide.stride;
            p_.padding[axis] = slide.padding;
            p_.dilation[axis] = slide.dilation;
        }
        p_.rows = p_.plain.sizes[0] * p_.plain.sizes[2] * p_.plain.sizes[3];
        p_.depth = p_.weights.sizes[1] * p_.weights.sizes[2] * p_.weights.sizes[3];
        p_.cols = p_.plain.sizes[1];
        if (call.unknown == Unknown::weights) std::swap(p_.rows, p_.depth);
        tile_cols_ = p_.cols <= 16 && p_.rows > 32 ? 16 : 64;
        tiles_ = call.groups * ceil_div(p_.rows, tile_elements / tile_cols_) * ceil_div(p_.cols, tile_cols_);
    }

    /// With those that partly empty tiles waste.
    double multiplications() const {
        return static_cast<double>(tiles_) * tile_elements * static_cast<double>(p_.depth);
    }

    void run() {
        const View& out = call_.result();
        // A long sum with few results is cut until the GPU is full, if that repays a second launch.
        constexpr int64_t threads = 128, long_sum = 1024, longest_sum = 1 << 14;
        const int64_t filling = p_.depth < long_sum ? 1 : 4 * context(out.device).multiprocessors / tiles_;
        const int64_t wanted = std::clamp<int64_t>(std::max(filling, p_.depth / longest_sum), 1, UINT16_MAX);
        p_.chunk = round_up(ceil_div(p_.depth, wanted), threads);
        Grid grid(tiles_, threads);
        const int64_t pieces = grid.blocks[1] = ceil_div(p_.depth, p_.chunk);
        const ScratchView partial({pieces > 1 ? pieces : 0, out.numel}, out.dtype, out.device);
        if (pieces > 1) (call_.unknown == Unknown::weights ? p_.weights : p_.plain).data = partial.data;
        p_.piece_step = out.numel;
        convolution_kernel.launch(out.device, grid, p_,
                                  {{"T", out.dtype},
                                   {"Index", is_small() ? i32 : i64},
                                   {"tile_cols", tile_cols_},
                                   {"backward", call_.unknown == Unknown::x},
                                   {"for_weights", call_.unknown == Unknown::weights}});
        if (pieces > 1)
            reduce({out.dtype, printed_total, printed_total}, View(out.numel, out.dtype, out.data, out.device), partial,
                   1);
    }

private:
    static constexpr int64_t tile_elements = 2048;

    ConvolutionArray group_of(const View& view, int grouped_axis) const {
        ConvolutionArray array{view.data, {}, {}, 0};
        std::ranges::copy(view.shape, array.sizes);
        std::ranges::copy(view.strides, array.steps);
        array.sizes[grouped_axis] /= call_.groups;
        array.group_step = array.sizes[grouped_axis] * array.steps[grouped_axis];
        return array;
    }

    /// Whether 32 bits hold every index, phase and offset, with those of places in the padding.
    bool is_small() const {
        double most = static_cast<double>(std::max({p_.rows, p_.depth, p_.stride[0] * p_.stride[1]}));
        for (const ConvolutionArray* array : {&p_.windowed, &p_.weights, &p_.plain})
            for (int axis = 0; axis < 4; ++axis) {
                int64_t positions = array->sizes[axis];
                if (const int i = axis - 2; i >= 0 && array == &p_.windowed)
                    positions += p_.weights.sizes[axis] * p_.dilation[i] + 2 * p_.padding[i] + p_.stride[i];
                most += static_cast<double>(positions) * static_cast<double>(std::max<int64_t>(array->steps[axis], 1));
            }
        return most < INT32_MAX;
    }

    static std::string printed_total() {
        return "INLINE T identity(const Faults&, const T*) { return 0; }\n"
               "INLINE T combine(const Faults&, const T* x) { return x[0] + x[1]; }\n"
               "INLINE T term(const Faults&, const T* x) { return x[0]; }\n";
    }

    const ConvolutionCall& call_;
    ConvolutionArguments p_{};
    int64_t tile_cols_, tiles_;
};

} // namespace reel::cuda

#endif
