// Stands in for NCCL beside the emulator of ../cuda. It copies to the host and asks MPI.
#define OMPI_SKIP_MPICXX 1
#include <cuda.h>
#include <dlfcn.h>
#include <mpi.h>
#include <nccl.h>

#include <vector>

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter, misc-use-internal-linkage)
struct ncclComm {
    MPI_Comm ranks;
    int rank;
};

namespace {

constexpr char token = 42;

/// The emulator checks that the memory is the device's, and the stream that of the current context.
template <class Function>
Function* driver(const char* name) {
    return reinterpret_cast<Function*>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
}

std::vector<char> download(const void* from, size_t bytes, cudaStream_t stream) {
    std::vector<char> host(bytes);
    driver<decltype(cuMemcpyDtoHAsync)>("cuMemcpyDtoHAsync_v2")(host.data(), reinterpret_cast<CUdeviceptr>(from), bytes,
                                                                stream);
    return host;
}

ncclResult_t upload(void* to, const std::vector<char>& host, cudaStream_t stream) {
    driver<decltype(cuMemcpyHtoDAsync)>("cuMemcpyHtoDAsync_v2")(reinterpret_cast<CUdeviceptr>(to), host.data(),
                                                                host.size(), stream);
    return ncclSuccess;
}

} // namespace

const char* ncclGetErrorString(ncclResult_t) { return "the stand-in refused"; }
const char* ncclGetLastError(ncclComm_t) { return ""; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* id) {
    id->internal[NCCL_UNIQUE_ID_BYTES - 1] = token;
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int size, ncclUniqueId id, int rank) {
    *comm = new ncclComm{MPI_COMM_NULL, rank};
    MPI_Comm_split(MPI_COMM_WORLD, 0, rank, &(*comm)->ranks);
    int real_size = 0;
    MPI_Comm_size((*comm)->ranks, &real_size);
    return size == real_size && id.internal[NCCL_UNIQUE_ID_BYTES - 1] == token ? ncclSuccess : ncclInvalidArgument;
}

ncclResult_t ncclAllReduce(const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t op,
                           ncclComm_t comm, cudaStream_t stream) {
    if (op != ncclSum || (type != ncclFloat32 && type != ncclFloat64)) return ncclInvalidArgument;
    std::vector<char> host = download(from, count * (type == ncclFloat32 ? 4 : 8), stream);
    MPI_Allreduce(MPI_IN_PLACE, host.data(), static_cast<int>(count), type == ncclFloat32 ? MPI_FLOAT : MPI_DOUBLE,
                  MPI_SUM, comm->ranks);
    return upload(to, host, stream);
}

ncclResult_t ncclBroadcast(const void* from, void* to, size_t count, ncclDataType_t type, int root, ncclComm_t comm,
                           cudaStream_t stream) {
    if (type != ncclUint8) return ncclInvalidArgument;
    std::vector<char> host = comm->rank == root ? download(from, count, stream) : std::vector<char>(count);
    MPI_Bcast(host.data(), static_cast<int>(count), MPI_BYTE, root, comm->ranks);
    return upload(to, host, stream);
}
// NOLINTEND(readability-identifier-naming, readability-named-parameter, misc-use-internal-linkage)
