// Fork and join in a fraction of a microsecond. A training step forks every few microseconds, so a oneTBB task stays
// at its mailbox between jobs, and goes back to oneTBB when they stop coming. The caller runs every part that no worker
// has claimed, so progress never depends on a worker being there.
#pragma once

#include <reel/base/config.hpp>
#include <reel/base/function_ref.hpp>

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

namespace reel::detail {

class Team {
public:
    /// Never destroyed: a worker may still be at its mailbox when the program ends.
    REEL_EXPORT static Team& instance() {
        static auto* const team = new Team;
        return *team;
    }

    int size() const { return size_.load(std::memory_order_relaxed); }

    void resize(int size) {
        while (busy_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
        if (const std::lock_guard lock(arena_mutex_); size_.exchange(size) != size) arena_.terminate();
        busy_.store(false, std::memory_order_release);
    }

    /// Runs all parts, unless the team is at work for another thread or for an enclosing job. Side work never gets the
    /// team, which would leave a training step with one thread.
    bool try_run(int parts, FunctionRef<int> function) {
        if (is_worker_ || busy_.exchange(true, std::memory_order_acquire)) return false;
        const int members = std::min({parts, size(), cores_});
        for (int member = 1; member < members; ++member) post(member, {function, member, parts, members});
        std::exception_ptr error = Order{function, 0, parts, members}.carry_out();
        for (int member = 1; member < members; ++member) {
            Mailbox& box = mailboxes_[member];
            serve(box);
            for (int spins = 0; box.state.load(std::memory_order_acquire) != State::idle; ++spins) relax(spins);
            if (box.error) error = std::exchange(box.error, nullptr);
        }
        busy_.store(false, std::memory_order_release);
        if (error) std::rethrow_exception(error);
        return true;
    }

    /// Has up to `count` workers call `side_work` between their orders, for as long as it finds something to do.
    void summon(int count, bool (*side_work)()) {
        if (!side_work_.load(std::memory_order_relaxed)) side_work_ = side_work;
        // The last members first: they get the fewest orders.
        for (int member = std::min(size(), cores_) - 1; member > 0 && count > 0; --member, --count) call_in(member);
    }

    static constexpr int spins_before_yielding = 4096;

    /// Not <chrono>, which brings all of <format> into every program.
    static int64_t microseconds() {
        timespec now{};
        clock_gettime(CLOCK_MONOTONIC, &now);
        return now.tv_sec * 1'000'000 + now.tv_nsec / 1000;
    }

    static void relax(int spins) {
        if (spins >= spins_before_yielding) return std::this_thread::yield();
#if defined(__x86_64__)
        __builtin_ia32_pause();
#elif defined(__aarch64__)
        asm volatile("yield");
#endif
    }

private:
    enum class State : char { idle, posted, claimed };

    /// One member's parts: first, first + step, ...
    struct Order {
        FunctionRef<int> function;
        int first, parts, step;

        std::exception_ptr carry_out() const noexcept {
            try {
                for (int part = first; part < parts; part += step) function(part);
                return nullptr;
            } catch (...) {
                return std::current_exception();
            }
        }
    };

    struct alignas(128) Mailbox {
        std::atomic<State> state = State::idle;
        std::atomic<bool> attended = false;
        Order order{};
        std::exception_ptr error;
    };

    static constexpr int64_t patience_microseconds = 500;

    /// Carries out the posted order, unless someone else has claimed it.
    static bool serve(Mailbox& box) {
        State expected = State::posted;
        if (box.state.load(std::memory_order_relaxed) != expected ||
            !box.state.compare_exchange_strong(expected, State::claimed, std::memory_order_acquire))
            return false;
        if (auto error = box.order.carry_out()) box.error = std::move(error);
        box.state.store(State::idle, std::memory_order_release);
        return true;
    }

    bool do_side_work(int member) const {
        const auto side_work = side_work_.load(std::memory_order_relaxed);
        return side_work && member < size() && side_work();
    }

    void attend(int member) {
        Mailbox& box = mailboxes_[member];
        is_worker_ = true;
        // The last look is for work that came while this worker still seemed to be there.
        do {
            int64_t leave = 0;
            for (int spins = 0; spins <= spins_before_yielding || microseconds() < leave; ++spins) {
                if (serve(box) || do_side_work(member))
                    spins = 0;
                else
                    relax(spins);
                if (spins == spins_before_yielding) leave = microseconds() + patience_microseconds;
            }
            box.attended = false;
        } while (do_side_work(member) && !box.attended.exchange(true));
        is_worker_ = false;
    }

    void call_in(int member) noexcept {
        Mailbox& box = mailboxes_[member];
        if (box.attended.load() || box.attended.exchange(true)) return;
        try {
            const std::lock_guard lock(arena_mutex_);
            if (!arena_.is_active()) arena_.initialize(std::min(size(), cores_));
            arena_.enqueue([this, member] { attend(member); });
        } catch (const std::exception&) {
            box.attended = false;
        } // without a worker the caller does the work
    }

    void post(int member, const Order& order) noexcept {
        mailboxes_[member].order = order;
        mailboxes_[member].state.store(State::posted, std::memory_order_release);
        call_in(member);
    }

    REEL_GLOBAL static thread_local bool is_worker_ = false;

    const int cores_ = tbb::info::default_concurrency();
    std::atomic<int> size_ = cores_;
    Mailbox* const mailboxes_ = new Mailbox[cores_];
    std::atomic<bool (*)()> side_work_ = nullptr;
    std::mutex arena_mutex_;
    tbb::task_arena arena_;
    alignas(128) std::atomic<bool> busy_ = false;
};

} // namespace reel::detail
