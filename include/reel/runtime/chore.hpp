// Background work. The threads that run kernels do it while they have no kernel to run, so it never oversubscribes the
// cores. Whoever needs its result does the work if none of them has, so progress never depends on a worker.
#pragma once

#include <reel/base/config.hpp>

#include <atomic>

namespace reel::detail {

/// Unwinds a step of a chore whose results are no longer wanted.
struct Cancelled {};

class Chore {
public:
    /// `parent` is the chore whose steps wait for this one's results. `hands` threads can work on it at once.
    Chore(const Chore* parent, int hands) : parent_(parent), hands_(hands) {}
    Chore(const Chore&) = delete;
    Chore& operator=(const Chore&) = delete;

    void cancel() { cancelled_ = true; }
    void stop_if_cancelled() const {
        for (const Chore* chore = this; chore; chore = chore->parent_)
            if (chore->cancelled_.load(std::memory_order_relaxed)) throw Cancelled();
    }

    /// Tells idle threads that there may be a step to take.
    void offer();
    /// Ends the offer, and waits for the steps that others are taking.
    void withdraw();
    /// For a thread that waits for a result: takes a step of a chore that feeds this one, or else lets time pass.
    /// `turns` counts the idle calls in a row.
    void help_or_wait(int& turns);

protected:
    ~Chore() = default;

private:
    friend class ChoreBoard;
    /// Does a bounded piece of the work, or gives false if there is none now.
    virtual bool step() noexcept = 0;

    const Chore* parent_;
    int hands_;
    std::atomic<bool> cancelled_ = false;
    // The board's, and apart from what every element reads.
    alignas(64) std::atomic<int> takers_ = 0;
    uint64_t offers_ = 0;
    bool listed_ = false, withdrawn_ = false;
    Chore* next_ = nullptr;
};

} // namespace reel::detail

#if REEL_DEFINITIONS
#include <reel/runtime/spin_lock.hpp>

#include <cstdlib>
#include <mutex>

namespace reel::detail {

/// The chores that may have a step to take, the one whose turn is next first.
class ChoreBoard {
public:
    void offer(Chore& chore) {
        std::unique_lock lock(mutex_);
        ++chore.offers_;
        if (chore.withdrawn_) return;
        if (!chore.listed_) list(chore);
        const int hands = hands_ + takers_;
        lock.unlock();
        [[maybe_unused]] static const int closes_at_exit = std::atexit([] { instance().close(); });
        Team::instance().summon(hands, [] { return instance().take_step(nullptr); });
    }

    void withdraw(Chore& chore) {
        {
            const std::lock_guard lock(mutex_);
            chore.withdrawn_ = true;
            if (chore.listed_) unlist(chore);
        }
        for (int turns = 0; chore.takers_.load(std::memory_order_acquire) > 0;) wait(turns);
        const std::lock_guard lock(mutex_);
        chore.withdrawn_ = false;
    }

    /// Of any chore, or of one that feeds `waiting`. Waits then lead only upstream, so they form no cycle.
    bool take_step(const Chore* waiting) {
        if (!first_.load(std::memory_order_relaxed)) return false;
        std::unique_lock lock(mutex_);
        Chore* chore = first_;
        while (chore && waiting && !feeds(*chore, *waiting)) chore = chore->next_;
        if (!chore) return false;
        // Counted first, so that `close` either sees this step or prevents it.
        if (++takers_; closed_ && !waiting) return --takers_, false;
        unlist(*chore);
        if (chore->hands_ > 1) list(*chore);
        const uint64_t offers = chore->offers_;
        ++chore->takers_;
        lock.unlock();
        const bool worked = chore->step();
        lock.lock();
        const bool has_more = (worked || chore->offers_ != offers) && !chore->withdrawn_;
        if (has_more != chore->listed_) has_more ? list(*chore) : unlist(*chore);
        --takers_;
        --chore->takers_;
        return true;
    }

    /// Naps grow with the wait, from 50 µs to 50 ms, so that a process whose input is blocked is seen to be idle.
    static void wait(int& turns) {
        constexpr int turns_before_sleeping = 2 * Team::spins_before_yielding;
        constexpr int naps_of_a_length = 64, most_doublings = 10;
        if (turns < turns_before_sleeping) return Team::relax(turns++);
        const int doublings = (turns - turns_before_sleeping) / naps_of_a_length;
        if (doublings < most_doublings) ++turns;
        const timespec nap{0, 50'000L << doublings};
        nanosleep(&nap, nullptr);
    }

    /// Never destroyed, as the team is not.
    REEL_EXPORT static ChoreBoard& instance() {
        static auto* const board = new ChoreBoard; // NOLINT(bugprone-unhandled-exception-at-new)
        return *board;
    }

private:
    /// `exit` destroys the program's globals but no iterator on the stack, whose steps may be using them. The wait has
    /// an end, because a step may be blocked, or be the one that called `exit`.
    void close() {
        constexpr int64_t patience_microseconds = 2'000'000;
        closed_ = true;
        const int64_t deadline = Team::microseconds() + patience_microseconds;
        for (int turns = 0; takers_ > 0 && Team::microseconds() < deadline;) wait(turns);
    }

    static bool feeds(const Chore& chore, const Chore& other) {
        return chore.parent_ && (chore.parent_ == &other || feeds(*chore.parent_, other));
    }

    void list(Chore& chore) {
        chore.listed_ = true;
        chore.next_ = nullptr;
        hands_ += chore.hands_;
        if (last_)
            last_->next_ = &chore;
        else
            first_ = &chore;
        last_ = &chore;
    }

    void unlist(Chore& chore) {
        chore.listed_ = false;
        hands_ -= chore.hands_;
        Chore* before = nullptr;
        for (Chore* other = first_; other != &chore; other = other->next_) before = other;
        if (before)
            before->next_ = chore.next_;
        else
            first_ = chore.next_;
        if (last_ == &chore) last_ = before;
    }

    SpinLock mutex_;
    std::atomic<Chore*> first_ = nullptr;
    Chore* last_ = nullptr;
    /// Threads that the listed chores could use, and threads that are in a step.
    int hands_ = 0;
    std::atomic<int> takers_ = 0;
    std::atomic<bool> closed_ = false;
};

REEL_DEFINE void Chore::offer() {
    if (Team::instance().size() > 1) ChoreBoard::instance().offer(*this);
}

REEL_DEFINE void Chore::withdraw() { ChoreBoard::instance().withdraw(*this); }

REEL_DEFINE void Chore::help_or_wait(int& turns) {
    stop_if_cancelled();
    if (ChoreBoard::instance().take_step(this))
        turns = 0;
    else
        ChoreBoard::wait(turns);
}

} // namespace reel::detail
#endif
