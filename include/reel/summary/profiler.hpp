#pragma once

#include <reel/io/path.hpp>
#include <reel/summary/profile.hpp>

namespace reel {
namespace summary {

struct ProfilerOptions {
    /// A file for the timeline, in Chrome's trace format, which Perfetto opens. There is none if it is empty.
    io::Path trace = "";
    /// The timeline keeps this many events, the first ones.
    int64_t max_events = 200'000;
    /// Waits for the GPU after each op, so that an op's time has its kernels'. Otherwise it is the host's time alone.
    bool synchronize = true;
};

} // namespace summary

namespace detail {

struct ProfileSession {
    virtual summary::Profile stop() = 0;
    /// Stops and prints, unless it has stopped, and frees the session.
    virtual void close() noexcept = 0;

protected:
    ~ProfileSession() = default;
};

ProfileSession* start_profile(const summary::ProfilerOptions& options);

} // namespace detail

namespace summary {

/// While one lives, it measures what this thread does. At its end it prints the profile to `std::cout` and writes the
/// trace, unless `stop` was called. It must end on the thread that made it.
class Profiler {
public:
    template <class Options = ProfilerOptions>
    [[nodiscard]] explicit Profiler(const std::type_identity_t<Options>& options = {})
        : session_(detail::start_profile(options)) {}
    Profiler(const Profiler&) = delete;
    Profiler& operator=(const Profiler&) = delete;
    ~Profiler() { session_->close(); }

    /// Writes the trace and prints nothing. If the trace cannot be written it throws, and a second call gives the
    /// profile.
    template <class Result = Profile>
    Result stop() {
        return session_->stop();
    }

private:
    detail::ProfileSession* session_;
};

} // namespace summary
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/summary/recorder.hpp>

#include <iostream>

namespace reel::detail {

template <class OnDemand = void>
class RecordedSession final : public ProfileSession {
public:
    explicit RecordedSession(const summary::ProfilerOptions& options)
        : timeline_(options.trace.c_str(), options.max_events), recorder_(timeline_, options.synchronize) {
        observer = &recorder_;
    }

    summary::Profile stop() override {
        if (running_) {
            if (observer != &recorder_)
                fail("Profiler", "must stop where it started: on the same thread, and not inside a table");
            observer = nullptr;
            running_ = false;
            profile_ = recorder_.finish();
            timeline_.write();
        }
        return profile_;
    }

    void close() noexcept override {
        const bool prints = running_;
        try {
            if (prints) stop();
        } catch (const std::exception& error) {
            std::cerr << error.what() << '\n';
        }
        // Its thread would go on calling it.
        if (running_) return;
        try {
            if (prints) std::cout << profile_ << std::flush;
        } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): a stream that is set to throw has failed
        }
        delete this;
    }

private:
    Timeline<OnDemand> timeline_;
    Recorder<OnDemand> recorder_;
    Deferred<summary::Profile, OnDemand> profile_;
    bool running_ = true;
};

REEL_BEGIN_OPS(Profiler)
REEL_OP(ProfileSession*) start_profile(const summary::ProfilerOptions& options) {
    refuse_in_trace("Profiler", "start it outside, where it sees the graph's kernels");
    if (observer) fail("Profiler", "this thread is being profiled already, or is making a table; stop that first");
    if (options.max_events < 0) fail("Profiler", "max_events must not be negative, but is ", options.max_events);
    return new RecordedSession<OnDemand>(options);
}
REEL_END_OPS(Profiler)

} // namespace reel::detail
#endif
