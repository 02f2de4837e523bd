// cuDNN's descriptors for one layer of an LSTM or a GRU, kept for each shape.
#pragma once

#include <reel/cuda/cudnn.hpp>

#ifdef REEL_WITH_CUDNN
#include <reel/base/recurrent_layer.hpp>
#include <reel/cuda/memory.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <memory>

namespace reel::cuda {

using detail::RecurrentLayer;

/// cuDNN counts steps in 16 bits, and elements in 32.
inline bool suits_cudnn(const RecurrentLayer& layer) {
    const double widest = std::max(layer.inputs, layer.directions * layer.gate_width());
    const double longest = std::max({layer.steps * layer.batch, layer.inputs, layer.hidden});
    return layer.batch > 0 && layer.steps <= UINT16_MAX && widest * longest <= INT32_MAX;
}

class RecurrentPlan {
    struct Destroy {
        void operator()(cudnnDropoutDescriptor_t p) const { REEL_FUNCTION_OF(cudnn, cudnnDestroyDropoutDescriptor)(p); }
        void operator()(cudnnRNNDescriptor_t p) const { REEL_FUNCTION_OF(cudnn, cudnnDestroyRNNDescriptor)(p); }
        void operator()(cudnnRNNDataDescriptor_t p) const { REEL_FUNCTION_OF(cudnn, cudnnDestroyRNNDataDescriptor)(p); }
        void operator()(cudnnTensorDescriptor_t p) const { REEL_FUNCTION_OF(cudnn, cudnnDestroyTensorDescriptor)(p); }
    };
    template <class Handle>
    using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>;

    template <class Handle>
    static Owned<Handle> created(cudnnStatus_t (*create)(Handle*)) {
        Handle made = nullptr;
        check(create(&made), "creating a descriptor");
        return Owned<Handle>(made);
    }
    static Owned<cudnnTensorDescriptor_t> new_tensor() {
        return created(REEL_FUNCTION_OF(cudnn, cudnnCreateTensorDescriptor));
    }

    Owned<cudnnDropoutDescriptor_t> no_dropout_ = created(REEL_FUNCTION_OF(cudnn, cudnnCreateDropoutDescriptor));

public:
    Owned<cudnnRNNDescriptor_t> network = created(REEL_FUNCTION_OF(cudnn, cudnnCreateRNNDescriptor));
    Owned<cudnnRNNDataDescriptor_t> x, y;
    Owned<cudnnTensorDescriptor_t> states = new_tensor();
    cudnnForwardMode_t mode;
    std::vector<int> lengths;
    size_t weight_bytes = 0, work_bytes = 0, reserve_bytes = 0;
    /// In bytes, of each weight in cuDNN's weight space.
    int64_t offsets[2][detail::weights_per_direction] = {};

    /// The pointers of each are those of cuDNN's function, in its order.
    Routine forward, backward_data, backward_weights;

    static std::shared_ptr<RecurrentPlan> of(const RecurrentLayer& layer, DType dtype, Device device,
                                             const CudnnHandle& handle) {
        using Key = std::pair<std::array<int64_t, 9>, std::vector<int64_t>>;
        struct Cache {
            std::map<Key, std::shared_ptr<RecurrentPlan>> plans;
            explicit Cache(Device) {}
        };
        auto& plans = one_for<Cache>(device).plans;
        const Key key{{static_cast<int>(layer.cell), static_cast<int>(dtype), layer.steps, layer.batch, layer.inputs,
                       layer.hidden, layer.directions, layer.saves, layer.allows_tf32},
                      {layer.lengths, layer.lengths + (layer.lengths ? layer.batch : 0)}};
        if (const auto known = plans.find(key); known != plans.end()) return known->second;
        if (plans.size() >= most_plans) plans.clear();
        return plans.emplace(key, std::make_shared<RecurrentPlan>(layer, dtype, device, handle)).first->second;
    }

