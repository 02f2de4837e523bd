// Multiplies tensors whose axes have labels, and sums over some of those: the engine of einsum and tensordot.
#pragma once

#include <reel/ops/products.hpp>

#if REEL_DEFINITIONS
#include <bit>

namespace reel::detail {

/// A set of labels, which are numbers below 64.
using LabelSet = uint64_t;

inline LabelSet set_of(const Sizes& labels) {
    LabelSet set = 0;
    for (const int64_t label : labels) set |= LabelSet{1} << label;
    return set;
}

/// Those of `labels` that are in `set`, in the same order.
inline Sizes among(const Sizes& labels, LabelSet set) {
    Sizes result;
    for (const int64_t label : labels)
        if (set >> label & 1) result.push_back(label);
    return result;
}

/// A tensor with a different label for each axis.
struct Factor {
    Tensor tensor;
    Sizes labels;

    LabelSet set() const { return set_of(labels); }
    /// The rank, if the label is absent.
    int axis_of(int64_t label) const {
        return static_cast<int>(std::find(labels.begin(), labels.end(), label) - labels.begin());
    }
    /// 1 for a label that is absent.
    [[gnu::noinline]] Sizes sizes_of(const Sizes& order) const {
        Sizes sizes;
        for (const int64_t label : order) {
            const int axis = axis_of(label);
            sizes.push_back(axis < labels.rank() ? tensor.layout().shape[axis] : 1);
        }
        return sizes;
    }
    int64_t count_of(const Sizes& group) const { return sizes_of(group).product(0, group.rank()); }

    /// The labels, outermost in memory first. No axis may have size 1.
    [[gnu::noinline]] Sizes in_memory_order() const {
        if (tensor.layout().contiguous) return labels;
        const Sizes axes = tensor.layout().memory_order();
        Sizes order;
        for (int i = axes.rank(); i-- > 0;) order.push_back(labels[axes[i]]);
        return order;
    }

    /// A view with the axes in `order`, which names them all and may name others, which get size 1.
    [[gnu::noinline]] Tensor arranged(const Sizes& order) const {
        Sizes axes = among(order, set());
        const bool moves = axes != labels;
        for (int i = 0; i < axes.rank(); ++i) axes[i] = axis_of(axes[i]);
        const Tensor moved = moves ? permute(tensor, axes) : tensor;
        return axes.rank() == order.rank() ? moved : reshape(moved, sizes_of(order));
    }
};

/// [batch..., rows, cols], where each of the last two merges a group of labels. A view where the memory allows.
REEL_ON_DEMAND Tensor as_matrices(const Factor& x, const Sizes& batch, const Sizes& rows, const Sizes& cols) {
    const Sizes memory = x.in_memory_order();
    const Sizes shape = chained(x.sizes_of(batch), {x.count_of(rows), x.count_of(cols)});
    // matmul needs one side of each matrix to be dense.
    if (set_of(batch) >> memory.back() & 1)
        return reshape(contiguous(x.arranged(chained(chained(batch, rows), cols))), shape);

    // The groups are merged in the order of their memory, where reshape need not copy, and then put in place.
    Factor merged;
    Sizes order, sizes;
    const Sizes* const groups[] = {&rows, &cols};
    for (const int64_t label : memory) {
        Sizes group = label;
        for (const Sizes* each : groups)
            if (set_of(*each) >> label & 1) group = *each;
        if (label != among(memory, set_of(group)).back()) continue;
        order = chained(order, group);
        sizes.push_back(x.count_of(group));
        merged.labels.push_back(group[0]);
    }
    merged.tensor = order.rank() == sizes.rank() ? x.arranged(order) : reshape(x.arranged(order), sizes);
    Sizes wanted = batch;
    for (const Sizes* group : groups) wanted.push_back(group->empty() ? std::countr_one(x.set()) : (*group)[0]);
    return merged.arranged(wanted);
}

/// Sums the product over the shared labels that are not `needed`. `hint` is the best order for a product with no sum.
REEL_ON_DEMAND Factor contract_pair(const Factor& a, const Factor& b, LabelSet needed, const Sizes& hint) {
    const LabelSet shared = a.set() & b.set(), summed = shared & ~needed, all = a.set() | b.set();
    // The larger operand decides the order of the shared labels, so that at most the smaller is copied.
    const Sizes lead = (a.tensor.numel() >= b.tensor.numel() ? a : b).in_memory_order();
    if (summed == 0) {
        const Sizes order = set_of(hint) == all ? hint
                                                : chained(among(a.labels, ~set_of(lead)),
                                                          chained(among(b.labels, ~set_of(lead)), lead));
        if (shared != 0 || a.labels.rank() != 1 || b.labels.rank() != 1)
            return {a.arranged(order) * b.arranged(order), order};
        return {order[0] == a.labels[0] ? outer(a.tensor, b.tensor) : outer(b.tensor, a.tensor), order};
    }
    if (shared == all) {
        uint32_t axes = 0;
        for (int axis = 0; axis < lead.rank(); ++axis) axes |= (summed >> lead[axis] & 1) << axis;
        return {sum_of_products(a.arranged(lead), b.arranged(lead), axes), among(lead, needed)};
    }
    const Sizes batch = among(lead, shared & needed), depth = among(lead, summed);
    const Sizes rows = among(a.in_memory_order(), ~shared), cols = among(b.in_memory_order(), ~shared);
    const Tensor product = matmul(as_matrices(a, batch, rows, depth), as_matrices(b, batch, depth, cols));
    const Sizes outer_labels = chained(batch, rows), shape = chained(a.sizes_of(outer_labels), b.sizes_of(cols));
    return {product.shape() == shape ? product : reshape(product, shape), chained(outer_labels, cols)};
}

} // namespace reel::detail
#endif
