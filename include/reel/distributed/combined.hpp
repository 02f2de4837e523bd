#pragma once

#include <reel/base/function_ref.hpp>
#include <reel/core/state_archive.hpp>

namespace reel {
namespace detail::sharing {

/// Replaces what `list` lists by its sums over all ranks.
void add_up(FunctionRef<StateArchive&> list);

} // namespace detail::sharing

namespace distributed {

/// A copy of a metric that holds the samples of all ranks: `combined(accuracy).value()`. All ranks must call it, and
/// all get the same bits. It adds up whatever the metric's `exchange` lists.
template <class Metric>
[[nodiscard]] Metric combined(Metric metric) {
    const auto list = [&](StateArchive& archive) { metric.exchange(archive); };
    detail::sharing::add_up(list);
    return metric;
}

} // namespace distributed
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/distributed/parcel.hpp>
#include <reel/io/state_map.hpp>
#include <reel/ops/arithmetic.hpp>

namespace reel::detail::sharing {

REEL_ON_DEMAND Tensor sum_of(const char* what, const std::vector<Named>& ranks, const std::string& name) {
    Tensor total;
    for (size_t rank = 0; rank < ranks.size(); ++rank) {
        const auto found = ranks[rank].find(name);
        if (found == ranks[rank].end() || (rank > 0 && found->second.shape() != total.shape()))
            fail(what, "rank ", rank, " has no \"", name, "\" like rank 0's; all must list the same metrics");
        total = rank == 0 ? found->second : total + found->second;
    }
    return total;
}

REEL_BEGIN_OPS(Combined)
REEL_OP(void) add_up(FunctionRef<StateArchive&> list) {
    refuse_in_trace("combined", "read a metric between calls");
    const OtherRanks* const others = other_ranks();
    if (!others) return;
    Named totals = StateMap<>::gather(list);
    const std::vector<Named> ranks = gathered(*others, "combined", totals);
    for (auto& [name, total] : totals) total = sum_of<OnDemand>("combined", ranks, name);
    StateMap<>::scatter(list, std::move(totals), "metric");
}
REEL_END_OPS(Combined)

} // namespace reel::detail::sharing
#endif
