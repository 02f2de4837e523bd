#pragma once

#include <reel/runtime/team.hpp>

namespace reel::detail {

/// For sections of a few instructions, where a std::mutex would put a thread to sleep for microseconds.
class SpinLock {
public:
    void lock() {
        for (int spins = 0; locked_.exchange(true, std::memory_order_acquire);)
            while (locked_.load(std::memory_order_relaxed)) Team::relax(spins += spins < Team::spins_before_yielding);
    }
    void unlock() { locked_.store(false, std::memory_order_release); }

private:
    std::atomic<bool> locked_ = false;
};

} // namespace reel::detail
