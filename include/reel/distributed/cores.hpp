// How many threads each of a host's ranks may run, so that together they do not outnumber the cores.
#pragma once

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <sched.h>
#include <string>
#include <vector>

namespace reel::detail::ranks {

/// As the launcher, the scheduler or a container has bound a process; 0 is this one.
inline cpu_set_t allowed_cores(pid_t process = 0) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    sched_getaffinity(process, sizeof cores, &cores);
    return cores;
}

inline int count_of(const cpu_set_t& cores) { return CPU_COUNT(&cores); }

/// Whether `ranks` that each have a core like `own`, as is mpirun's default, leave half of the host idle.
inline bool is_bound_narrowly(const cpu_set_t& own, int ranks, const cpu_set_t& host) {
    constexpr int threads_of_a_core = 2;
    return count_of(own) <= threads_of_a_core && 2 * ranks * count_of(own) <= count_of(host);
}

/// How many cores' worth of time the process's control group and those above it allow.
inline double quota_of_cores() {
    std::string path;
    for (std::ifstream groups("/proc/self/cgroup"); std::getline(groups, path) && !path.starts_with("0::");) {
    }
    path.erase(0, 3);
    double least = std::numeric_limits<double>::infinity();
    for (;; path.resize(path.rfind('/'))) {
        double time = 0, period = 0;
        // No limit reads "max".
        if (std::ifstream("/sys/fs/cgroup" + path + "/cpu.max") >> time >> period)
            least = std::min(least, time / period);
        if (path.find('/') == std::string::npos) return least;
    }
}

/// Each core is split evenly among the ranks that may run on it. Under 1, the ranks outnumber their cores.
inline double share_of_cores(const std::vector<cpu_set_t>& of_ranks, int own, double quota) {
    double share = 0;
    for (int core = 0; core < CPU_SETSIZE; ++core) {
        const auto has_it = [&](const cpu_set_t& cores) { return CPU_ISSET(core, &cores); };
        if (has_it(of_ranks[own])) share += 1 / static_cast<double>(std::ranges::count_if(of_ranks, has_it));
    }
    constexpr double rounding = 1e-6;
    return std::min(share, quota / static_cast<double>(of_ranks.size())) + rounding;
}

} // namespace reel::detail::ranks
