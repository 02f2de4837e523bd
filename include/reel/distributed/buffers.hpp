// Makes the buffers that a step has changed the same on all ranks again.
#pragma once

#include <reel/distributed/transfers.hpp>
#include <reel/nn/buffer.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/shape.hpp>

namespace reel::detail::ranks {

struct SharedBuffer {
    nn::Buffer buffer;
    /// Running statistics are averaged. Any other buffer is taken from the first rank that has changed it.
    bool is_averaged;
    /// What all ranks last held. No array changes while this holds it, so another value is another array.
    Tensor agreed = {};

    bool has_changed() const { return buffer.leaf().value.get() != agreed.array().get(); }
};

/// Of `rows`, one for each rank. Rows that are all equal give the same bits.
inline Tensor weighted_mean(const Tensor& rows, const std::vector<double>& items) {
    double total = 0;
    for (const double own : items) total += own;
    const int64_t count = rows.size(1);
    Tensor first, mean;
    for (int64_t rank = 0; rank < rows.size(0); ++rank) {
        if (items[rank] == 0) continue;
        const Tensor row = part_of(rows, rank * count, count);
        if (first.defined())
            mean += (row - first) * (items[rank] / total);
        else
            mean = first = row;
    }
    return mean;
}

/// `changed_by` gives a rank for each buffer, or -1 to leave it alone. Those of one kind travel together.
inline void even_out(std::vector<SharedBuffer>& buffers, std::vector<int> changed_by, const std::vector<double>& items,
                     const Turn& turn) {
    const int64_t size = std::ssize(items);
    const bool any_items = std::ranges::max(items) > 0;
    for (size_t first = 0; first < buffers.size(); ++first) {
        if (changed_by[first] < 0) continue;
        const SharedBuffer& kind = buffers[first];
        std::vector<std::pair<SharedBuffer*, int>> members;
        std::vector<Tensor> values;
        for (size_t i = first; i < buffers.size(); ++i) {
            const nn::Buffer& buffer = buffers[i].buffer;
            if (changed_by[i] < 0 || buffers[i].is_averaged != kind.is_averaged ||
                buffer.dtype() != kind.buffer.dtype() || buffer.device() != kind.buffer.device())
                continue;
            members.emplace_back(&buffers[i], std::exchange(changed_by[i], -1));
            values.push_back(flatten(buffer.value()));
        }
        const Tensor own = cat(values), rows = uninitialised({size, own.numel()}, own);
        gather_into(rows, own, std::vector(size, own.numel()), turn);
        const Tensor mean = kind.is_averaged && any_items ? weighted_mean(rows, items) : Tensor();
        int64_t at = 0;
        for (const auto& [member, rank] : members) {
            const Shape shape = member->buffer.shape();
            const Tensor value =
                mean.defined() ? part_of(mean, at, shape) : part_of(rows, rank * own.numel() + at, shape);
            member->buffer.assign(member->agreed = copy_as(value, value.dtype()));
            at += value.numel();
        }
    }
}

} // namespace reel::detail::ranks
