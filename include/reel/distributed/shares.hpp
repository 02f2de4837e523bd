// What each rank says of its step, and the factors for its gradients that follow from all of those.
#pragma once

#include <reel/distributed/job.hpp>
#include <reel/distributed/loss_weight.hpp>

#include <bit>

namespace reel::detail::ranks {

/// The passes that a rank has accumulated since it last communicated.
struct HeldPasses {
    double count = 0, items = 0;
    /// The items, each pass's times a number of its own. Over `items`, it is the same on ranks whose shares never
    /// change.
    double timing = 0;
    /// Whether two of them are in `conflict`.
    double are_unlike = 0;
    /// Of the latest that was not empty.
    Weight sample{.items = 0};

    void add(const Weight& pass) {
        count += 1;
        items += pass.items;
        timing += pass.items * std::sqrt(count);
        if (conflict(sample, pass)) are_unlike = 1;
        if (!pass.is_empty() && sample.kind != Weight::unreadable) sample = pass;
    }
};

struct Report {
    Weight last;
    HeldPasses held;
    /// Of a few elements of one parameter: their sum, and that of their magnitudes.
    double probe = 0, probe_size = 0;

    Numbers numbers() const { return std::bit_cast<Numbers>(*this); }
};

/// The result is the sum over the ranks of `last` times the last pass's gradient and `held` times the earlier ones',
/// over the number of ranks. So with equal batches both are 1.
struct Shares {
    double last = 1, held = 1;
    /// Whether `held` is for the sum in which each pass counts by its items, and not for the plain sum.
    bool is_by_items = false;
    /// If not empty, why there are none.
    std::string problem = {};
};

/// Empty if `pick(report)` of all ranks can be weighed against each other.
inline std::string find_conflict(const std::vector<Report>& reports, const auto& pick) {
    const auto first = std::ranges::find_if(reports, [&](const Report& one) { return !pick(one).is_empty(); });
    for (auto other = first; other != reports.end(); ++other) {
        const auto rank = other - reports.begin();
        if (pick(*other).kind == Weight::unreadable)
            return joined("cannot see what the loss of rank ", rank,
                          " averages over, as when a traced function or a checkpoint has reduced it");
        if (const char* const reason = conflict(pick(*first), pick(*other)))
            return joined("cannot weigh rank ", rank, " against rank ", first - reports.begin(), ": ", reason);
    }
    return {};
}

/// Each pass counts as it would in one process that ran it on all ranks' batches. A plain sum of the held passes can
/// give that only if a rank has the same share in each. Otherwise all passes count as parts of one batch.
inline Shares shares_of(const std::vector<Report>& reports, int rank) {
    const Report& own = reports[rank];
    const Report& fullest = *std::ranges::max_element(reports, {}, [](const Report& one) { return one.held.items; });
    double last_items = 0, held_items = 0;
    Shares shares;
    for (const Report& one : reports) {
        last_items += one.last.items;
        held_items += one.held.items;
        shares.is_by_items |= one.held.count != fullest.held.count ||
                              !nearly_equal(one.held.timing * fullest.held.items, fullest.held.timing * one.held.items);
    }
    const auto size = static_cast<double>(reports.size());
    const auto part = [&](double items, double total) { return items > 0 ? items * size / total : 0; };
    const double passes = own.held.count + 1;
    shares.last =
        shares.is_by_items ? part(own.last.items * passes, last_items + held_items) : part(own.last.items, last_items);
    shares.held = shares.is_by_items ? part(passes, last_items + held_items) : part(own.held.items, held_items);

    // A loss is often divided by the number of passes, which may differ between the ranks.
    const auto of_all_passes = [](const Report& one, Weight pass) { return pass.factor *= one.held.count + 1, pass; };
    shares.problem = find_conflict(reports, [&](const Report& one) { return of_all_passes(one, one.last); });
    if (shares.problem.empty())
        shares.problem = find_conflict(reports, [&](const Report& one) { return of_all_passes(one, one.held.sample); });
    const auto unlike = std::ranges::find_if(
        reports, [](const Report& one) { return one.held.are_unlike != 0 || conflict(one.held.sample, one.last); });
    if (shares.problem.empty() && shares.is_by_items && unlike != reports.end())
        shares.problem = joined("cannot weigh the passes that rank ", unlike - reports.begin(),
                                " has accumulated, since their losses differ and so do the ranks' shares in them");
    if (!shares.problem.empty())
        shares.problem +=
            "; on every rank, call weigh() before backward(), or use a loss that sums and {.reduce = Reduce::sum}";
    return shares;
}

} // namespace reel::detail::ranks
