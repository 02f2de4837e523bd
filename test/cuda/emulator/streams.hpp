// What the driver's stand-in knows of streams, kernels and graphs.
#pragma once

#include "emulator.hpp"

#include <memory>
#include <optional>
#include <vector>

#include <cuda.h>

// NOLINTBEGIN(readability-identifier-naming): cuda.h leaves these types open
struct CUctx_st {};

struct CUfunc_st {
    void (*entry)(const void*);
    size_t argument_bytes;
    CUcontext context;
    size_t shared_bytes = size_t{48} << 10;
};

struct CUgraphNode_st {
    CUgraphNodeType type;
    emulator::Work work;
    /// Of the nodes of a child graph.
    std::vector<CUgraphNodeType> inner_types = {};
    bool reads_host = false;
    /// The blocks in a cluster, of a kernel or of each node of a child graph.
    std::vector<unsigned> clusters = {};
};

/// Only chains.
struct CUgraph_st {
    CUcontext context;
    std::vector<std::unique_ptr<CUgraphNode_st>> nodes = {};
};

struct CUstream_st {
    CUcontext context;
    /// Set during a capture.
    std::unique_ptr<CUgraph_st> graph = {};
    bool invalidated = false;
};
// NOLINTEND(readability-identifier-naming)

namespace emulator {

CUcontext current_context();

/// It has a copy of the arguments. Empty if the launch is invalid.
std::optional<Work> kernel_work(const CUDA_KERNEL_NODE_PARAMS& launch);

/// Runs the node now, or adds it to the stream's capture.
CUresult submit(CUstream stream, CUgraphNode_st node);

/// For a call that a graph could not repeat: if this thread is capturing, spoils the capture and gives true.
bool spoils_capture();

} // namespace emulator
