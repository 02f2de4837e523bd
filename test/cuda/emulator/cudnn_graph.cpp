// The stand-in for cuDNN's graph interface, for graphs of one two-dimensional convolution. Its first engines are ones
// that reel must pass over.
#include "cudnn.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <set>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter)
using namespace emulator;

namespace {

enum Engine : std::uint8_t { atomics, unbuildable, greedy, tensor_cores, plain };
constexpr int64_t workspace_bytes = 4096;

struct Descriptor {
    cudnnBackendDescriptorType_t type;
    bool finalized = false;
    /// The bits of each element.
    std::map<int, std::vector<int64_t>> attributes = {};

    const std::vector<int64_t>& list(int name) const {
        if (!attributes.contains(name)) violation("cuDNN's attribute " + std::to_string(name) + " was not set");
        return attributes.at(name);
    }
    int64_t number(int name) const { return list(name).at(0); }
    const Descriptor& part(int name) const;
};

std::mutex mutex;
std::set<const void*> alive;

Descriptor& at(void* descriptor) {
    const std::lock_guard lock(mutex);
    if (!alive.contains(descriptor)) violation("a descriptor of cuDNN's is used after it was destroyed");
    return *static_cast<Descriptor*>(descriptor);
}

const Descriptor& Descriptor::part(int name) const {
    const Descriptor& found = at(std::bit_cast<void*>(number(name)));
    if (!found.finalized) violation("a descriptor of cuDNN's is used before it is finalized");
    return found;
}

size_t size_of(cudnnBackendAttributeType_t type) {
    const bool wide = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_DOUBLE || type == CUDNN_TYPE_HANDLE ||
                      type == CUDNN_TYPE_VOID_PTR || type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
    return wide ? 8 : 4;
}

struct Convolution {
    /// x, the weights and y, and which of them is the result.
    std::array<const Descriptor*, 3> tensors{};
    int result = 0;
    const Descriptor* geometry = nullptr;
    int64_t alpha = 0, beta = 0;

