// Stream capture and graphs, by the rules of cuda.h: captured work does not run, arguments are copied when a node is
// made or updated, and an executable is a copy of its graph.
#include "streams.hpp"

#include <algorithm>
#include <atomic>
#include <set>
#include <utility>

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter, misc-use-internal-linkage)
struct CUgraphExec_st {
    CUgraph source;
    CUcontext context;
    std::vector<CUgraphNode> originals = {};
    std::vector<CUgraphNode_st> nodes = {};
};

using namespace emulator;

namespace {

/// The stream that this thread is capturing.
thread_local CUstream capturing = nullptr;
std::atomic<Trouble> trouble = Trouble::none;
std::atomic<int64_t> executables = 0;

std::mutex mutex;
std::set<CUgraph>& living_graphs() {
    static auto* const all = new std::set<CUgraph>;
    return *all;
}

CUgraph born(CUgraph graph) {
    const std::lock_guard lock(mutex);
    living_graphs().insert(graph);
    return graph;
}

CUgraph_st& living(CUgraph graph) {
    const std::lock_guard lock(mutex);
    if (!living_graphs().contains(graph)) violation("a graph is used after it was destroyed");
    return *graph;
}

CUgraphNode_st clone_of(CUgraph child) {
    CUgraphNode_st node{CU_GRAPH_NODE_TYPE_GRAPH, {}};
    std::vector<Work> all;
    for (const auto& inner : living(child).nodes) {
        node.inner_types.push_back(inner->type);
        node.clusters.insert(node.clusters.end(), inner->clusters.begin(), inner->clusters.end());
        all.push_back(inner->work);
    }
    node.work = [all] {
        for (const Work& work : all) work();
    };
    return node;
}

CUresult append(CUgraphNode* made, CUgraph graph, const CUgraphNode* earlier, size_t count, CUgraphNode_st node) {
    auto& nodes = living(graph).nodes;
    if (count != !nodes.empty() || (count == 1 && *earlier != nodes.back().get()))
        violation("a node does not wait for the one before it");
    *made = nodes.emplace_back(std::make_unique<CUgraphNode_st>(std::move(node))).get();
    return CUDA_SUCCESS;
}

CUresult replace(CUgraphExec executable, CUgraphNode original, CUgraphNode_st node) {
    living(executable->source);
    const size_t place = std::ranges::find(executable->originals, original) - executable->originals.begin();
    if (place == executable->nodes.size() || executable->context != current_context() || trouble == Trouble::updates)
        return CUDA_ERROR_INVALID_VALUE;
    CUgraphNode_st& own = executable->nodes[place];
    if (own.type != node.type || own.inner_types != node.inner_types) return CUDA_ERROR_INVALID_VALUE;
    if (own.clusters != node.clusters) violation("an update changed a kernel's clusters, which drivers get wrong");
    own = std::move(node);
    return CUDA_SUCCESS;
}

} // namespace

bool emulator::spoils_capture() {
    if (capturing) capturing->invalidated = true;
    return capturing != nullptr;
}

CUresult emulator::submit(CUstream stream, CUgraphNode_st node) {
    require_stream(stream);
    if (!stream->graph) {
        const OnDevice device;
        node.work();
        return CUDA_SUCCESS;
    }
    if (stream != capturing) violation("another thread's work went into a capture");
    if (stream->invalidated) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    stream->graph->nodes.push_back(std::make_unique<CUgraphNode_st>(std::move(node)));
    return CUDA_SUCCESS;
}

bool emulator::submit_for_library(void* stream, Work work) {
    auto* const own = static_cast<CUstream>(stream);
    if (trouble == Trouble::library_allocates) spoils_capture();
    if (trouble == Trouble::library_uploads && own->graph)
        submit(own, {CU_GRAPH_NODE_TYPE_MEMCPY, [] { violation("a graph read stale memory of the host"); }, {}, true});
    static std::atomic<unsigned> calls = 0;
    const unsigned cluster = trouble == Trouble::library_reclusters ? ++calls : 1;
    return submit(own, {CU_GRAPH_NODE_TYPE_KERNEL, std::move(work), {}, false, {cluster}}) == CUDA_SUCCESS;
}

