// One checkpoint for all ranks. It is rank 0's, and "@2.random.seed" holds what rank 2 has otherwise. A sum is stored
// as the total, so that any number of ranks can go on from it, and "@0." then holds rank 0's own.
#pragma once

#include <reel/io/other_ranks.hpp>

namespace reel::detail::sharing {

void write_for_all(const OtherRanks& others, std::map<std::string, Tensor>& tensors, FunctionRef<> write,
                   FunctionRef<StateArchive&> list);
void read_for_all(const OtherRanks& others, std::map<std::string, Tensor>& tensors, FunctionRef<> read,
                  FunctionRef<StateArchive&> list);

} // namespace reel::detail::sharing

#if REEL_DEFINITIONS
#include <reel/distributed/combined.hpp>
#include <reel/ops/generator.hpp>

namespace reel::detail::sharing {

/// A saving that keeps only how the values are spread over the ranks.
class Spreads final : public StateArchive {
public:
    explicit Spreads(FunctionRef<StateArchive&> list) : StateArchive(false, "program") { list(*this); }
    ~Spreads() = default;

    bool is(const std::string& key, Spread spread) const {
        const auto found = spreads_.find(key);
        return found != spreads_.end() && found->second == spread;
    }

private:
    void trade_key(const std::string&, Tensor&) override {}
    bool holds(const std::string&) const override { return false; }
    void note_spread(const std::string& prefix, const char* name, Spread spread) override {
        spreads_[prefix + name] = spread;
    }

    std::map<std::string, Spread> spreads_;
};

inline std::string key_of_rank(size_t rank, const std::string& key) { return joined('@', rank, '.', key); }

/// The others wait for it, and throw its error too.
inline void do_on_rank_0(const OtherRanks& others, const char* what, FunctionRef<> action) {
    std::string failure;
    try {
        if (others.rank == 0) action();
    } catch (const Error& error) {
        failure = error.what();
    }
    failure = others.gather(what, failure)[0];
    if (!failure.empty()) throw Error(failure);
}

/// The sums, and what is not as on rank 0.
REEL_ON_DEMAND Named own_among(const OtherRanks& others, const Named& tensors, const Spreads& spreads) {
    using enum StateArchive::Spread;
    Named checksums, own;
    for (const auto& [key, x] : tensors) {
        if (key.starts_with('@')) fail("save", "with several ranks no name may start with @, as \"", key, "\" does");
        if (!x.defined()) fail("save", "\"", key, "\" is an undefined tensor; give it a value");
        checksums[key] = tensor(int64_t{spreads.is(key, common) ? 0 : checksum_of(x)});
    }
    const Named first = gathered(others, "Checkpoint::save", others.rank == 0 ? checksums : Named())[0];
    for (const auto& [key, checksum] : first)
        if (!tensors.contains(key))
            fail("save", "rank 0's checkpoint has \"", key, "\", and rank ", others.rank, "'s not");
    for (const auto& [key, x] : tensors) {
        if (!first.contains(key))
            fail("save", "rank ", others.rank, "'s checkpoint has \"", key, "\", and rank 0's not");
        if (spreads.is(key, summed) || bytes_in(first.at(key)) != bytes_in(checksums[key])) own[key] = x;
    }
    return own;
}

/// One at a time, so that little is held twice.
REEL_ON_DEMAND void spread_from_rank_0(const OtherRanks& others, Named& tensors) {
    const auto count = std::stoull(others.gather("Checkpoint::load", joined(tensors.size()))[0]);
    auto next = tensors.begin();
    for (size_t i = 0; i < count; ++i) {
        Named one = gathered(others, "Checkpoint::load", others.rank == 0 ? Named{*next++} : Named())[0];
        if (others.rank > 0) tensors.merge(one);
    }
}

REEL_BEGIN_OPS(SharedCheckpoints)
REEL_OP(void) write_for_all(const OtherRanks& others, Named& tensors, FunctionRef<> write,
                            FunctionRef<StateArchive&> list) {
    const Spreads spreads(list);
    const std::vector<Named> ranks =
        gathered(others, "Checkpoint::save", own_among<OnDemand>(others, tensors, spreads));
    do_on_rank_0(others, "Checkpoint::save", [&] {
        for (const auto& [key, x] : ranks[0]) tensors[key] = sum_of<OnDemand>("save", ranks, key);
        for (size_t rank = 0; rank < ranks.size(); ++rank)
            for (const auto& [key, x] : ranks[rank]) tensors[key_of_rank(rank, key)] = x;
        tensors[rank_count_key] = tensor(int64_t{others.size});
        write();
    });
}

REEL_OP(void) read_for_all(const OtherRanks& others, Named& tensors, FunctionRef<> read,
                           FunctionRef<StateArchive&> list) {
    do_on_rank_0(others, "Checkpoint::load", read);
    spread_from_rank_0<OnDemand>(others, tensors);
    if (tensors.empty()) return;
    const auto count = tensors.find(rank_count_key);
    if (count != tensors.end() && count->second.item<int64_t>() == others.size) {
        for (auto& [key, x] : tensors)
            if (const auto own = tensors.find(key_of_rank(others.rank, key)); own != tensors.end()) x = own->second;
        return;
    }
    const Spreads spreads(list);
    for (auto& [key, x] : tensors)
        if (others.rank > 0 && spreads.is(key, StateArchive::Spread::summed)) x = zeros(x.shape(), x.dtype());
    // Ranks that have drawn different numbers go on doing so.
    const uint64_t own = default_generator().state().seed,
                   first = std::stoull(others.gather("Checkpoint::load", joined(own))[0]);
    Tensor& seed = tensors.at("random.seed");
    seed = tensor(static_cast<int64_t>(static_cast<uint64_t>(seed.item<int64_t>()) + own - first));
}
REEL_END_OPS(SharedCheckpoints)

} // namespace reel::detail::sharing
#endif
