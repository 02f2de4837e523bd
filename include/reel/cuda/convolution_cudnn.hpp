// Convolutions through cuDNN, with all three arrays channels-last.
#pragma once

#include <reel/cuda/cudnn_graph.hpp>

#ifdef REEL_WITH_CUDNN
#include <reel/cuda/control.hpp>
#include <reel/cuda/convolution_tiles.hpp>

#include <array>
#include <map>

namespace reel::cuda {

/// An array as cuDNN is given it: in place, or in memory of its own if its layout or alignment does not suit.
class PackedImages {
public:
    static constexpr int64_t alignment = 16;

    PackedImages(const View& view, bool is_result)
        : view_(view), packed_(view.restrided(view.shape, detail::channels_last(view.shape))),
          memory_(view.device,
                  packed_.strides == view.strides && address_of(view.data) % alignment == 0 ? 0 : view.bytes()) {
        if (!memory_.data()) return;
        packed_.data = memory_.data();
        if (!is_result) copy(packed_, view);
    }

    void* data() const { return packed_.data; }
    void deliver() const {
        if (memory_.data()) copy(view_, packed_);
    }

private:
    const View& view_;
    View packed_;
    Scratch memory_;
};

class CudnnConvolutions {
public:
    explicit CudnnConvolutions(Device device) : device_(device) { context(device); }

    /// False if cuDNN has no engine for it that is deterministic and precise enough.
    bool run(const ConvolutionCall& call) {
        if (!pads_evenly(call.down, 2, call) || !pads_evenly(call.across, 3, call)) return false;
        // The handle's lock guards the plans too.
        const CudnnHandle handle(device_);
        const bool exact = call.x.dtype == f32 && precision() == Precision::f32;
        const Key key = key_of(call, exact);
        auto known = plans_.find(key);
        if (known != plans_.end() && !known->second.found()) return false;

        const PackedImages arrays[] = {{call.x, call.unknown == Unknown::x},
                                       {call.weights, call.unknown == Unknown::weights},
                                       {call.y, call.unknown == Unknown::y}};
        GraphPlan::Pointers pointers = {arrays[0].data(), arrays[1].data(), arrays[2].data()};
        if (known != plans_.end()) {
            known->second.run(device_, pointers);
        } else {
            if (plans_.size() >= most_plans) plans_.clear();
            const uint32_t unwanted = never_wanted | uint32_t{exact} << CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
            const int64_t most_workspace = (int64_t{256} << 20) + 2 * (call.x.bytes() + call.y.bytes());
            known =
                plans_.try_emplace(key, handle, device_, operation_of(call), unwanted, most_workspace, pointers).first;
            if (!known->second.found()) return false;
        }
        arrays[static_cast<int>(call.unknown)].deliver();
        if (call.bias)
            add_to(call.result(), call.bias->restrided({call.bias->numel, 1, 1}, {call.bias->strides[0], 0, 0}));
        return true;
    }

private:
    using Key = std::array<int64_t, 17>;

    static constexpr size_t most_plans = 4096;
    /// A Fourier transform would spread one NaN over the whole image.
    static constexpr uint32_t never_wanted =
        1U << CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC | 1U << CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS |
        1U << CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION | 1U << CUDNN_NUMERICAL_NOTE_FFT;

    /// Whether y has the size that the same padding at both ends gives. Few engines take any other.
    static bool pads_evenly(const detail::Slide& slide, int axis, const ConvolutionCall& call) {
        const int64_t spare =
            call.x.shape[axis] + 2 * slide.padding - slide.reach(call.y.shape[axis], call.weights.shape[axis]);
        return spare >= 0 && spare < slide.stride;
    }

    static Key key_of(const ConvolutionCall& call, bool exact) {
        const Sizes &x = call.x.shape, &w = call.weights.shape;
        const auto &down = call.down, &across = call.across;
        return {x[0],
                x[1],
                x[2],
                x[3],
                w[0],
                w[1],
                w[2],
                w[3],
                down.stride,
                down.padding,
                down.dilation,
                across.stride,
                across.padding,
                across.dilation,
                static_cast<int>(call.unknown),
                static_cast<int>(call.x.dtype),
                exact};
    }

    static Descriptor tensor_of(const View& view, int identifier) {
        const cudnnDataType_t type = cudnn_type(view.dtype);
        return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
            .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, &type)
            .set(CUDNN_ATTR_TENSOR_DIMENSIONS, view.shape)
            .set(CUDNN_ATTR_TENSOR_STRIDES, detail::channels_last(view.shape))
            .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, identifier)
            .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, PackedImages::alignment)
            .finalized();
    }

    /// cuDNN infers the groups from the channels of x and of the weights.
    static Descriptor geometry_of(const ConvolutionCall& call) {
        const cudnnDataType_t type = cudnn_type(call.x.dtype);
        const cudnnConvolutionMode_t mode = CUDNN_CROSS_CORRELATION;
        return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
            .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, &type)
            .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, &mode)
            .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, 2)
            .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {call.down.padding, call.across.padding})
            .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {call.down.padding, call.across.padding})
            .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, {call.down.dilation, call.across.dilation})
            .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {call.down.stride, call.across.stride})
            .finalized();
    }

    static Descriptor operation_of(const ConvolutionCall& call) {
        struct Names {
            cudnnBackendDescriptorType_t operation;
            cudnnBackendAttributeName_t x, weights, y, geometry, alpha, beta;
        };
#define REEL_NAMES(kind, prefix, x, weights, y)                                                                        \
    {                                                                                                                  \
        CUDNN_BACKEND_OPERATION_CONVOLUTION_##kind##_DESCRIPTOR, prefix##x, prefix##weights, prefix##y,                \
            prefix##CONV_DESC, prefix##ALPHA, prefix##BETA                                                             \
    }
        static constexpr Names by_unknown[] = {
            REEL_NAMES(BACKWARD_DATA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_, DX, W, DY),
            REEL_NAMES(BACKWARD_FILTER, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_, X, DW, DY),
            REEL_NAMES(FORWARD, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_, X, W, Y)};
#undef REEL_NAMES
        const Names& names = by_unknown[static_cast<int>(call.unknown)];
        Descriptor operation(names.operation);
        operation.set(names.x, tensor_of(call.x, 1)).set(names.weights, tensor_of(call.weights, 2));
        operation.set(names.y, tensor_of(call.y, 3)).set(names.geometry, geometry_of(call));
        detail::with_floating_type(call.x.dtype, [&]<class T>(T) {
            const T one = 1, zero = 0;
            const cudnnBackendAttributeType_t type = sizeof(T) == 4 ? CUDNN_TYPE_FLOAT : CUDNN_TYPE_DOUBLE;
            operation.set(names.alpha, type, &one).set(names.beta, type, &zero);
        });
        return operation;
    }

    Device device_;
    std::map<Key, GraphPlan> plans_;
};

} // namespace reel::cuda

#endif
