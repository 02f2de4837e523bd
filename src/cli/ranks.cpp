#include "ranks.hpp"

#include "console.hpp"

#include <reel/distributed/parcel.hpp>
#include <reel/maybe_distributed.hpp>

#include <cstdio>

namespace reel::cli {

using detail::other_ranks;

void join_ranks() {
    const distributed::Group group;
    if (group.size() == 1) return;
    console.shows_progress = false;
    if (group.rank() == 0) return;
    console.level = Level::error;
    console.origin = detail::joined("rank ", group.rank(), ": ");
    if (!std::freopen("/dev/null", "w", stdout)) throw Error("cannot open /dev/null");
}

int own_rank() { return other_ranks() ? other_ranks()->rank : 0; }
int rank_count() { return other_ranks() ? other_ranks()->size : 1; }
Device own_gpu() { return distributed::Group().gpu(); }

std::vector<double> summed(std::vector<double> numbers) {
    return other_ranks() ? distributed::Group().all_reduce(tensor(numbers)).to_vector<double>() : std::move(numbers);
}

std::vector<std::map<std::string, Tensor>> from_each_rank(const std::map<std::string, Tensor>& own) {
    if (!other_ranks()) return {own};
    return detail::sharing::gathered(*other_ranks(), "a gathering of tensors", own);
}

void host_by_host(detail::FunctionRef<> action) {
    if (!other_ranks()) return action();
    const distributed::Group group;
    const int own_turn = group.rank() == 0 ? 0 : group.local_rank() == 0 ? 1 : 2;
    for (int turn = 0; turn < 3; ++turn) {
        if (turn == own_turn) action();
        group.barrier();
    }
}

void copy_from_rank_0(void* bytes, size_t size) {
    char* const text = static_cast<char*>(bytes);
    if (other_ranks()) other_ranks()->gather("a decision of rank 0", std::string(text, size))[0].copy(text, size);
}

} // namespace reel::cli
