// Elementwise ops that feed each other become one node, which takes all of them over one cache-sized block at a time.
// On a GPU it is one kernel.
#pragma once

#include <reel/core/elementwise.hpp>
#include <reel/cpu/chain.hpp>
#include <reel/graph/fusion/gpu_chain.hpp>
#include <reel/graph/uses.hpp>

namespace reel::detail::ir {

/// How an input is walked, in the memory order of a result: as rows of `cols`, or with 0 as one row.
struct Walked {
    int64_t cols = 0, row_step = 0, col_step = 0;
    bool possible = true;

    Walked(const View& input, const View& result) {
        int64_t covered = 1;
        for (const int64_t axis : result.memory_order()) {
            const int64_t step = input.broadcast_stride(static_cast<int>(axis), result.rank());
            if (covered == 1) {
                col_step = step;
            } else if (cols == 0 && step != col_step * covered) {
                cols = covered;
                row_step = step;
            } else if (cols != 0) {
                possible &= step == row_step * (covered / cols);
            }
            covered *= result.shape[axis];
        }
        // The op's own kernel joins short rows.
        possible &= col_step <= 1 && (cols == 0 || cols >= 16 || result.numel < 256);
    }
};

inline bool is_number(const Value& value) { return value.constant && value.layout.numel == 1; }

/// What a node needs to be a link of a chain.
struct Linkable {
    DType dtype = boolean;
    int64_t cols = 0;
    bool possible = false;

    Linkable() = default;
    Linkable(const Graph& graph, const Node& node) {
        if (node.kind != Kind::op || !is_elementwise(*node.op)) return;
        const View& result = graph.layout(node.outputs[0]);
        const Typing typing = node.op->loops->typing;
        const bool compares = typing == Typing::comparison || typing == Typing::classification;
        const View* views[cpu::max_operands];
        for (size_t i = 0; i < node.inputs.size(); ++i) views[i] = &graph.layout(node.inputs[i]);
        dtype = compares ? promoted_dtype({views, node.inputs.size()}) : result.dtype;
        possible = dtype >= i32 && result.numel > 0;
        if (result.device.is_cuda()) {
            // Its kernel takes any strides, and converts as the op's own does.
            for (size_t i = 0; i < node.inputs.size() && compares && !is_floating(dtype); ++i)
                possible &=
                    views[i]->dtype == dtype || (is_number(graph.values[node.inputs[i]]) && holds(dtype, *views[i]));
            return;
        }
        for (size_t i = 0; i < node.inputs.size() && possible; ++i) {
            const Walked walked(*views[i], result);
            // An integer that is compared may be too large for the others' dtype.
            const bool converts =
                is_number(graph.values[node.inputs[i]]) && (!compares || is_floating(dtype) || holds(dtype, *views[i]));
            possible = (converts || views[i]->dtype == dtype_of_input(node, i)) && walked.possible && fits(walked.cols);
            cols = std::max(cols, walked.cols);
        }
    }

