// For a program that builds with MPI and without: reel/distributed.hpp if REEL_WITH_MPI is defined, and otherwise
// what a training loop needs of it, for a group of one.
#pragma once

#ifdef REEL_WITH_MPI
#include <reel/distributed.hpp>
#else
#include <reel/distributed/alone.hpp>
#include <reel/distributed/combined.hpp>
#include <reel/distributed/shard.hpp>
#include <reel/nn/module.hpp>

#include <cstdlib>

namespace reel::distributed {
inline namespace without_mpi {

class Group {
public:
    Group() {
        const char* const ranks = std::getenv("OMPI_COMM_WORLD_SIZE"); // NOLINT(concurrency-mt-unsafe): reel sets none
        if (ranks && std::string_view(ranks) != "1")
            detail::fail("distributed", "this program was built without MPI, so its ", ranks,
                         " ranks would each train alone and replace each other's files");
    }
    int rank() const { return 0; }
    int size() const { return 1; }
    int local_rank() const { return 0; }
    Device gpu() const { return Device::cuda(); }
    [[nodiscard]] Tensor all_reduce(const Tensor& x) const { return x.detach(); }
    void barrier() const {}
};

class DataParallel {
public:
    explicit DataParallel(const nn::Module&) {}
    void weigh(double) {}
    void sit_out() {}
};

} // namespace without_mpi
} // namespace reel::distributed
#endif