    RecurrentPlan(const RecurrentLayer& layer, DType dtype, Device device, cudnnHandle_t handle)
        : mode(layer.saves ? CUDNN_FWD_MODE_TRAINING : CUDNN_FWD_MODE_INFERENCE) {
        const cudnnDataType_t type = cudnn_type(dtype);
        const auto directions = static_cast<int>(layer.directions), batch = static_cast<int>(layer.batch),
                   inputs = static_cast<int>(layer.inputs), hidden = static_cast<int>(layer.hidden);
        // One kernel then runs all steps, with the weights in registers. Its backward pass has room for fewer units.
        const bool persists = dtype == f32 && !layer.lengths && hidden <= (layer.saves ? 128 : 192);
        REEL_CUDNN(cudnnSetDropoutDescriptor, no_dropout_.get(), handle, 0, nullptr, 0, 0);
        REEL_CUDNN(cudnnSetRNNDescriptor_v8, network.get(),
                   persists ? CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H : CUDNN_RNN_ALGO_STANDARD,
                   layer.cell == detail::Cell::lstm ? CUDNN_LSTM : CUDNN_GRU, CUDNN_RNN_DOUBLE_BIAS,
                   directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT, type, type,
                   layer.allows_tf32 ? CUDNN_DEFAULT_MATH : CUDNN_FMA_MATH, inputs, hidden, hidden, 1,
                   no_dropout_.get(), CUDNN_RNN_PADDED_IO_ENABLED);

        for (int i = 0; i < batch; ++i) lengths.push_back(static_cast<int>(layer.length_of(i)));
        x = sequences_of(type, inputs);
        y = sequences_of(type, directions * hidden);
        const int sizes[] = {directions, batch, hidden}, strides[] = {batch * hidden, hidden, 1};
        REEL_CUDNN(cudnnSetTensorNdDescriptor, states.get(), type, 3, sizes, strides);

        REEL_CUDNN(cudnnGetRNNTempSpaceSizes, handle, network.get(), mode, x.get(), &work_bytes, &reserve_bytes);
        work_bytes = std::max<size_t>(work_bytes, 256); // a null workspace is refused
        REEL_CUDNN(cudnnGetRNNWeightSpaceSize, handle, network.get(), &weight_bytes);
        locate_weights(layer, dtype, device, handle);
        make_routines(device);
    }

private:
    static constexpr size_t most_plans = 256;

    void make_routines(Device device) {
        static constexpr auto counts = [](const void* p) { return static_cast<const std::int32_t*>(p); };
        forward.enqueue = [this, device](CUstream stream, void* const* p) {
            REEL_CUDNN(cudnnRNNForward, CudnnHandle(device, stream), network.get(), mode, counts(p[0]), x.get(), p[1],
                       y.get(), p[2], states.get(), p[3], p[4], states.get(), p[5], p[6], weight_bytes, p[7],
                       work_bytes, p[8], reserve_bytes, p[9]);
            return true;
        };
        backward_data.enqueue = [this, device](CUstream stream, void* const* p) {
            REEL_CUDNN(cudnnRNNBackwardData_v8, CudnnHandle(device, stream), network.get(), counts(p[0]), y.get(), p[1],
                       p[2], x.get(), p[3], states.get(), p[4], p[5], p[6], states.get(), p[7], p[8], p[9],
                       weight_bytes, p[10], work_bytes, p[11], reserve_bytes, p[12]);
            return true;
        };
        backward_weights.enqueue = [this, device](CUstream stream, void* const* p) {
            REEL_CUDNN(cudnnRNNBackwardWeights_v8, CudnnHandle(device, stream), network.get(), CUDNN_WGRAD_MODE_ADD,
                       counts(p[0]), x.get(), p[1], states.get(), p[2], y.get(), p[3], weight_bytes, p[4], work_bytes,
                       p[5], reserve_bytes, p[6]);
            return true;
        };
    }

    /// Step after step, up to the end of the longest.
    Owned<cudnnRNNDataDescriptor_t> sequences_of(cudnnDataType_t type, int width) const {
        auto data = created(REEL_FUNCTION_OF(cudnn, cudnnCreateRNNDataDescriptor));
        double padding = 0; // its bits are zero in either dtype
        REEL_CUDNN(cudnnSetRNNDataDescriptor, data.get(), type, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED,
                   std::ranges::max(lengths), static_cast<int>(lengths.size()), width, lengths.data(), &padding);
        return data;
    }

    /// cuDNN numbers a matrix and a bias for each gate, in PyTorch's order: those for the input, then those for h.
    void locate_weights(const RecurrentLayer& layer, DType dtype, Device device, cudnnHandle_t handle) {
        const Scratch space(device, static_cast<int64_t>(weight_bytes));
        const auto matrix = new_tensor(), bias = new_tensor();
        const int gates = gates_of(layer.cell);
        for (int direction = 0; direction < layer.directions; ++direction)
            for (int number = 0; number < 2 * gates; ++number) {
                void* found[2] = {};
                REEL_CUDNN(cudnnGetRNNWeightParams, handle, network.get(), direction, weight_bytes, space.data(),
                           number, matrix.get(), &found[0], bias.get(), &found[1]);
                for (int is_bias = 0, gate = number % gates; is_bias < 2; ++is_bias) {
                    const int which = 2 * is_bias + number / gates;
                    const int64_t first = static_cast<std::byte*>(found[is_bias]) - space.data() -
                                          gate * layer.weight_numel(which) / gates * size_of(dtype);
                    if (gate == 0) offsets[direction][which] = first;
                    if (first != offsets[direction][which])
                        fail("cuda", "this version of cuDNN does not keep the weights of a layer's gates together");
                }
            }
    }
};

} // namespace reel::cuda

#endif