    DType dtype_of_input(const Node& node, size_t i) const {
        return i == 0 && node.op->loops->typing == Typing::selection ? boolean : dtype;
    }
    bool fits(int64_t other_cols) const { return cols == 0 || other_cols == 0 || cols == other_cols; }
};

REEL_ON_DEMAND struct FusedChain final : Fused {
    cpu::Chain chain;

    FusedChain() : Fused("elementwise chain", Effect::Variables::untouched) {}
    void run(LeanSpan<const View* const> operands) const override { cpu::run_chain(chain, operands); }
};

REEL_ON_DEMAND class Chains {
public:
    explicit Chains(Graph& graph)
        : graph_(graph), uses_(graph), links_(graph.nodes.size()), group_of_(graph.nodes.size()),
          slots_(graph.values.size()) {
        for (uint32_t i = 0; i < graph.nodes.size(); ++i) place(i);
    }

    /// A chain takes the place of its last link. Nothing before that reads its results.
    void fuse() {
        const LeanVector<bool> gone(graph_.nodes.size());
        for (const Group& group : groups_) {
            if (group.members.empty()) continue;
            // A lone op gains only the time that the CPU's kernel takes to choose a loop.
            const bool on_gpu = group.like->device.is_cuda();
            if (group.members.size() == 1 && (on_gpu || group.like->numel > cpu::Chain::block_elements)) continue;
            Node node = fused(group);
            for (const uint32_t member : group.members) gone[member] = member != group.members.back();
            graph_.nodes[group.members.back()] = std::move(node);
        }
        remove_nodes(graph_, gone);
    }

private:
    struct Group {
        /// In order.
        LeanVector<uint32_t> members;
        const View* like;
        int64_t cols;
        /// It takes no more once another node has read a result, or anything has had consequences.
        bool is_open;
        uint32_t era;
        /// How many other kernels came before its first member.
        uint32_t start;
        /// At least as many as the fused node will have.
        size_t operands;
    };

    using Argument = cpu::Chain::Argument;

    Group* open_group_of(Id value) const {
        const uint32_t producer = uses_.producer(value);
        if (producer == no_id || !links_[producer].possible) return nullptr;
        Group& group = groups_[group_of_[producer]];
        // A chain keeps all its inputs alive until it runs, so a large one must not reach far.
        const bool is_near = kernels_ - group.start <= 2 || group.like->numel <= cpu::Chain::block_elements;
        return group.is_open && group.era == era_ && is_near ? &group : nullptr;
    }

    void place(uint32_t position) {
        const Node& node = graph_.nodes[position];
        const Linkable& link = links_[position] = Linkable(graph_, node);
        era_ += consequences_of(node).any;
        kernels_ += !link.possible && !node.is_view() && !node.variable;
        if (link.possible)
            groups_.push_back(
                {{}, &graph_.layout(node.outputs[0]), link.cols, true, era_, kernels_, node.inputs.size() + 1});
        for (const Id input : node.inputs) {
            Group* const other = open_group_of(input);
            if (other && !(link.possible && absorb(*other))) other->is_open = false;
        }
        if (!link.possible) return;
        for (const Id input : node.inputs) groups_.back().operands -= is_made_in(groups_.back(), uses_.producer(input));
        groups_.back().members.push_back(position);
        group_of_[position] = static_cast<uint32_t>(groups_.size() - 1);
    }

    /// Into the newest group.
    bool absorb(Group& other) {
        Group& own = groups_.back();
        if (&other == &own) return true;
        const View &a = *own.like, &b = *other.like;
        if (a.device != b.device || a.shape != b.shape || (a.contiguous ? !b.contiguous : a.strides != b.strides) ||
            (own.cols != other.cols && own.cols != 0 && other.cols != 0) ||
            own.members.size() + other.members.size() >= cpu::Chain::most_links)
            return false;
#ifdef REEL_CUDA
        if (a.device.is_cuda() && own.operands + other.operands > cuda::Chain::most_operands) return false;
#endif
        own.operands += other.operands;
        own.cols = std::max(own.cols, other.cols);
        own.start = std::min(own.start, other.start);
        for (const uint32_t member : std::exchange(other.members, {})) {
            group_of_[member] = static_cast<uint32_t>(groups_.size() - 1);
            own.members.push_back(member);
            for (uint32_t* at = &own.members.back(); at > own.members.begin() && at[-1] > *at; --at)
                std::swap(at[-1], *at);
        }
        return true;
    }

    bool is_made_in(const Group& group, uint32_t position) const {
        return position != no_id && links_[position].possible && &groups_[group_of_[position]] == &group;
    }

    bool leaves(const Group& group, Id value) const {
        const auto readers = uses_.readers(value);
        return uses_.is_output(value) ||
               !std::all_of(readers.begin(), readers.end(), [&](uint32_t reader) { return is_made_in(group, reader); });
    }

    Node fused(const Group& group) {
        REEL_ON_GPU(group.like->device,
                    gpu_chain(
                        graph_, group.members, [&](uint32_t member) { return links_[member].dtype; },
                        [&](Id value) { return leaves(group, value); }));
        auto* const work = new FusedChain;
        Node node{.kind = Kind::fused, .scope = graph_.nodes[group.members.back()].scope, .fused = Ref<Fused>(work)};
        cpu::Chain& chain = work->chain;
        chain.cols = group.cols ? group.cols : group.like->numel;
        chain.rows = group.like->numel / chain.cols;
        for (const uint32_t member : group.members)
            for (const Id input : graph_.nodes[member].inputs)
                if (!is_number(graph_.values[input]) && !is_made_in(group, uses_.producer(input)))
                    node.inputs.push_back(input);

        uint32_t next_input = 0, buffer_count = 0;
        LeanVector<uint32_t> free_buffers;
        for (const uint32_t member : group.members) {
            const Node& op = graph_.nodes[member];
            const Id result = op.outputs[0];
            const auto readers = uses_.readers(result);
            cpu::Chain::Link link{op.op->loops->in(links_[member].dtype)};
            Argument& own = slots_[result] = {Argument::Source::array, graph_.layout(result).dtype, 0, chain.cols, 1};
            if (leaves(group, result)) {
                own.index = static_cast<uint32_t>(node.inputs.size() + node.outputs.size());
                node.outputs.push_back(result);
                link.streams = cpu::can_stream && graph_.layout(result).bytes() >= cpu::streamed_bytes &&
                               (readers.empty() || readers[0] > group.members.back());
            } else {
                own.source = Argument::Source::buffer;
                own.index = free_buffers.empty() ? buffer_count++ : free_buffers.back();
                if (!free_buffers.empty()) free_buffers.pop_back();
            }
            link.arguments.push_back(own);
            for (size_t i = 0; i < op.inputs.size(); ++i) {
                const Id input = op.inputs[i];
                const bool inside = is_made_in(group, uses_.producer(input));
                link.arguments.push_back(inside ? slots_[input] : outer_argument(group, member, i, next_input));
                const Argument& given = link.arguments.back();
                link.flat &= given.row_step == given.col_step * chain.cols;
                const bool is_last = uses_.readers(input).back() == member &&
                                     std::find(&op.inputs[i] + 1, op.inputs.end(), input) == op.inputs.end();
                if (given.source == Argument::Source::buffer && is_last) free_buffers.push_back(given.index);
            }
            chain.cost += op.op->loops->cost;
            chain.links.push_back(std::move(link));
        }
        chain.has_buffers = buffer_count > 0;
        return node;
    }

    Argument outer_argument(const Group& group, uint32_t member, size_t i, uint32_t& next_input) const {
        const Node& op = graph_.nodes[member];
        const Value& value = graph_.values[op.inputs[i]];
        Argument argument{Argument::Source::number, links_[member].dtype_of_input(op, i)};
        if (is_number(value)) {
            cpu::copy(View(value.layout.shape, argument.dtype, argument.number), value.layout);
            return argument;
        }
        const Walked walked(value.layout, *group.like);
        const int64_t cols = group.cols ? group.cols : group.like->numel;
        return {Argument::Source::array, argument.dtype, next_input++,
                walked.cols ? walked.row_step : walked.col_step * cols, walked.col_step};
    }

    Graph& graph_;
    const Uses uses_;
    LeanVector<Linkable> links_;
    LeanVector<uint32_t> group_of_;
    LeanVector<Group> groups_;
    /// For each result of a link, where later links find it.
    LeanVector<Argument> slots_;
    uint32_t era_ = 0, kernels_ = 0;
};

REEL_ON_DEMAND void fuse_chains(Graph& graph) { Chains<>(graph).fuse(); }

} // namespace reel::detail::ir
