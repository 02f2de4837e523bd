// cuDNN's stand-in: one layer of an LSTM or a GRU, over padded sequences.
#include "cudnn.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter)
struct cudnnDropoutStruct {};
struct cudnnTensorStruct {};

struct cudnnRNNDataStruct {
    int64_t steps, batch, width;
    std::vector<int> lengths;
};

struct cudnnRNNStruct {
    bool is_lstm, is_double, persists;
    int64_t directions, inputs, hidden;

    int64_t gates() const { return is_lstm ? 4 : 3; }
    int64_t size() const { return is_double ? 8 : 4; }
    /// The order of the weight space is cuDNN's secret. Here the side of h comes first, and each side ends in a gap.
    int64_t side_size() const { return gates() * hidden * (1 + std::max(inputs, hidden)) + 3; }
    int64_t bias(int64_t direction, int64_t side) const { return (2 * direction + 1 - side) * side_size(); }
    int64_t matrix(int64_t direction, int64_t side) const { return bias(direction, side) + gates() * hidden; }
    size_t weight_bytes() const { return 2 * directions * side_size() * size(); }
};

namespace {

using namespace emulator;

/// Elements of the network's type. Null reads as zero, and takes no writes.
struct Numbers {
    const void* data;
    bool is_double;

    Numbers(const cudnnRNNStruct& net, const void* memory, int64_t count) : data(memory), is_double(net.is_double) {
        if (data) require_device_memory(data, count * net.size(), "an array of cuDNN's RNN");
    }
    double operator[](int64_t i) const {
        return !data ? 0 : is_double ? static_cast<const double*>(data)[i] : static_cast<const float*>(data)[i];
    }
    void set(int64_t i, double value) const {
        if (data && is_double) static_cast<double*>(const_cast<void*>(data))[i] = value;
        if (data && !is_double) static_cast<float*>(const_cast<void*>(data))[i] = static_cast<float>(value);
    }
    void add(int64_t i, double value) const { set(i, (*this)[i] + value); }
};

/// What the reserve has for each unit at each step. As in cuDNN, the backward pass overwrites it: with the gradients
/// of the gates' sums over the input and over h.
struct Unit {
    double sums[2][4], h, c;
};

constexpr size_t work_bytes = 1000;

size_t reserve_bytes(const cudnnRNNStruct& net, const cudnnRNNDataStruct& x) {
    return net.directions * x.steps * x.batch * net.hidden * sizeof(Unit);
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

/// The cell's formulas: h and c after a step.
struct Gates {
    double first, second, candidate, out, c, h;

    Gates(const cudnnRNNStruct& net, const Unit& u) {
        const auto& [of_x, of_h] = u.sums;
        first = logistic(of_x[0] + of_h[0]);
        second = logistic(of_x[1] + of_h[1]);
        candidate = std::tanh(of_x[2] + (net.is_lstm ? 1 : first) * of_h[2]);
        out = logistic(of_x[3] + of_h[3]);
        c = second * u.c + first * candidate;
        h = net.is_lstm ? out * std::tanh(c) : (1 - second) * candidate + second * u.h;
    }
};

/// One call's checks, and its loops.
struct Call {
    const cudnnRNNStruct& net;
    const cudnnRNNDataStruct& x;
    std::vector<Unit> own_reserve;
    Unit* reserve;

    Call(cudnnRNNDescriptor_t network, cudnnRNNDataDescriptor_t of_x, cudnnRNNDataDescriptor_t of_y, size_t weight_size,
         void* work, void* given_reserve, bool trains)
        : net(*network), x(*of_x), own_reserve(trains ? 0 : reserve_bytes(net, x) / sizeof(Unit)),
          reserve(trains ? static_cast<Unit*>(given_reserve) : own_reserve.data()) {
        require_device_memory(work, work_bytes, "cuDNN's workspace");
        if (trains) require_device_memory(reserve, reserve_bytes(net, x), "cuDNN's reserve");
        if (x.width != net.inputs || of_y->width != net.directions * net.hidden || of_y->lengths != x.lengths ||
            weight_size < net.weight_bytes())
            violation("the RNN's descriptors do not agree");
        if (net.persists && (std::ranges::min(x.lengths) < x.steps || net.hidden > (trains ? 128 : 192)))
            violation("the persistent RNN cannot do this");
    }

    Numbers inputs(const void* data) const { return {net, data, x.steps * x.batch * net.inputs}; }
    Numbers outputs(const void* data) const { return {net, data, x.steps * x.batch * net.directions * net.hidden}; }
    Numbers states(const void* data) const { return {net, data, net.directions * x.batch * net.hidden}; }
    Numbers weights(const void* data) const { return {net, data, 2 * net.directions * net.side_size()}; }

    /// Calls `f(direction, row of x, first state, first output, units)` for each step of each sequence.
    void for_steps(bool backwards, const auto& f) const {
        for (int64_t d = 0; d < net.directions; ++d)
            for (int64_t b = 0; b < x.batch; ++b)
                for (int64_t i = 0; i < x.lengths[b]; ++i) {
                    const int64_t row = (backwards != (d == 1) ? x.lengths[b] - 1 - i : i) * x.batch + b;
                    const int64_t output = (row * net.directions + d) * net.hidden;
                    f(d, row, (d * x.batch + b) * net.hidden, output, reserve + output);
                }
    }
    /// Calls `f(side, k, weight's position, gate's sum)` for each term of each sum, with k = -1 for the bias.
    void for_terms(int64_t direction, Unit* units, const auto& f) const {
        for (int side = 0; side < 2; ++side)
            for (int64_t row = 0, width = side ? net.hidden : net.inputs; row < net.gates() * net.hidden; ++row) {
                double& sum = units[row % net.hidden].sums[side][row / net.hidden];
                f(side, -1, net.bias(direction, side) + row, sum);
                for (int64_t k = 0; k < width; ++k) f(side, k, net.matrix(direction, side) + row * width + k, sum);
            }
    }
    void copy_states(const Numbers& to, const Numbers& from) const {
        for (int64_t i = 0; i < net.directions * x.batch * net.hidden; ++i) to.set(i, from[i]);
    }
};

template <class T>
cudnnStatus_t create(T** descriptor) {
    *descriptor = new T{};
    return CUDNN_STATUS_SUCCESS;
}

template <class T>
cudnnStatus_t destroy(T* descriptor) {
    delete descriptor;
    return CUDNN_STATUS_SUCCESS;
}

} // namespace

extern "C" {

cudnnStatus_t cudnnCreateDropoutDescriptor(cudnnDropoutDescriptor_t* made) { return create(made); }
cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* made) { return create(made); }
cudnnStatus_t cudnnCreateRNNDescriptor(cudnnRNNDescriptor_t* made) { return create(made); }
cudnnStatus_t cudnnCreateRNNDataDescriptor(cudnnRNNDataDescriptor_t* made) { return create(made); }
cudnnStatus_t cudnnDestroyDropoutDescriptor(cudnnDropoutDescriptor_t made) { return destroy(made); }
cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t made) { return destroy(made); }
cudnnStatus_t cudnnDestroyRNNDescriptor(cudnnRNNDescriptor_t made) { return destroy(made); }
cudnnStatus_t cudnnDestroyRNNDataDescriptor(cudnnRNNDataDescriptor_t made) { return destroy(made); }

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t, cudnnDataType_t, int rank, const int sizes[],
                                         const int strides[]) {
    const bool packed = rank == 3 && strides[2] == 1 && strides[1] == sizes[2] && strides[0] == sizes[1] * sizes[2];
    return packed ? CUDNN_STATUS_SUCCESS : refused(CUDNN_STATUS_BAD_PARAM, "states must be fully packed");
}

