// cuDNN's graph interface: descriptors with attributes, and the search for a plan that runs one operation.
#pragma once

#include <reel/cuda/cudnn.hpp>

#ifdef REEL_WITH_CUDNN
#include <reel/cuda/memory.hpp>

#include <array>
#include <memory>
#include <vector>

namespace reel::cuda {

class Descriptor {
public:
    explicit Descriptor(cudnnBackendDescriptorType_t type) {
        cudnnBackendDescriptor_t made = nullptr;
        REEL_CUDNN(cudnnBackendCreateDescriptor, type, &made);
        own_ = {made, [](void* descriptor) { REEL_FUNCTION_OF(cudnn, cudnnBackendDestroyDescriptor)(descriptor); }};
    }
    cudnnBackendDescriptor_t get() const { return own_.get(); }

    Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const void* values,
                    int64_t count = 1) {
        REEL_CUDNN(cudnnBackendSetAttribute, get(), name, type, count, values);
        return *this;
    }
    Descriptor& set(cudnnBackendAttributeName_t name, const Shape& values) {
        return set(name, CUDNN_TYPE_INT64, values.begin(), values.rank());
    }
    /// `part` lives as long as this does.
    Descriptor& set(cudnnBackendAttributeName_t name, const Descriptor& part) {
        cudnnBackendDescriptor_t raw = parts_.emplace_back(part).get();
        return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, static_cast<const void*>(&raw));
    }

    const Descriptor& finalized() const {
        REEL_CUDNN(cudnnBackendFinalize, get());
        return *this;
    }
    /// For the steps at which cuDNN may find that it has no way to do what is asked.
    bool is_supported() const {
        return supported(REEL_FUNCTION_OF(cudnn, cudnnBackendFinalize)(get()), "cudnnBackendFinalize");
    }

    /// Gives how many there are.
    int64_t read(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, void* values, int64_t most) const {
        int64_t count = 0;
        REEL_CUDNN(cudnnBackendGetAttribute, get(), name, type, most, &count, values);
        return count;
    }

    /// Engines refuse with all kinds of status, and the next may still work. Lack of memory is no refusal.
    static bool supported(cudnnStatus_t status, const char* function) {
        if (status == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
            status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED)
            check(status, function);
        return status == CUDNN_STATUS_SUCCESS;
    }

private:
    /// First, so that they are destroyed last.
    std::vector<Descriptor> parts_;
    std::shared_ptr<void> own_;
};

/// An operation on three tensors, whose identifiers are 1, 2 and 3.
class GraphPlan {
public:
    using Pointers = void* const[3];

    /// Runs `operation` with the first engine in cuDNN's order that takes it, has none of the `unwanted` numerical
    /// notes (a bit for each) and needs no more than `most_workspace`. Timing them would make the choice differ between
    /// runs.
    GraphPlan(cudnnHandle_t handle, Device device, const Descriptor& operation, uint32_t unwanted,
              int64_t most_workspace, Pointers& pointers) {
        if (!operation.is_supported()) return;
        Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
        graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation);
        if (!graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, static_cast<const void*>(&handle))
                 .is_supported())
            return;
        for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
            Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
            heuristics.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
                .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, &mode);
            if (!heuristics.is_supported()) continue;
            for (const Descriptor& configuration : configurations_in(heuristics)) {
                if (notes_of(configuration) & unwanted) continue;
                Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
                plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration);
                if (!plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, static_cast<const void*>(&handle))
                         .is_supported())
                    continue;
                plan.read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, &workspace_bytes_, 1);
                if (workspace_bytes_ > most_workspace) continue;
                routine_ = routine_for(device, heuristics, plan);
                if (try_to_run(device, pointers)) return;
                routine_ = {};
            }
        }
    }

    bool found() const { return routine_ != nullptr; }
    void run(Device device, Pointers& pointers) const { try_to_run(device, pointers); }

private:
    static std::vector<Descriptor> configurations_in(const Descriptor& heuristics) {
        const int64_t most = heuristics.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, nullptr, 0);
        std::vector<Descriptor> all;
        std::vector<cudnnBackendDescriptor_t> raw(most);
        for (cudnnBackendDescriptor_t& one : raw) one = all.emplace_back(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).get();
        if (most == 0) return all;
        const int64_t count = heuristics.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                              static_cast<void*>(raw.data()), most);
        all.erase(all.begin() + std::min(count, most), all.end());
        return all;
    }

    static uint32_t notes_of(const Descriptor& configuration) {
        const Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
        cudnnBackendDescriptor_t raw = engine.get();
        configuration.read(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_TYPE_BACKEND_DESCRIPTOR, static_cast<void*>(&raw), 1);
        constexpr int64_t most = CUDNN_NUMERICAL_NOTE_TYPE_COUNT;
        cudnnBackendNumericalNote_t notes[most];
        const int64_t count = engine.read(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, notes, most);
        uint32_t bits = 0;
        for (int64_t i = 0; i < std::min(count, most); ++i) bits |= 1U << notes[i];
        return bits;
    }

    /// Only the first run can give false. A later one throws.
    bool try_to_run(Device device, Pointers& pointers) const {
        const Scratch workspace(device, workspace_bytes_);
        return one_for<Context>(device).call(routine_, {pointers[0], pointers[1], pointers[2], workspace.data()});
    }

    /// It keeps the plan, which owns its kernels, and what the plan came from. The workspace follows the tensors.
    static std::shared_ptr<Routine> routine_for(Device device, const Descriptor& origin, const Descriptor& plan) {
        auto routine = std::make_shared<Routine>();
        routine->enqueue = [device, kept = std::array{origin, plan}, &use = routine->use](CUstream stream,
                                                                                          void* const* pointers) {
            Descriptor pack(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
            pack.set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, static_cast<const void*>(pointers), 3);
            pack.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {1, 2, 3});
            pack.set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, static_cast<const void*>(pointers + 3));
            const cudnnStatus_t status = REEL_FUNCTION_OF(cudnn, cudnnBackendExecute)(
                CudnnHandle(device, stream), kept[1].get(), pack.finalized().get());
            if (use != Routine::Use::untried) check(status, "cudnnBackendExecute");
            return Descriptor::supported(status, "cudnnBackendExecute");
        };
        return routine;
    }

    std::shared_ptr<Routine> routine_;
    int64_t workspace_bytes_ = 0;
};

} // namespace reel::cuda

#endif
