#pragma once

#include <reel/base/config.hpp>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace reel::detail {

/// Calls a function every so many seconds, until it is destroyed. It has a thread of its own, since the team's must not
/// sleep.
template <class F>
class Ticker {
public:
    Ticker(double seconds, F tick) : tick_(std::move(tick)), thread_(&Ticker::run, this, seconds) {}
    Ticker(const Ticker&) = delete;
    Ticker& operator=(const Ticker&) = delete;
    ~Ticker() {
        {
            const std::lock_guard lock(mutex_);
            stopping_ = true;
        }
        stop_.notify_one();
        thread_.join();
    }

private:
    void run(double seconds) {
        constexpr double longest = 1e9; // more would overflow the clock
        const Deferred<std::chrono::nanoseconds, F> interval(static_cast<int64_t>(std::min(seconds, longest) * 1e9));
        std::unique_lock lock(mutex_);
        while (!stop_.wait_for(lock, interval, [&] { return stopping_; })) tick_();
    }

    F tick_;
    std::mutex mutex_;
    std::condition_variable stop_;
    bool stopping_ = false;
    std::thread thread_;
};

} // namespace reel::detail
