// Contracts any number of labelled tensors, two at a time.
#pragma once

#include <reel/ops/contraction.hpp>

#if REEL_DEFINITIONS
#include <tuple>

namespace reel::detail {

REEL_ON_DEMAND class Contraction {
public:
    Contraction(const char* op, const Sizes& output) : op_(op), output_(output) { std::fill_n(sizes_, 64, 1); }

    /// 1 until a factor has said otherwise.
    int64_t size_of(int64_t label) const { return sizes_[label]; }

    /// The caller has checked that each size is that of its label, or 1. Axes of size 1 go, which broadcasts them.
    void add(const Factor& factor) {
        const Sizes& shape = factor.tensor.layout().shape;
        Sizes labels;
        for (int axis = 0; axis < shape.rank(); ++axis) {
            if (shape[axis] == 1) continue;
            labels.push_back(factor.labels[axis]);
            sizes_[labels.back()] = shape[axis];
            ++uses_[labels.back()];
        }
        factors_.push_back(
            {labels.rank() == shape.rank() ? factor.tensor : reshape(factor.tensor, factor.sizes_of(labels)), labels});
    }

    /// The factors have one dtype. Summing the axes of a single one makes integers i64, as `sum` does.
    Tensor result() {
        DType dtype = factors_[0].tensor.dtype();
        for (Factor& factor : factors_) {
            const LabelSet alone = factor.set() & ~needed_beyond(factor.set(), 0);
            uint32_t axes = 0;
            for (int axis = 0; axis < factor.labels.rank(); ++axis) axes |= (alone >> factor.labels[axis] & 1) << axis;
            if (axes) factor = {sum_marked(factor.tensor, axes, axes), among(factor.labels, ~alone)};
            dtype = std::max(dtype, factor.tensor.dtype());
        }
        for (Factor& factor : factors_) factor.tensor = factor.tensor.to(dtype);
        while (factors_.size() > 1) contract_cheapest_pair();
        return factors_[0].arranged(output_);
    }

private:
    /// The labels of `a` and `b` that the output or another factor has.
    LabelSet needed_beyond(LabelSet a, LabelSet b) const {
        LabelSet needed = set_of(output_);
        for (LabelSet rest = a | b; rest; rest &= rest - 1) {
            const int label = std::countr_zero(rest);
            if (uses_[label] > static_cast<int64_t>((a >> label & 1) + (b >> label & 1)))
                needed |= LabelSet{1} << label;
        }
        return needed & (a | b);
    }

    double elements(LabelSet labels) const {
        double count = 1;
        for (; labels; labels &= labels - 1) count *= static_cast<double>(sizes_[std::countr_zero(labels)]);
        return count;
    }

    /// Greedy: of the pairs that share a label, if any do, the one that frees the most elements; then the least work.
    std::pair<size_t, size_t> cheapest_pair() const {
        std::pair<size_t, size_t> best{0, 1};
        if (factors_.size() == 2) return best;
        std::tuple<bool, bool, double, double> least;
        for (size_t j = 1; j < factors_.size(); ++j)
            for (size_t i = 0; i < j; ++i) {
                const LabelSet a = factors_[i].set(), b = factors_[j].set(), kept = needed_beyond(a, b);
                if (a == b) return {i, j}; // one pass, and nothing grows
                const std::tuple cost{std::popcount(kept) > max_rank, (a & b) == 0,
                                      elements(kept) - elements(a) - elements(b), elements(a | b)};
                if (j == 1 || cost < least) least = cost, best = {i, j};
            }
        return best;
    }

    void contract_cheapest_pair() {
        const auto [i, j] = cheapest_pair();
        const LabelSet a = factors_[i].set(), b = factors_[j].set(), kept = needed_beyond(a, b);
        if (std::popcount(kept) > max_rank) fail(op_, "a partial product would have more than ", max_rank, " axes");
        if (a & b & ~kept) require_numbers(op_, factors_[i].tensor, factors_[j].tensor);
        factors_[i] = contract_pair(factors_[i], factors_[j], kept, among(output_, kept));
        factors_.erase(factors_.begin() + static_cast<std::ptrdiff_t>(j));
        for (LabelSet shared = a & b; shared; shared &= shared - 1) --uses_[std::countr_zero(shared)];
    }

    const char* op_;
    Sizes output_;
    std::vector<Factor> factors_;
    /// For each label: its size, and how many factors have it.
    int64_t sizes_[64], uses_[64] = {};
};

} // namespace reel::detail
#endif
