// What the commands need to run under mpirun. With one process, each of these does nothing more than it must.
#pragma once

#include <reel/base/function_ref.hpp>
#include <reel/core/tensor.hpp>

#include <map>

namespace reel::cli {

/// Joins the job, and leaves all output but errors to rank 0.
void join_ranks();
int own_rank();
int rank_count();
Device own_gpu();

/// The sums over the ranks. All get the same bits, and so decide alike.
std::vector<double> summed(std::vector<double> numbers);
inline bool on_any_rank(bool condition) { return summed({condition ? 1. : 0.})[0] > 0; }
/// Those of each rank, on the CPU if there are several.
std::vector<std::map<std::string, Tensor>> from_each_rank(const std::map<std::string, Tensor>& own);

/// Calls `action` on rank 0, then on one rank of every other host, and then on the rest.
void host_by_host(detail::FunctionRef<> action);
/// Gives all ranks the bytes that rank 0 has there.
void copy_from_rank_0(void* bytes, size_t size);

/// What `f()` gives on rank 0. Only that rank's files count, and the others may not see them.
template <class F>
auto as_on_rank_0(const F& f) {
    decltype(f()) result{};
    static_assert(std::is_trivially_copyable_v<decltype(result)>);
    if (own_rank() == 0) result = f();
    copy_from_rank_0(&result, sizeof result);
    return result;
}

} // namespace reel::cli
