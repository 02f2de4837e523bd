#pragma once

#include <reel/data/dataset.hpp>

namespace reel {
namespace detail::sharing {

Ref<pipeline::Source> shared_among_ranks(const Ref<pipeline::Source>& batches);

} // namespace detail::sharing

namespace distributed {

/// This rank's rows of each batch. So the ranks take equally many steps, and together see what one process would. In a
/// batch with fewer samples than ranks, the last ranks have no rows. All ranks must begin each pass, in the same order.
template <size_t N>
[[nodiscard]] data::Dataset<N> shard(const data::Dataset<N>& batches) {
    return data::Dataset<N>(detail::sharing::shared_among_ranks(batches.source()));
}

} // namespace distributed
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/distributed/parcel.hpp>
#include <reel/distributed/share_stream.hpp>

namespace reel::detail::sharing {

/// Tells data that was drawn or ordered otherwise, without reading all of it.
inline void describe_tables(std::string& out, const Source& stage) {
    constexpr int64_t rows_seen = 256;
    for (const Ref<Source>& input : stage.inputs) describe_tables(out, *input);
    if (!stage.table) return;
    for (const Tensor& x : stage.table->components) out += joined(' ', checksum_of(slice(x.detach(), 0, 0, rows_seen)));
}

REEL_ON_DEMAND struct Shard final : Source {
    Stream* start(const Source&, const Context& context) const override {
        if (context.round != 0) fail("shard", "it must be the last stage, and not inside flat_map or interleave");
        const OtherRanks* const others = other_ranks();
        return new ShareStream(inputs[0], context, others ? Seat{others->rank, others->size} : Seat());
    }

    /// All take rank 0's orders, whatever their own seeds.
    void settle(Plan& plan) const override {
        const OtherRanks* const others = other_ranks();
        if (!others) return;
        std::string stages, tables, chances;
        print_stages(stages, *this);
        stages += joined(" with cardinality ", cardinality);
        describe_tables(tables, *this);
        for (const Plan::Entry& entry : plan.entries)
            chances.append(reinterpret_cast<const char*>(&entry.chance), sizeof(Chance));
        const std::vector<std::string> all =
            others->gather("the start of a pass over a shard", joined(stages, '\n', tables, '\n', chances));
        for (int rank = 0; rank < others->size; ++rank) {
            const auto line = [&](int of) { return all[of].substr(0, all[of].find('\n')); };
            if (line(rank) != line(0))
                fail("shard", "all ranks must have the same dataset, but rank 0 has ", line(0), " and rank ", rank,
                     " has ", line(rank));
            if (const size_t end = all[0].find('\n', line(0).size() + 1);
                all[rank].compare(0, end, all[0], 0, end) != 0)
                fail("shard", "rank ", rank, " has other tensors in its dataset than rank 0; if they are drawn or ",
                     "shuffled at random, use one seed for that");
        }
        const char* next = all[0].data() + all[0].size() - chances.size();
        const std::lock_guard lock(chance_mutex);
        for (auto& [stage, chance] : plan.entries) {
            std::memcpy(static_cast<void*>(&chance), std::exchange(next, next + sizeof chance), sizeof chance);
            stage->chance = {chance.origin, chance.seed, chance.passes + 1};
        }
    }
};

REEL_BEGIN_OPS(Shard)
REEL_OP(Ref<Source>) shared_among_ranks(const Ref<Source>& batches) {
    Ref<Source> stage = connected(new Shard<OnDemand>, "shard", {}, {&batches, 1}, batches->cardinality);
    stage->is_share = true;
    return stage;
}
REEL_END_OPS(Shard)

} // namespace reel::detail::sharing
#endif
