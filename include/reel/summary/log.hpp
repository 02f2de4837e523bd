// What stands behind a Writer: its file, its tags and its step. Any thread may call it.
#pragma once

#include <reel/base/function_ref.hpp>
#include <reel/io/other_ranks.hpp>
#include <reel/io/tfrecord_format.hpp>
#include <reel/runtime/ticker.hpp>
#include <reel/summary/channel.hpp>
#include <reel/summary/messages.hpp>
#include <reel/summary/open_files.hpp>

#include <climits>
#include <map>
#include <optional>

namespace reel::detail::board {

/// A kind of summary. The address tells them apart.
struct Kind {
    const char* op;
    const char* name;
};

/// Writes the fields of a message.
using Fields = FunctionRef<Message&>;

template <class OnDemand>
class Log final : public Channel {
public:
    [[gnu::cold]] Log(const char* folder, double flush_seconds) : flushes_at_once_(flush_seconds == 0) {
        if (!(flush_seconds >= 0)) fail(writer_name, "flush_seconds must be 0 or more, not ", flush_seconds);
        if (!*folder) fail(writer_name, "the folder's name is empty; \".\" is the current one");
        if (is_mute) return;
        const FileName name{writer_name, folder};
        make_folder(name);
        char resolved[PATH_MAX];
        if (!::realpath(folder, resolved)) name.fail_with_errno("find it");
        folder_ = resolved;
        put_version(2);
        opened_ = Files::instance().open(folder_, records_);
        if (!flushes_at_once_) ticker_.emplace(flush_seconds, Flush{opened_.file.get()});
    }

    /// On all ranks but the first. It then has no file, and must be given nothing to write.
    const bool is_mute = leaves_files_to_rank_0();

    const std::string& folder() const { return folder_; }
    bool is_inherited() const override { return generation_ != Files::generation(); }

    /// `value` writes what a Summary.Value holds beside its tag.
    void add(const Kind& kind, std::string_view tag, int64_t step, Fields value) {
        const auto lock = begin(kind.op);
        Series& series = series_of(kind, tag);
        put_replacing(opened_.continues && !series.started, step, [&](Message& event) {
            event.nested(field::Event::summary, [&] {
                event.nested(field::Summary::value, [&] {
                    event.bytes(field::Value::tag, series.tag);
                    value(event);
                });
            });
        });
        commit();
        series.started = true;
    }

    void add_graph(const char* op, std::string_view graph_def) {
        const auto lock = begin(op);
        put_replacing(std::exchange(has_graph_, true) || opened_.continues, 0,
                      [&](Message& event) { event.bytes(field::Event::graph_def, graph_def); });
        commit();
    }

    void add_restart(const char* op, int64_t step) {
        constexpr int start = 1;
        const auto lock = begin(op);
        // Twice, since the Python loader takes the first of a run for its beginning.
        for (int i = 0; i < 2; ++i)
            put(step, [](Message& event) {
                event.nested(field::Event::session_log, [&] { event.integer(field::SessionLog::status, start); });
            });
        commit();
    }

    /// Prints the message, unless there has been one about that tag.
    void notice(const Kind& kind, std::string_view tag, const std::string& message) {
        const auto lock = begin(kind.op);
        Series& series = series_of(kind, tag);
        if (std::exchange(series.noticed, true)) return;
        std::fprintf(stderr, "reel: %s: \"%s\" %s\n", kind.op, series.tag.c_str(), message.c_str());
    }

    bool has(const Kind& kind, std::string_view tag) {
        const auto lock = begin(kind.op);
        return series_of(kind, tag).started;
    }

    void set_step(int64_t step) {
        const auto lock = begin("summary::set_step");
        step_ = step;
    }
    int64_t step(const char* op) {
        const auto lock = begin(op);
        if (!step_) fail(op, "has no step; pass one, or call set_step on the writer first");
        return *step_;
    }

    void require_open(const char* op) { const auto lock = begin(op); }

    void flush() override {
        if (is_mute) return;
        const auto lock = begin("summary::flush");
        opened_.file->flush();
    }
    void flush_or_report() noexcept override {
        if (is_inherited()) return;
        const std::lock_guard lock(mutex_);
        if (opened_.file) opened_.file->flush_or_report();
    }
    void close() override {
        if (is_inherited()) return;
        const std::lock_guard lock(mutex_);
        ticker_.reset();
        if (const auto file = std::move(opened_.file)) file->flush();
    }

private:
    using Files = OpenFiles<OnDemand>;
    using Mutex = Deferred<std::mutex, OnDemand>;

    struct Flush {
        EventFile<OnDemand>* file;
        /// After a failure the next summary tries again, and throws.
        void operator()() const { file->try_flush(); }
    };

    struct Series {
        const Kind* kind;
        /// As the file has it.
        std::string tag;
        bool started = false, noticed = false;
    };

    std::unique_lock<Mutex> begin(const char* op) {
        if (is_inherited()) fail(op, "the writer belongs to the parent process; make another after the fork");
        std::unique_lock lock(mutex_);
        if (!opened_.file) fail(op, "the writer of ", folder_, " is closed");
        records_.clear();
        return lock;
    }

    /// TensorBoard knows one kind of summary for a tag, so a second kind gets its name added.
    Series& series_of(const Kind& kind, std::string_view tag) {
        auto found = series_.find(tag);
        if (found == series_.end()) {
            const std::string shown = tag.empty() ? "unnamed" : legible(tag);
            if (shown != tag) return series_of(kind, shown);
            found = series_.emplace(shown, Series{&kind, shown}).first;
        }
        const bool same_kind = std::string_view(found->second.kind->name) == kind.name;
        return same_kind ? found->second : series_of(kind, found->first + '/' + kind.name);
    }

    void put(int64_t step, Fields fields) {
        timespec now{};
        ::clock_gettime(CLOCK_REALTIME, &now);
        event_.clear();
        Message event(event_);
        event.real(field::Event::wall_time, static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) * 1e-9);
        event.integer(field::Event::step, step);
        fields(event);
        if (std::ssize(event_) > tfrecord::longest_payload)
            fail(writer_name, "a summary must be under 2 GiB, but this has ", event_.size(), " bytes");
        tfrecord::frame(event_, [&](std::string_view piece) { records_.append(piece); });
    }
    void put_version(int version) {
        put(0, [&](Message& event) { event.bytes(field::Event::file_version, joined("brain.Event:", version)); });
    }
    /// The fast loader drops a tag's points from a step on when that step comes again. The Python loader does so only
    /// in files of version 1, and only if the summary before had a higher step.
    void put_replacing(bool has_earlier, int64_t step, Fields fields) {
        if (!has_earlier || step == INT64_MAX) return put(step, fields);
        put_version(1);
        put(step + 1, [](Message& event) { event.bytes(field::Event::summary, ""); });
        put(step, fields);
        put_version(2);
    }
    void commit() {
        opened_.file->append(records_);
        if (flushes_at_once_) opened_.file->flush();
    }

    std::string folder_;
    const bool flushes_at_once_;
    const int generation_ = Files::generation();
    Mutex mutex_;
    std::map<std::string, Series, std::less<>> series_;
    std::optional<Deferred<int64_t, OnDemand>> step_;
    bool has_graph_ = false;
    /// Kept for their memory.
    std::string event_, records_;
    typename Files::Opened opened_;
    std::optional<Ticker<Flush>> ticker_;
};

} // namespace reel::detail::board
