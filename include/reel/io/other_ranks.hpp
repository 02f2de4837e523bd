// What files and datasets know of the other ranks of a distributed job. It needs no MPI.
#pragma once

#include <reel/base/function_ref.hpp>
#include <reel/core/state_archive.hpp>

#include <map>

namespace reel::detail {

class OtherRanks {
public:
    const int rank, size;

    /// The bytes of each rank. `what` names the call in errors.
    virtual std::vector<std::string> gather(const char* what, const std::string& own) const = 0;

    /// Turns rank 0's `tensors`, which `list` gave, into those of all ranks, and calls `write` there.
    virtual void write_checkpoint(std::map<std::string, Tensor>& tensors, FunctionRef<> write,
                                  FunctionRef<StateArchive&> list) const = 0;
    /// Calls `read` on rank 0, which fills `tensors` there, and then gives each rank its own.
    virtual void read_checkpoint(std::map<std::string, Tensor>& tensors, FunctionRef<> read,
                                 FunctionRef<StateArchive&> list) const = 0;

    /// Whether rank 0 may still be writing a file that this rank has left to it: until the two next meet.
    virtual void note_left(const char* path) const = 0;
    virtual bool may_be_unwritten(const char* path) const = 0;

protected:
    OtherRanks(int own_rank, int ranks) : rank(own_rank), size(ranks) {}
    ~OtherRanks() = default;
};

/// A checkpoint with this key has others that start with "@", for what differed among the ranks.
inline constexpr const char* rank_count_key = "@ranks";

/// Set in programs that include reel/distributed.hpp. It joins the job, and gives null in a group of one.
REEL_GLOBAL std::add_pointer_t<const OtherRanks*()> find_other_ranks = nullptr;
REEL_GLOBAL thread_local bool acts_alone = false;

/// Null unless this thread acts together with other ranks.
inline const OtherRanks* other_ranks() { return acts_alone || !find_other_ranks ? nullptr : find_other_ranks(); }
inline bool leaves_files_to_rank_0() { return other_ranks() && other_ranks()->rank > 0; }

inline bool leaves_to_rank_0(const char* path) {
    if (!leaves_files_to_rank_0()) return false;
    other_ranks()->note_left(path);
    return true;
}

inline void require_written(const char* op, const char* path) {
    if (other_ranks() && other_ranks()->may_be_unwritten(path))
        fail(op, "rank 0 may still be writing ", path, "; call barrier() on all ranks after io::save");
}

} // namespace reel::detail
