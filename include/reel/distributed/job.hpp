// This process's part in a job: joining it, waiting for the other ranks, checking that all do the same, and leaving.
#pragma once

#include <reel/distributed/cores.hpp>
#include <reel/distributed/watchdog.hpp>
#include <reel/runtime/threads.hpp>

#include <array>
#include <optional>
#include <unistd.h>

namespace reel::detail::ranks {

/// What may differ between the ranks of a collective.
using Numbers = std::array<double, 16>;

/// Every collective starts with an exchange of these, so no data move unless all ranks do the same.
struct Announcement {
    /// Such as "all_reduce(sum) of f32 [2, 3]".
    std::array<char, 256> call = {};
    Numbers numbers = {};
};

/// A rank whose value is not the most common one, and a rank that has that. They are the same if all agree.
template <class T>
std::pair<int, int> odd_one_out(const std::vector<T>& values) {
    const auto differing_from = [&](const T& one) {
        return std::ranges::find_if(values, [&](const T& other) { return other != one; });
    };
    if (differing_from(values[0]) == values.end()) return {0, 0};
    const auto usual =
        std::ranges::max_element(values, {}, [&](const T& one) { return std::ranges::count(values, one); });
    return {differing_from(*usual) - values.begin(), usual - values.begin()};
}

inline const char* variable(const char* name) {
    return std::getenv(name); // NOLINT(concurrency-mt-unsafe): reel sets none
}

class Job {
public:
    /// Never destroyed, since users' static objects may need it.
    REEL_EXPORT static Job& instance() {
        static auto* const job = new Job;
        return *job;
    }

    int rank = 0, size = 1, local_rank = 0, local_size = 1;
    /// How many collectives have started.
    std::atomic<int64_t> turns = 0;
    distributed::Timeouts timeouts = timeouts_from_environment();
    /// Collectives start in one order on each of these. The two halves of a reduction have one each, because the ranks
    /// interleave them differently.
    MPI_Comm control = MPI_COMM_NULL, scattering = MPI_COMM_NULL, gathering = MPI_COMM_NULL;

    /// One collective at a time, from its announcement to its end.
    class Turn {
    public:
        Turn(Job& job, std::string call, const Numbers& numbers = {})
            : job_(job), call_(std::move(call)), all_(job.size) {
            if (job.has_left_) fail(who, call_, " comes after main() has ended");
            if (job.is_taken_.exchange(true))
                fail(who, "rank ", job.rank, " is at ", call_,
                     ", but an earlier collective or backward() has not ended; it threw, or runs on another thread");
            ++job.turns;
            call_.copy(own_.call.data(), own_.call.size() - 1);
            own_.numbers = numbers;
            REEL_MPI(MPI_Iallgather, &own_, sizeof own_, MPI_BYTE, all_.data(), sizeof own_, MPI_BYTE, job.control,
                     &request_);
        }
        Turn(const Turn&) = delete;
        Turn& operator=(const Turn&) = delete;
        /// After any other error the ranks are out of step, so no collective may follow.
        ~Turn() { job_.is_taken_ = !was_refused_ && std::uncaught_exceptions() > exceptions_; }

        bool have_all_come() { return has_finished(request_); }
        /// Once all have come: empty if they do the same.
        std::string disagreement() const {
            std::vector<std::string_view> calls;
            calls.reserve(all_.size());
            for (const Announcement& one : all_) calls.emplace_back(one.call.data());
            const auto [odd, usual] = odd_one_out(calls);
            return odd == usual
                       ? ""
                       : joined("rank ", odd, " is at ", calls[odd], ", but rank ", usual, " is at ", calls[usual]);
        }
        /// Waits for all ranks. If they differ, each throws the same error, and the group stays usable.
        void agree() {
            wait([&] { return have_all_come(); });
            const std::string problem = disagreement();
            was_refused_ = !problem.empty();
            if (was_refused_) fail(who, problem);
        }
        const Numbers& numbers_of(int rank) const { return all_[rank].numbers; }

        void wait(const auto& is_done) const { job_.wait(call_, is_done); }
        void wait_for(MPI_Request& request) const {
            wait([&] { return has_finished(request); });
        }

    private:
        Job& job_;
        std::string call_;
        Announcement own_;
        std::vector<Announcement> all_;
        MPI_Request request_ = MPI_REQUEST_NULL;
        int exceptions_ = std::uncaught_exceptions();
        bool was_refused_ = false;
    };

    static void require_valid(const distributed::Timeouts& limits) {
        if (!(limits.idle > 0 && limits.busy > 0))
            fail(who, "timeouts must be positive, not ", limits.idle, " and ", limits.busy);
    }

private:
    Job() {
        int is_started = 0, threading = 0;
        MPI_Initialized(&is_started);
        if (!is_started && !variable("PMIX_RANK") && !variable("OMPI_COMM_WORLD_SIZE")) {
            require_no_strangers();
            return;
        }
        owns_mpi_ = !is_started;
        if (owns_mpi_) start_mpi();
        REEL_MPI(MPI_Query_thread, &threading);
        if (threading < MPI_THREAD_MULTIPLE)
            fail(who, "MPI was started without MPI_THREAD_MULTIPLE; ask MPI_Init_thread for it, or leave that to reel");
        REEL_MPI(MPI_Comm_rank, MPI_COMM_WORLD, &rank);
        REEL_MPI(MPI_Comm_size, MPI_COMM_WORLD, &size);
        MPI_Comm questions = MPI_COMM_NULL;
        for (MPI_Comm* channel : {&control, &scattering, &gathering, &questions}) {
            REEL_MPI(MPI_Comm_dup, MPI_COMM_WORLD, channel);
            REEL_MPI(MPI_Comm_set_errhandler, *channel, MPI_ERRORS_RETURN);
        }
        share_the_host();
        watchdog_.emplace(questions, rank, size);
        arrange_the_end();
    }

