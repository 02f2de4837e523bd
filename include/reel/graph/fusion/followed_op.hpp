// An op and the elementwise ops after it, which run on each block of its result while that is in cache.
#pragma once

#include <reel/core/elementwise.hpp>
#include <reel/graph/function.hpp>

namespace reel::detail::ir {

/// Whether it is an op whose kernel would run an epilogue on its floating-point result.
inline bool runs_epilogue(const Graph& graph, const Node& node) {
    if (node.kind != Kind::op || !node.op->takes_epilogue) return false;
    const View &first = graph.layout(node.inputs[0]), &result = graph.layout(node.outputs[0]);
    return is_floating(result.dtype) && !result.device.is_cuda() && result.dense() && result.numel > 0 &&
           first.numel > 0;
}

/// One elementwise op. Its output and then its inputs are positions among the operands of the fused node.
struct Follower {
    /// How an operand lies: as the result does, as one of its rows, or as one number.
    enum class Extent : std::uint8_t { whole, row, number };

    cpu::ElementwiseLoop loop;
    size_t count = 0;
    uint32_t operands[cpu::max_operands] = {};
    Extent extents[cpu::max_operands] = {};
};

inline constexpr size_t most_followers = 8;

REEL_ON_DEMAND class FollowedOp final : public Fused {
public:
    /// The op's inputs are the first operands, and its by-products the last. Its result has that layout, in the memory
    /// of operand `target`.
    FollowedOp(const Node& node, const View& result, uint32_t target, LeanVector<Follower> followers, Epilogue costs)
        : Fused(node.op->name, Effect::Variables::untouched), op_(*node.op), attributes_(node.attributes),
          input_count_(node.inputs.size()), byproduct_count_(node.outputs.size() - 1), result_(result), target_(target),
          followers_(std::move(followers)), costs_(costs) {
        for (const Follower& follower : followers_)
            for (const Follower::Extent extent : follower.extents) repeats_rows_ |= extent == Follower::Extent::row;
        for (const Follower& follower : followers_)
            for (size_t i = 0; i < follower.count; ++i)
                if (const uint32_t operand = follower.operands[i];
                    follower.extents[i] == Follower::Extent::whole && operand != target &&
                    std::find(companions_.begin(), companions_.end(), operand) == companions_.end())
                    companions_.push_back(operand);
    }

    void run(LeanSpan<const View* const> operands) const override {
        View result = result_;
        result.data = operands[target_]->data;
        Starts starts[most_followers];
        for (size_t i = 0; i < followers_.size(); ++i) find_starts(starts[i], followers_[i], operands);
        const auto follow = [this, &starts, origin = result.data](const Finished& block) {
            if (block.length == 0) return;
            const Runs runs{(block.data - origin) / size_of(result_.dtype), block.runs, block.length, block.step};
            repeats_rows_ ? follow_within_rows(starts, runs) : follow_in_pieces(starts, runs.joined());
        };
        Epilogue epilogue = costs_;
        epilogue.run = follow;
        for (size_t i = 0; i < companions_.size() && i < std::size(epilogue.apart); ++i)
            epilogue.apart[i] = operands[companions_[i]]->data - result.data;
        const Scratch<const View*> own(static_cast<int64_t>(input_count_ + byproduct_count_));
        std::copy_n(operands.end() - byproduct_count_, byproduct_count_,
                    std::copy_n(operands.begin(), input_count_, own.data()));
        op_.cpu({op_.name, {own.data(), input_count_ + byproduct_count_}, attributes_, &epilogue}, result);
    }

private:
    /// Of a follower's operands, in one run.
    struct Starts {
        std::byte* of[cpu::max_operands];
        alignas(8) std::byte numbers[cpu::max_operands][8];
    };

    /// In elements of the result's memory.
    struct Runs {
        int64_t first, count, length, step;
        Runs joined() const { return step == length && count > 1 ? Runs{first, 1, count * length, 0} : *this; }
    };

    void find_starts(Starts& starts, const Follower& follower, LeanSpan<const View* const> operands) const {
        for (size_t i = 0; i < follower.count; ++i) {
            const View& operand = *operands[follower.operands[i]];
            starts.of[i] = operand.data;
            if (operand.dtype != result_.dtype)
                cpu::convert(starts.of[i] = starts.numbers[i], result_.dtype, operand.data, operand.dtype, 1);
        }
    }

    void follow_within_rows(const Starts* starts, const Runs& runs) const {
        const int64_t width = result_.shape.back();
        if (runs.step % width == 0 && runs.first % width + runs.length <= width) return follow_in_pieces(starts, runs);
        for (int64_t run = 0; run < runs.count; ++run)
            for (int64_t at = runs.first + run * runs.step, end = at + runs.length; at < end;) {
                const int64_t length = std::min(end - at, width - at % width);
                const int64_t count = length == width ? (end - at) / width : 1;
                follow_in_pieces(starts, {std::exchange(at, at + count * length), count, length, width});
            }
    }

    /// A piece stays in the first-level cache from one follower to the next.
    void follow_in_pieces(const Starts* starts, const Runs& runs) const {
        constexpr int64_t piece = 2048;
        const int64_t band = std::max<int64_t>(1, piece / runs.length);
        for (int64_t run = 0; run < runs.count; run += band)
            for (int64_t col = 0; col < runs.length; col += piece) {
                cpu::Patch patch;
                patch.rows = std::min(band, runs.count - run);
                patch.cols = std::min(piece, runs.length - col);
                for (size_t i = 0; i < followers_.size(); ++i) {
                    aim(patch, followers_[i], starts[i], runs.first + run * runs.step + col, runs.step);
                    followers_[i].loop(patch, false);
                }
            }
    }

    void aim(cpu::Patch& patch, const Follower& follower, const Starts& starts, int64_t first, int64_t step) const {
        using enum Follower::Extent;
        const DType dtype = result_.dtype;
        for (size_t i = 0; i < follower.count; ++i) {
            const Follower::Extent extent = follower.extents[i];
            const int64_t offset = extent == whole ? first : extent == row ? first % result_.shape.back() : 0;
            patch.operands[i] = {starts.of[i] + offset * size_of(dtype), extent == whole ? step : 0, extent != number,
                                 dtype};
        }
    }

    const Op& op_;
    const Attributes attributes_;
    const size_t input_count_, byproduct_count_;
    const View result_;
    const uint32_t target_;
    const LeanVector<Follower> followers_;
    const Epilogue costs_;
    /// The other operands that lie as the result does.
    LeanVector<uint32_t> companions_;
    bool repeats_rows_ = false;
};

} // namespace reel::detail::ir