cudnnStatus_t cudnnSetDropoutDescriptor(cudnnDropoutDescriptor_t, cudnnHandle_t, float dropout, void*, size_t,
                                        unsigned long long) {
    return dropout == 0 ? CUDNN_STATUS_SUCCESS : refused(CUDNN_STATUS_NOT_SUPPORTED, "dropout");
}

cudnnStatus_t cudnnSetRNNDescriptor_v8(cudnnRNNDescriptor_t net, cudnnRNNAlgo_t algo, cudnnRNNMode_t cell,
                                       cudnnRNNBiasMode_t biases, cudnnDirectionMode_t directions,
                                       cudnnRNNInputMode_t input, cudnnDataType_t type, cudnnDataType_t maths,
                                       cudnnMathType_t, int32_t inputs, int32_t hidden, int32_t projected,
                                       int32_t layers, cudnnDropoutDescriptor_t, uint32_t flags) {
    *net = {cell == CUDNN_LSTM,
            type == CUDNN_DATA_DOUBLE,
            algo != CUDNN_RNN_ALGO_STANDARD,
            1 + (directions == CUDNN_BIDIRECTIONAL),
            inputs,
            hidden};
    const bool known = biases == CUDNN_RNN_DOUBLE_BIAS && input == CUDNN_LINEAR_INPUT && maths == type &&
                       projected == hidden && layers == 1 && flags == CUDNN_RNN_PADDED_IO_ENABLED;
    return known && !(net->persists && net->is_double) ? CUDNN_STATUS_SUCCESS
                                                       : refused(CUDNN_STATUS_NOT_SUPPORTED, "such a network");
}

