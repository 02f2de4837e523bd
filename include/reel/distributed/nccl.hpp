// Collectives on a GPU's memory. They run on a stream of their own, so that kernels go on meanwhile.
#pragma once
#if defined(REEL_CUDA) && __has_include(<nccl.h>)
#define REEL_WITH_NCCL 1

#include <reel/base/view.hpp>
#include <reel/cuda/context.hpp>
#include <reel/distributed/job.hpp>

#include <nccl.h>

namespace reel::detail::ranks {

inline const cuda::Library& nccl_library() {
    static const auto* const library = new cuda::Library(joined("libnccl.so.", NCCL_MAJOR), "NCCL");
    return *library;
}

inline void check_nccl(ncclResult_t status, const char* function) {
    if (status == ncclSuccess) return;
    fail(who, function, " failed on rank ", Job::instance().rank, ": ",
         REEL_FUNCTION_OF(nccl_library, ncclGetErrorString)(status), "; ",
         REEL_FUNCTION_OF(nccl_library, ncclGetLastError)(nullptr));
}

#define REEL_NCCL(name, ...) check_nccl(REEL_FUNCTION_OF(nccl_library, name)(__VA_ARGS__), #name)

/// Each collective starts after the GPU's work so far. Its memory must live until `rejoin`.
class Nccl {
public:
    /// All ranks call it, in a turn that they have agreed on.
    REEL_EXPORT static const Nccl& of(Device device, const Turn& turn) {
        static const auto* const only = new Nccl(device, turn);
        if (device != only->device_)
            end_job(joined("rank ", Job::instance().rank, " has communicated from ", only->device_, " and now from ",
                           device, ", but a rank has one GPU"));
        return *only;
    }

    /// f32, f64, i32 or i64.
    void sum(const View& from, const View& to) const {
        const DType dtype = from.dtype;
        const ncclDataType_t type = dtype == f32   ? ncclFloat32
                                    : dtype == f64 ? ncclFloat64
                                    : dtype == i32 ? ncclInt32
                                                   : ncclInt64;
        REEL_NCCL(ncclAllReduce, from.data, to.data, from.numel, type, ncclSum, communicator_, branch());
    }
    void broadcast(const std::byte* from, std::byte* to, int64_t bytes, int root) const {
        REEL_NCCL(ncclBroadcast, from, to, bytes, ncclUint8, root, communicator_, branch());
    }
    /// The GPU's later work waits for the collectives so far. The host does not.
    void rejoin() const { order(stream_, cuda::context(device_).stream()); }

private:
    Nccl(Device device, const Turn& turn) : device_(device) {
        const Job& job = Job::instance();
        try {
            ncclUniqueId id{};
            if (job.rank == 0) REEL_NCCL(ncclGetUniqueId, &id);
            MPI_Request request = MPI_REQUEST_NULL;
            REEL_MPI(MPI_Ibcast, &id, sizeof id, MPI_BYTE, 0, job.control, &request);
            turn.wait_for(request);
            cuda::context(device);
            REEL_DRIVER(cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
            REEL_DRIVER(cuEventCreate, &event_, CU_EVENT_DISABLE_TIMING);
            REEL_NCCL(ncclCommInitRank, &communicator_, job.size, id, job.rank);
        } catch (const Error& error) {
            // The others would wait inside NCCL, which has no time limit.
            end_job(joined("rank ", job.rank, " cannot start NCCL on ", device, ": ", error.what()));
        }
    }

    void order(CUstream earlier, CUstream later) const {
        REEL_DRIVER(cuEventRecord, event_, earlier);
        REEL_DRIVER(cuStreamWaitEvent, later, event_, 0);
    }
    CUstream branch() const {
        order(cuda::context(device_).stream(), stream_);
        return stream_;
    }

    Device device_;
    ncclComm_t communicator_ = nullptr;
    CUstream stream_ = nullptr;
    CUevent event_ = nullptr;
};

} // namespace reel::detail::ranks

#else

#include <reel/base/view.hpp>
#include <reel/distributed/job.hpp>

namespace reel::detail::ranks {

struct Nccl {
    static const Nccl& of(Device device, const Turn&) {
        fail(who, "tensors on ", device, " need NCCL, but the program was built without nccl.h");
    }
    void sum(const View&, const View&) const {}
    void broadcast(const std::byte*, std::byte*, int64_t, int) const {}
    void rejoin() const {}
};

} // namespace reel::detail::ranks

#endif