    static distributed::Timeouts timeouts_from_environment() {
        const char* const text = variable("REEL_TIMEOUT");
        if (!text) return {};
        char* end = nullptr;
        const double seconds = std::strtod(text, &end);
        if (*end || !(seconds > 0)) fail(who, "REEL_TIMEOUT must be a positive number of seconds, not \"", text, "\"");
        return {seconds, seconds};
    }

    /// Open MPI starts as a group of one under a launcher that does not speak PMIx.
    static void require_no_strangers() {
        for (const char* const name : {"SLURM_STEP_NUM_TASKS", "PMI_SIZE"})
            if (const char* const count = variable(name); count && std::string_view(count) != "1")
                fail(who, count, " processes were started (", name,
                     ") that cannot find each other, so each would train alone; use srun --mpi=pmix, or Open MPI's "
                     "mpirun");
    }

    /// It waits for all ranks, and until it returns none can be asked why it is late.
    void start_mpi() const {
        std::timed_mutex starting;
        std::unique_lock lock(starting);
        const std::jthread timer([&] {
            constexpr double year = 3e7;
            if (std::unique_lock(starting, std::chrono::duration<double>(std::clamp(timeouts.busy, 30.0, year))))
                return;
            std::fputs("reel: not all ranks have made their distributed::Group in time; ending the job\n", stderr);
            std::_Exit(1);
        });
        int threading = 0;
        const int status = MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &threading);
        lock.unlock();
        check(status, "MPI_Init_thread");
    }

    void share_the_host() {
        MPI_Comm host = MPI_COMM_NULL;
        REEL_MPI(MPI_Comm_split_type, control, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &host);
        REEL_MPI(MPI_Comm_rank, host, &local_rank);
        REEL_MPI(MPI_Comm_size, host, &local_size);
        const cpu_set_t own = allowed_cores();
        std::vector<cpu_set_t> all(local_size);
        REEL_MPI(MPI_Allgather, &own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, host);
        REEL_MPI(MPI_Comm_free, &host);
        const auto cores = static_cast<int>(share_of_cores(all, local_rank, quota_of_cores()));
        is_crowded_ = cores == 0;
        set_num_threads(std::clamp(cores, 1, get_num_threads()));
        if (rank == 0 && variable("PRTE_LAUNCHED") && is_bound_narrowly(own, local_size, allowed_cores(getppid())))
            std::fputs("reel: mpirun has bound the ranks to a few of the cores; with --bind-to none they share all\n",
                       stderr);
    }

    void arrange_the_end() {
        std::set_terminate([] {
            const std::exception_ptr error = std::current_exception();
            end_job(
                joined("rank ", instance().rank, error ? " threw: " + message_of(error) : " called std::terminate"));
        });
        on_exit([](int status, void* job) { static_cast<Job*>(job)->at_exit(status); }, this);
        // MPI_Finalize starts by deleting this attribute, whoever calls it.
        int key = 0;
        const auto at_finalize = [](MPI_Comm, int, void* job, void*) {
            return static_cast<Job*>(job)->leave(), MPI_SUCCESS;
        };
        REEL_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, at_finalize, &key, nullptr);
        REEL_MPI(MPI_Comm_set_attr, MPI_COMM_SELF, key, this);
    }

    void at_exit(int status) {
        if (has_left_ || getpid() != process_) return;
        if (status != 0 && size > 1) end_job(joined("rank ", rank, " exited with status ", status), status);
        leave();
        if (owns_mpi_) MPI_Finalize();
    }

    /// Leaving is a collective too, so a rank that leaves early is noticed.
    void leave() {
        if (has_left_) return;
        if (is_taken_) end_job(joined("rank ", rank, " exited inside a collective or backward()"));
        std::cout.flush();
        std::fflush(nullptr);
        Turn turn(*this, "the end of its program");
        turn.wait([&] { return turn.have_all_come(); });
        if (const std::string problem = turn.disagreement(); !problem.empty()) end_job(problem);
        has_left_ = true;
        watchdog_.reset();
    }

    /// Spins only briefly, and only on a core of its own. Later it sleeps for a small part of the time so far.
    void wait(const std::string& call, const auto& is_done) {
        if (is_done()) return;
        const double start = seconds_now(), spinning = is_crowded_ ? 0 : 100e-6, yielding = is_crowded_ ? 1e-3 : 10e-3;
        watchdog_->is_waiting = true;
        while (!is_done()) {
            const double waited = seconds_now() - start;
            if (waited > Watchdog::pause) watchdog_->look_around(call, start, timeouts);
            if (waited > yielding)
                std::this_thread::sleep_for(std::chrono::duration<double>(std::min(waited / 256, 1e-3)));
            else if (waited > spinning)
                std::this_thread::yield();
        }
        watchdog_->is_waiting = false;
    }

    std::optional<Watchdog> watchdog_;
    std::atomic<bool> is_taken_ = false;
    bool owns_mpi_ = false, is_crowded_ = false, has_left_ = false;
    /// A forked child runs the same exit handlers.
    pid_t process_ = getpid();
};

using Turn = Job::Turn;

} // namespace reel::detail::ranks