    explicit Convolution(const Descriptor& operation) {
#define READ(index, prefix, x, w, y)                                                                                   \
    result = (index), tensors = {&operation.part(prefix##x), &operation.part(prefix##w), &operation.part(prefix##y)},  \
    geometry = &operation.part(prefix##CONV_DESC), alpha = operation.number(prefix##ALPHA),                            \
    beta = operation.number(prefix##BETA)
        if (operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR)
            READ(0, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_, DX, W, DY);
        else if (operation.type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR)
            READ(1, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_, X, DW, DY);
        else
            READ(2, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_, X, W, Y);
#undef READ
    }

    int64_t size(int tensor, int axis) const { return tensors[tensor]->list(CUDNN_ATTR_TENSOR_DIMENSIONS).at(axis); }
    int64_t along(int name, int axis) const { return geometry->list(name).at(axis - 2); }
    int64_t groups() const { return size(0, 1) / size(1, 1); }
    bool is_double() const { return geometry->number(CUDNN_ATTR_CONVOLUTION_COMP_TYPE) == CUDNN_DATA_DOUBLE; }

    bool is_valid() const {
        bool valid = size(0, 0) == size(2, 0) && size(1, 0) == size(2, 1) && size(0, 1) % size(1, 1) == 0 &&
                     size(1, 0) % groups() == 0 &&
                     alpha == (is_double() ? std::bit_cast<int64_t>(1.) : std::bit_cast<int32_t>(1.F)) && beta == 0 &&
                     geometry->number(CUDNN_ATTR_CONVOLUTION_CONV_MODE) == CUDNN_CROSS_CORRELATION;
        for (const int axis : {2, 3}) {
            const int64_t room = size(0, axis) + along(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, axis) +
                                 along(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, axis) -
                                 ((size(1, axis) - 1) * along(CUDNN_ATTR_CONVOLUTION_DILATIONS, axis) + 1);
            valid =
                valid && room >= 0 && size(2, axis) == room / along(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, axis) + 1;
        }
        return valid;
    }

    template <class T>
    void run(const Descriptor& pack, bool rounds) const {
        T* data[3] = {};
        std::vector<int64_t> steps[3];
        int64_t spans[3] = {1, 1, 1};
        for (int i = 0; i < 3; ++i) {
            for (size_t k = 0; k < 3; ++k)
                if (pack.list(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS).at(k) ==
                    tensors[i]->number(CUDNN_ATTR_TENSOR_UNIQUE_ID))
                    data[i] = std::bit_cast<T*>(pack.list(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).at(k));
            steps[i] = tensors[i]->list(CUDNN_ATTR_TENSOR_STRIDES);
            for (int axis = 0; axis < 4; ++axis) spans[i] += (size(i, axis) - 1) * steps[i][axis];
            require_device_memory(data[i], spans[i] * sizeof(T), "a tensor of cuDNN's");
            if (std::bit_cast<int64_t>(data[i]) % tensors[i]->number(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT) != 0)
                violation("a tensor of cuDNN's is not aligned as its descriptor says");
        }
        const auto factor = [&](T value) -> double {
            return rounds && sizeof(T) == 4
                       ? std::bit_cast<float>(std::bit_cast<uint32_t>(static_cast<float>(value)) & ~0x1FFFU)
                       : value;
        };
        const auto input_at = [&](int axis, int64_t output, int64_t tap) {
            return output * along(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, axis) +
                   tap * along(CUDNN_ATTR_CONVOLUTION_DILATIONS, axis) -
                   along(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, axis);
        };
        std::vector<double> sums(spans[result]);
        const int64_t inputs = size(1, 1), outputs = size(1, 0), in_group = outputs / groups(),
                      taps = size(1, 2) * size(1, 3);
        for (int64_t term = 0; term < size(2, 0) * size(2, 2) * size(2, 3) * taps; ++term) {
            const int64_t pixel = term / taps, n = pixel / size(2, 3) / size(2, 2), p = pixel / size(2, 3) % size(2, 2),
                          q = pixel % size(2, 3);
            const int64_t r = term % taps / size(1, 3), s = term % size(1, 3), h = input_at(2, p, r),
                          w = input_at(3, q, s);
            if (h < 0 || h >= size(0, 2) || w < 0 || w >= size(0, 3)) continue;
            for (int64_t k = 0; k < outputs; ++k)
                for (int64_t c = 0; c < inputs; ++c) {
                    const int64_t offsets[] = {n * steps[0][0] + (k / in_group * inputs + c) * steps[0][1] +
                                                   h * steps[0][2] + w * steps[0][3],
                                               k * steps[1][0] + c * steps[1][1] + r * steps[1][2] + s * steps[1][3],
                                               n * steps[2][0] + k * steps[2][1] + p * steps[2][2] + q * steps[2][3]};
                    const int first = (result + 1) % 3, second = (result + 2) % 3;
                    sums[offsets[result]] +=
                        factor(data[first][offsets[first]]) * factor(data[second][offsets[second]]);
                }
        }
        std::copy(sums.begin(), sums.end(), data[result]);
    }
};

Convolution convolution_in(const Descriptor& graph) { return Convolution(graph.part(CUDNN_ATTR_OPERATIONGRAPH_OPS)); }

std::vector<Engine> engines_for(const Descriptor& heuristics) {
    if (heuristics.number(CUDNN_ATTR_ENGINEHEUR_MODE) == CUDNN_HEUR_MODE_FALLBACK) return {plain};
    return {atomics, unbuildable, greedy, tensor_cores};
}

int64_t engine_of(const Descriptor& plan) {
    return plan.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).number(CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
}

} // namespace

extern "C" {

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t descriptorType,
                                           cudnnBackendDescriptor_t* descriptor) {
    const std::lock_guard lock(mutex);
    alive.insert(*descriptor = new Descriptor{descriptorType});
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
    const Descriptor* const found = &at(descriptor);
    const std::lock_guard lock(mutex);
    alive.erase(found);
    delete found;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType, int64_t elementCount,
                                       const void* arrayOfElements) {
    if (at(descriptor).finalized) return refused(CUDNN_STATUS_NOT_INITIALIZED, "the descriptor is finalized");
    std::vector<int64_t>& values = at(descriptor).attributes[attributeName] = std::vector<int64_t>(elementCount);
    const size_t bytes = size_of(attributeType);
    for (int64_t i = 0; i < elementCount; ++i)
        std::memcpy(&values[i], static_cast<const char*>(arrayOfElements) + i * bytes, bytes);
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
    Descriptor& own = at(descriptor);
    if (own.type == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR && !convolution_in(own).is_valid())
        violation("the sizes or factors of a convolution for cuDNN do not agree");
    if (own.type == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR && engine_of(own) == unbuildable)
        return refused(CUDNN_STATUS_NOT_SUPPORTED_SHAPE, "the engine does not take it");
    own.finalized = true;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t, int64_t requestedElementCount,
                                       int64_t* elementCount, void* arrayOfElements) {
    const Descriptor& own = at(descriptor);
    if (!own.finalized) return refused(CUDNN_STATUS_NOT_INITIALIZED, "the descriptor is not finalized");
    const auto fill = [&](int64_t i, int64_t engine, int64_t graph) {
        Descriptor& given = at(static_cast<void**>(arrayOfElements)[i]);
        given.attributes = {{CUDNN_ATTR_ENGINE_GLOBAL_INDEX, {engine}}, {CUDNN_ATTR_ENGINE_OPERATION_GRAPH, {graph}}};
        given.finalized = true;
    };
    *elementCount = 1;
    if (attributeName == CUDNN_ATTR_ENGINEHEUR_RESULTS) {
        const std::vector<Engine> engines = engines_for(own);
        *elementCount = std::ssize(engines);
        for (int64_t i = 0; i < std::min(requestedElementCount, *elementCount); ++i)
            fill(i, engines[i], own.number(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH));
    } else if (attributeName == CUDNN_ATTR_ENGINECFG_ENGINE) {
        fill(0, own.number(CUDNN_ATTR_ENGINE_GLOBAL_INDEX), own.number(CUDNN_ATTR_ENGINE_OPERATION_GRAPH));
    } else if (attributeName == CUDNN_ATTR_ENGINE_NUMERICAL_NOTE) {
        const int64_t engine = own.number(CUDNN_ATTR_ENGINE_GLOBAL_INDEX);
        *elementCount = engine == atomics || engine == tensor_cores;
        *static_cast<cudnnBackendNumericalNote_t*>(arrayOfElements) =
            engine == atomics ? CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC : CUDNN_NUMERICAL_NOTE_TENSOR_CORE;
    } else if (attributeName == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) {
        *static_cast<int64_t*>(arrayOfElements) = engine_of(own) == greedy ? int64_t{1} << 40 : workspace_bytes;
    } else {
        return refused(CUDNN_STATUS_BAD_PARAM, "the emulator lacks that attribute");
    }
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack) {
    // The plan owns the kernels, so it must outlive a graph that has them.
    return submit(handle, [executionPlan, pack = at(variantPack)] {
        const Descriptor& plan = at(executionPlan);
        if (!plan.finalized || !pack.finalized) violation("cuDNN is to run what is not finalized");
        if (engine_of(plan) < tensor_cores) violation("cuDNN is to run an engine that should have been passed over");
        require_device_memory(std::bit_cast<void*>(pack.number(CUDNN_ATTR_VARIANT_PACK_WORKSPACE)), workspace_bytes,
                              "cuDNN's workspace");
        const Convolution convolution =
            convolution_in(plan.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG).part(CUDNN_ATTR_ENGINE_OPERATION_GRAPH));
        (convolution.*(convolution.is_double() ? &Convolution::run<double> : &Convolution::run<float>))(
            pack, engine_of(plan) == tensor_cores);
    });
}
}
// NOLINTEND(readability-identifier-naming, readability-named-parameter)