extern "C" {

/// For tests.
void emulate_trouble(Trouble kind) { trouble = kind; }
int64_t emulated_executables() { return executables; }

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    require_stream(stream);
    if (mode != CU_STREAM_CAPTURE_MODE_THREAD_LOCAL || capturing)
        violation("only one thread-local capture is emulated");
    if (stream->graph) return CUDA_ERROR_ILLEGAL_STATE;
    stream->graph = std::make_unique<CUgraph_st>(CUgraph_st{stream->context});
    capturing = stream;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
    if (stream != capturing) return CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    capturing = nullptr;
    std::unique_ptr<CUgraph_st> made = std::move(stream->graph);
    *graph = std::exchange(stream->invalidated, false) ? nullptr : born(made.release());
    return *graph ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuGraphCreate(CUgraph* graph, unsigned) {
    *graph = born(new CUgraph_st{current_context()});
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
    const std::unique_ptr<CUgraph_st> owned(&living(graph));
    const std::lock_guard lock(mutex);
    living_graphs().erase(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
    const auto& all = living(graph).nodes;
    *count = nodes ? std::min(*count, all.size()) : all.size();
    for (size_t i = 0; nodes && i < *count; ++i) nodes[i] = all[i].get();
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) { return *type = node->type, CUDA_SUCCESS; }

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID which, CUkernelNodeAttrValue* value) {
    if (node->type != CU_GRAPH_NODE_TYPE_KERNEL || which != CU_KERNEL_NODE_ATTRIBUTE_CLUSTER_DIMENSION)
        return CUDA_ERROR_INVALID_VALUE;
    value->clusterDim = {node->clusters.empty() ? 1 : node->clusters[0], 1, 1};
    return CUDA_SUCCESS;
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* copy) {
    copy->srcMemoryType = node->reads_host ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    copy->dstMemoryType = node->reads_host ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    return node->type == CU_GRAPH_NODE_TYPE_MEMCPY ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphAddKernelNode(CUgraphNode* made, CUgraph graph, const CUgraphNode* earlier, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* launch) {
    const std::optional<Work> work = kernel_work(*launch);
    return work ? append(made, graph, earlier, count, {CU_GRAPH_NODE_TYPE_KERNEL, *work}) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* made, CUgraph graph, const CUgraphNode* earlier, size_t count,
                                  CUgraph child) {
    return append(made, graph, earlier, count, clone_of(child));
}

CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
    if (flags != 0 || spoils_capture()) return CUDA_ERROR_INVALID_VALUE;
    if (trouble == Trouble::instantiation) return CUDA_ERROR_OUT_OF_MEMORY;
    *executable = new CUgraphExec_st{graph, living(graph).context};
    for (const auto& node : graph->nodes) {
        (*executable)->originals.push_back(node.get());
        (*executable)->nodes.push_back(*node);
    }
    ++executables;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    delete executable;
    --executables;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* launch) {
    const std::optional<Work> work = kernel_work(*launch);
    return work ? replace(executable, node, {CU_GRAPH_NODE_TYPE_KERNEL, *work}) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode node, CUgraph child) {
    return replace(executable, node, clone_of(child));
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    if (executable->context != stream->context) return CUDA_ERROR_INVALID_VALUE;
    if (trouble == Trouble::launches) return CUDA_ERROR_OUT_OF_MEMORY;
    if (stream->graph) return spoils_capture(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    return submit(stream, {CU_GRAPH_NODE_TYPE_GRAPH, [executable] {
                               for (const CUgraphNode_st& node : executable->nodes) node.work();
                           }});
}

} // extern "C"
// NOLINTEND(readability-identifier-naming, readability-named-parameter, misc-use-internal-linkage)