cudnnStatus_t cudnnSetRNNDataDescriptor(cudnnRNNDataDescriptor_t data, cudnnDataType_t, cudnnRNNDataLayout_t layout,
                                        int steps, int batch, int width, const int lengths[], void*) {
    if (layout != CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED || std::min({steps, batch, width}) < 1 || steps > 65535)
        return refused(CUDNN_STATUS_BAD_PARAM, "such sequences");
    *data = {steps, batch, width, {lengths, lengths + batch}};
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetRNNTempSpaceSizes(cudnnHandle_t, cudnnRNNDescriptor_t net, cudnnForwardMode_t mode,
                                        cudnnRNNDataDescriptor_t x, size_t* work, size_t* reserve) {
    *work = work_bytes;
    *reserve = mode == CUDNN_FWD_MODE_TRAINING ? reserve_bytes(*net, *x) : 0;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetRNNWeightSpaceSize(cudnnHandle_t, cudnnRNNDescriptor_t net, size_t* bytes) {
    *bytes = net->weight_bytes();
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetRNNWeightParams(cudnnHandle_t, cudnnRNNDescriptor_t net, int32_t direction, size_t,
                                      const void* space, int32_t number, cudnnTensorDescriptor_t, void** matrix,
                                      cudnnTensorDescriptor_t, void** bias) {
    const int64_t side = number / net->gates(), row = number % net->gates() * net->hidden;
    if (direction >= net->directions || side > 1) return refused(CUDNN_STATUS_BAD_PARAM, "no such weight");
    auto* const first = static_cast<std::byte*>(const_cast<void*>(space));
    *matrix = first + (net->matrix(direction, side) + row * (side ? net->hidden : net->inputs)) * net->size();
    *bias = first + (net->bias(direction, side) + row) * net->size();
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnRNNForward(cudnnHandle_t handle, cudnnRNNDescriptor_t net, cudnnForwardMode_t mode, const int32_t*,
                              cudnnRNNDataDescriptor_t of_x, const void* x_data, cudnnRNNDataDescriptor_t of_y,
                              void* y_data, cudnnTensorDescriptor_t, const void* hx, void* hy, cudnnTensorDescriptor_t,
                              const void* cx, void* cy, size_t weight_size, const void* weight_space, size_t,
                              void* work, size_t, void* reserve) {
    return submit(handle, [=] {
        const Call call(net, of_x, of_y, weight_size, work, reserve, mode == CUDNN_FWD_MODE_TRAINING);
        const Numbers x = call.inputs(x_data), y = call.outputs(y_data), w = call.weights(weight_space);
        const Numbers h = call.states(hy), c = call.states(cy);
        call.copy_states(h, call.states(hx));
        call.copy_states(c, call.states(cx));
        call.for_steps(false, [&](int64_t direction, int64_t row, int64_t state, int64_t output, Unit* units) {
            for (int64_t j = 0; j < net->hidden; ++j) units[j] = {{}, h[state + j], c[state + j]};
            call.for_terms(direction, units, [&](int side, int64_t k, int64_t at, double& sum) {
                sum += w[at] * (k < 0 ? 1 : side ? units[k].h : x[row * net->inputs + k]);
            });
            for (int64_t j = 0; j < net->hidden; ++j) {
                const Gates gates(*net, units[j]);
                y.set(output + j, gates.h);
                h.set(state + j, gates.h);
                c.set(state + j, gates.c);
            }
        });
    });
}

cudnnStatus_t cudnnRNNBackwardData_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t net, const int32_t*,
                                      cudnnRNNDataDescriptor_t of_y, const void*, const void* dy_data,
                                      cudnnRNNDataDescriptor_t of_x, void* dx_data, cudnnTensorDescriptor_t,
                                      const void*, const void* dhy, void* dhx, cudnnTensorDescriptor_t, const void*,
                                      const void* dcy, void* dcx, size_t weight_size, const void* weight_space, size_t,
                                      void* work, size_t, void* reserve) {
    if (!dx_data) return refused(CUDNN_STATUS_BAD_PARAM, "dx is null");
    return submit(handle, [=] {
        const Call call(net, of_x, of_y, weight_size, work, reserve, true);
        const Numbers dx = call.inputs(dx_data), dy = call.outputs(dy_data), w = call.weights(weight_space);
        const Numbers dh = call.states(dhx), dc = call.states(dcx);
        call.copy_states(dh, call.states(dhy));
        call.copy_states(dc, call.states(dcy));
        call.for_steps(true, [&](int64_t direction, int64_t row, int64_t state, int64_t output, Unit* units) {
            for (int64_t j = 0; j < net->hidden; ++j) {
                Unit& u = units[j];
                const auto [first, second, candidate, out, c, h] = Gates(*net, u);
                const double d_h = dh[state + j] + dy[output + j], squashed = std::tanh(c);
                const double d_c = dc[state + j] + d_h * out * (1 - squashed * squashed);
                double* const d = u.sums[0];
                d[2] = (net->is_lstm ? d_c * first : d_h * (1 - second)) * (1 - candidate * candidate);
                d[0] = (net->is_lstm ? d_c * candidate : d[2] * u.sums[1][2]) * first * (1 - first);
                d[1] = (net->is_lstm ? d_c * u.c : d_h * (u.h - candidate)) * second * (1 - second);
                d[3] = d_h * squashed * out * (1 - out);
                for (int g = 0; g < 4; ++g) u.sums[1][g] = d[g] * (!net->is_lstm && g == 2 ? first : 1);
                dh.set(state + j, net->is_lstm ? 0 : d_h * second);
                dc.set(state + j, d_c * second);
            }
            std::vector<double> totals[] = {std::vector<double>(net->inputs), std::vector<double>(net->hidden)};
            call.for_terms(direction, units, [&](int side, int64_t k, int64_t at, double d) {
                if (k >= 0) totals[side][k] += w[at] * d;
            });
            for (int64_t k = 0, at = row * net->inputs; k < net->inputs; ++k)
                dx.set(at + k, totals[0][k] + (direction ? dx[at + k] : 0));
            for (int64_t k = 0; k < net->hidden; ++k) dh.add(state + k, totals[1][k]);
        });
    });
}

cudnnStatus_t cudnnRNNBackwardWeights_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t net, cudnnWgradMode_t mode,
                                         const int32_t*, cudnnRNNDataDescriptor_t of_x, const void* x_data,
                                         cudnnTensorDescriptor_t, const void*, cudnnRNNDataDescriptor_t of_y,
                                         const void*, size_t weight_size, void* sums, size_t, void* work, size_t,
                                         void* reserve) {
    if (mode != CUDNN_WGRAD_MODE_ADD) return refused(CUDNN_STATUS_NOT_SUPPORTED, "it can only add");
    return submit(handle, [=] {
        const Call call(net, of_x, of_y, weight_size, work, reserve, true);
        const Numbers x = call.inputs(x_data), dw = call.weights(sums);
        std::vector<double> totals(2 * net->directions * net->side_size());
        call.for_steps(false, [&](int64_t direction, int64_t row, int64_t, int64_t, Unit* units) {
            call.for_terms(direction, units, [&](int side, int64_t k, int64_t at, double d) {
                totals[at] += d * (k < 0 ? 1 : side ? units[k].h : x[row * net->inputs + k]);
            });
        });
        for (int64_t at = 0; at < std::ssize(totals); ++at) dw.add(at, totals[at]);
    });
}
}
// NOLINTEND(readability-identifier-naming, readability-named-parameter)
