// Finds the rank that keeps the others waiting. A rank that has waited for a while asks all others what they do, and a
// thread of each answers. Nothing is sent while nobody waits.
#pragma once

#include <reel/distributed/mpi.hpp>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <ctime>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace reel::distributed {

/// For how many seconds a rank may keep another waiting, before the job is ended.
struct Timeouts {
    /// If it uses no processor time: it sleeps, is blocked, was stopped or cannot be reached.
    double idle = 600;
    /// If it computes, as one does that evaluates or saves.
    double busy = 6 * 3600;
};

} // namespace reel::distributed

namespace reel::detail::ranks {

class Watchdog {
public:
    /// Between two looks of the thread, and before a waiting rank asks again.
    static constexpr double pause = 0.2;

    Watchdog(MPI_Comm channel, int rank, int size)
        : channel_(channel), rank_(rank), peers_(size), thread_([this] { run(); }) {}
    ~Watchdog() {
        std::unique_lock lock(mutex_);
        stops_ = true;
        lock.unlock();
        wake_.notify_one();
        thread_.join();
    }

    /// Set while this rank waits for others.
    std::atomic<bool> is_waiting = false;

    /// Called again and again by a rank that has waited in `call` since `start`. Ends the job if that is too long.
    void look_around(const std::string& call, double start, const distributed::Timeouts& limits) {
        const double now = seconds_now();
        if (now - last_look_ < pause) return;
        // If this rank was paused itself, as when a whole job is suspended, the others are not to blame.
        const bool starts_anew = last_look_ < start || now - last_look_ > 25 * pause;
        last_look_ = now;
        take_answers(now);
        const auto blame = [&](int rank, const char* what, double limit) {
            end_job(joined("rank ", rank, " has stalled: it ", what, " for ", limit, " s, while rank ", rank_,
                           " waited in ", call, " (REEL_TIMEOUT or Group::set_timeouts sets the limit)"));
        };
        bool all_wait = true;
        for (int rank = 0; rank < std::ssize(peers_); ++rank) {
            if (rank == rank_) continue;
            Peer& peer = peers_[rank];
            if (starts_anew) peer.answered = peer.active = peer.waited = now;
            if (now - peer.answered > limits.idle + 3 * pause)
                blame(rank, "is stopped or cut off, and has not answered", limits.idle);
            if (peer.answered - peer.active > limits.idle) blame(rank, "has done nothing", limits.idle);
            if (peer.answered - peer.waited > limits.busy)
                blame(rank, peer.active == peer.answered ? "has been busy elsewhere" : "has done nothing", limits.busy);
            all_wait &= peer.waited == peer.answered && now - peer.answered < 5 * pause;
            if (!std::exchange(peer.is_asked, true)) send(rank, question);
        }
        if (starts_anew || !all_wait) all_wait_since_ = now;
        if (now - all_wait_since_ > std::max(limits.idle, 60.0))
            end_job(joined("all ranks answer, but ", call, " does not finish on rank ", rank_, "; check the network"));
    }

private:
    /// A message is nothing but its tag.
    enum Message : std::uint8_t { question, waiting, busy, idle };

    /// When it last said anything, anything but `idle`, and `waiting`.
    struct Peer {
        double answered = 0, active = 0, waited = 0;
        bool is_asked = false;
    };

    void send(int rank, Message message) const {
        MPI_Request request = MPI_REQUEST_NULL;
        REEL_MPI(MPI_Isend, nullptr, 0, MPI_BYTE, rank, message, channel_, &request);
        REEL_MPI(MPI_Request_free, &request);
    }

    /// Calls `f(rank)` for each such message that has come.
    void receive(Message message, const auto& f) const {
        // A probe that finds nothing lets MPI read what has arrived, so the second may find it.
        for (int misses = 0; misses < 2;) {
            int found = 0;
            MPI_Status status;
            REEL_MPI(MPI_Iprobe, MPI_ANY_SOURCE, message, channel_, &found, &status);
            misses += !found;
            if (!found) continue;
            REEL_MPI(MPI_Recv, nullptr, 0, MPI_BYTE, status.MPI_SOURCE, message, channel_, MPI_STATUS_IGNORE);
            f(status.MPI_SOURCE);
        }
    }

    void take_answers(double now) {
        for (const Message answer : {waiting, busy, idle})
            receive(answer, [&](int rank) {
                Peer& peer = peers_[rank];
                peer.is_asked = false;
                peer.answered = now;
                if (answer != idle) peer.active = now;
                if (answer == waiting) peer.waited = now;
            });
    }

    static double seconds_of(clockid_t clock) {
        timespec time{};
        clock_gettime(clock, &time);
        return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
    }

    void run() {
        constexpr double least_work = pause / 200;
        double used = 0, worked = seconds_now();
        std::unique_lock lock(mutex_);
        while (!wake_.wait_for(lock, std::chrono::duration<double>(pause), [&] { return stops_; })) {
            const double now = seconds_now();
            const double by_others = seconds_of(CLOCK_PROCESS_CPUTIME_ID) - seconds_of(CLOCK_THREAD_CPUTIME_ID);
            if (by_others - std::exchange(used, by_others) > least_work) worked = now;
            receive(question, [&](int rank) {
                send(rank, is_waiting ? waiting : now - worked < 3 * pause ? busy : idle);
            });
        }
    }

    MPI_Comm channel_;
    int rank_;
    std::vector<Peer> peers_;
    double last_look_ = 0, all_wait_since_ = 0;

    std::mutex mutex_;
    std::condition_variable wake_;
    bool stops_ = false;
    std::thread thread_;
};

} // namespace reel::detail::ranks
