// The blocks that a traced function's calls were given. Getting them again leaves its graph's arguments as they are.
// That only saves time: the blocks are not kept for it, and any others do as well.
#pragma once
#ifdef REEL_CUDA

#include <algorithm>
#include <utility>
#include <vector>

#include <cuda.h>

namespace reel::cuda {

class Habits {
public:
    /// Of one allocation. What outlives a call, such as its result, takes two blocks in turn.
    struct Habit {
        CUdeviceptr last = 0, before = 0;

        void note(CUdeviceptr block) {
            if (block != last) before = std::exchange(last, block);
        }
    };

    void start_call() {
        next_ = 0;
        all_.clear();
    }

    Habit& next() {
        if (next_ >= habits_.size()) habits_.resize(next_ + 1);
        return habits_[next_++];
    }

    /// Whether some allocation would ask for it, as of the first time that this call has asked.
    bool is_wanted(CUdeviceptr block) {
        if (all_.empty()) {
            for (const Habit& habit : habits_) all_.insert(all_.end(), {habit.last, habit.before});
            std::sort(all_.begin(), all_.end());
        }
        return std::binary_search(all_.begin(), all_.end(), block);
    }

private:
    std::vector<Habit> habits_;
    size_t next_ = 0;
    std::vector<CUdeviceptr> all_;
};

} // namespace reel::cuda

#endif
