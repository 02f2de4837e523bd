// Commands as one CUDA graph: a chain with a node for each kernel, and a captured child graph for each routine.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/context.hpp>

namespace reel::cuda {

/// The calling thread's GPU must be the graph's. After an error it can only be destroyed.
class Graph {
public:
    Graph(const Context& gpu, const Commands& commands)
        : gpu_(gpu), nodes_(commands.size()), clusters_(commands.size()) {
        CUgraph chain = nullptr;
        REEL_DRIVER(cuGraphCreate, &chain, 0);
        chain_.reset(chain);
        for (size_t i = 0; i < commands.size(); ++i) {
            const CUgraphNode* const earlier = i > 0 ? &nodes_[i - 1] : nullptr;
            if (commands[i].kernel) {
                REEL_DRIVER(cuGraphAddKernelNode, &nodes_[i], chain, earlier, i > 0, KernelNode(commands, i).get());
            } else {
                const Owned<CUgraph> child = captured(commands, i);
                clusters_[i] = clusters_of(child.get());
                REEL_DRIVER(cuGraphAddChildGraphNode, &nodes_[i], chain, earlier, i > 0, child.get());
            }
        }
        CUgraphExec executable = nullptr;
        REEL_DRIVER(cuGraphInstantiate, &executable, chain, 0);
        executable_.reset(executable);
    }

    /// Makes node `i` do that command from the next launch on. Launches that are queued already stay as they were.
    void update(const Commands& commands, size_t i) const {
        if (commands[i].kernel) {
            REEL_DRIVER(cuGraphExecKernelNodeSetParams, executable_.get(), nodes_[i], KernelNode(commands, i).get());
            return;
        }
        const Owned<CUgraph> child = captured(commands, i);
        // A library may choose other kernels for other pointers. Drivers take new cluster sizes and get them wrong.
        if (clusters_of(child.get()) != clusters_[i]) fail("cuda", "a library's call has changed its clusters");
        REEL_DRIVER(cuGraphExecChildGraphNodeSetParams, executable_.get(), nodes_[i], child.get());
    }

    void launch() const { REEL_DRIVER(cuGraphLaunch, executable_.get(), gpu_.bare_stream()); }

private:
    /// The driver lets launches that are under way finish. It may have shut down, so errors mean nothing.
    struct Destroy {
        void operator()(CUgraph graph) const { REEL_FUNCTION_OF(driver, cuGraphDestroy)(graph); }
        void operator()(CUgraphExec graph) const { REEL_FUNCTION_OF(driver, cuGraphExecDestroy)(graph); }
    };
    template <class Handle>
    using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>;

    class KernelNode {
    public:
        KernelNode(const Commands& commands, size_t i) : arguments_(const_cast<void*>(commands.arguments(i))) {
            const Dimensions sizes = commands.dimensions(i);
            node_.func = commands[i].kernel;
            node_.gridDimX = sizes.blocks[0];
            node_.gridDimY = sizes.blocks[1];
            node_.gridDimZ = sizes.blocks[2];
            node_.blockDimX = sizes.threads[0];
            node_.blockDimY = sizes.threads[1];
            node_.blockDimZ = 1;
            node_.sharedMemBytes = sizes.shared_bytes;
            node_.kernelParams = &arguments_;
        }
        KernelNode(const KernelNode&) = delete;
        KernelNode& operator=(const KernelNode&) = delete;
        const CUDA_KERNEL_NODE_PARAMS* get() const { return &node_; }

    private:
        void* arguments_;
        CUDA_KERNEL_NODE_PARAMS node_{};
    };

    /// Nothing but the library's call happens during the capture, on a stream that nothing else uses.
    Owned<CUgraph> captured(const Commands& commands, size_t i) const {
        // Until the capture ends, a library's own streams may be a part of it, and would take in other threads' work.
        const std::lock_guard lock(gpu_.libraries);
        // This mode fails a call that a graph could not repeat, and leaves other threads alone.
        REEL_DRIVER(cuStreamBeginCapture, gpu_.capture_stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
        std::exception_ptr failure;
        try {
            commands.enqueue(i, gpu_.capture_stream);
        } catch (...) {
            failure = std::current_exception();
        }
        CUgraph graph = nullptr;
        const CUresult status = REEL_FUNCTION_OF(driver, cuStreamEndCapture)(gpu_.capture_stream, &graph);
        Owned<CUgraph> owned(status == CUDA_SUCCESS ? graph : nullptr);
        if (!failure && owned && stays_on_device(graph)) return owned;
        commands[i].routine->use = Routine::Use::alone;
        fail("cuda", "a library's call cannot be a part of a graph");
    }

    /// A graph must not read the host's memory, which the library may have reused by the time that it runs.
    static bool stays_on_device(CUgraph graph) {
        const std::vector<CUgraphNode> nodes = nodes_of(graph);
        return !nodes.empty() && std::all_of(nodes.begin(), nodes.end(), [](CUgraphNode node) {
            const CUgraphNodeType type = type_of(node);
            if (type != CU_GRAPH_NODE_TYPE_MEMCPY)
                return type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMSET ||
                       type == CU_GRAPH_NODE_TYPE_EMPTY;
            CUDA_MEMCPY3D copy;
            REEL_DRIVER(cuGraphMemcpyNodeGetParams, node, &copy);
            return copy.srcMemoryType == CU_MEMORYTYPE_DEVICE && copy.dstMemoryType == CU_MEMORYTYPE_DEVICE;
        });
    }

    /// The sizes of its kernels' clusters of blocks.
    static std::vector<unsigned> clusters_of(CUgraph graph) {
        std::vector<unsigned> sizes;
        for (CUgraphNode node : nodes_of(graph)) {
            if (type_of(node) != CU_GRAPH_NODE_TYPE_KERNEL) continue;
            CUkernelNodeAttrValue value{};
            REEL_DRIVER(cuGraphKernelNodeGetAttribute, node, CU_KERNEL_NODE_ATTRIBUTE_CLUSTER_DIMENSION, &value);
            for (const unsigned size : {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z})
                sizes.push_back(size);
        }
        return sizes;
    }

    static std::vector<CUgraphNode> nodes_of(CUgraph graph) {
        size_t count = 0;
        REEL_DRIVER(cuGraphGetNodes, graph, nullptr, &count);
        std::vector<CUgraphNode> nodes(count);
        if (count > 0) REEL_DRIVER(cuGraphGetNodes, graph, nodes.data(), &count);
        return nodes;
    }

    static CUgraphNodeType type_of(CUgraphNode node) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        REEL_DRIVER(cuGraphNodeGetType, node, &type);
        return type;
    }

    const Context& gpu_;
    /// Updates name its nodes, so it lives as long as the executable.
    Owned<CUgraph> chain_;
    std::vector<CUgraphNode> nodes_;
    std::vector<std::vector<unsigned>> clusters_;
    Owned<CUgraphExec> executable_;
};

} // namespace reel::cuda

#endif
