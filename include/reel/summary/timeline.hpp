// The profiler's events, and their file in Chrome's trace format.
#pragma once

#include <reel/io/atomic_file.hpp>
#include <reel/io/utf8.hpp>

#include <optional>
#include <vector>

namespace reel::detail {

/// In text that is not UTF-8, every byte outside ASCII becomes U+FFFD.
REEL_ON_DEMAND void append_json_string(std::string& json, std::string_view text) {
    bool ascii = true;
    for (const char c : text) ascii &= (c & 0x80) == 0;
    const bool valid = ascii || is_utf8(text);
    json += '"';
    for (const char c : text) {
        const auto byte = static_cast<unsigned char>(c);
        if (byte < ' ')
            json.append(byte < 16 ? "\\u000" : "\\u001").push_back("0123456789abcdef"[byte % 16]);
        else if (byte > 127 && !valid)
            json += "\\ufffd";
        else
            json.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
    }
    json += '"';
}

template <class OnDemand = void>
class Timeline {
public:
    /// The texts must outlive `write`. Times are in nanoseconds from the start.
    struct Event {
        const char* category;
        /// The last two may be null.
        const std::string *name, *scope, *inputs;
        int64_t start = 0, end = 0, bytes = 0;
        /// At its end; negative if it was not measured.
        int64_t in_use = -1, in_use_on_gpus = -1;
    };
    static constexpr size_t none = ~size_t{0};

    /// It makes the file at once, so that a wrong path is found before the work and not after it.
    Timeline(std::string path, int64_t max_events) : path_(std::move(path)), room_(path_.empty() ? 0 : max_events) {
        if (!path_.empty()) file_.emplace(FileName{"Profiler", path_.c_str()});
        events_.reserve(std::min<size_t>(room_, 1'000'000));
    }

    bool has_room() const { return events_.size() < room_; }
    int64_t dropped() const { return file_ ? dropped_ : 0; }
    Event& operator[](size_t event) { return events_[event]; }

    /// Events are added as they begin, so one that is kept has those around it. Gives its place, or `none`.
    size_t add(const Event& event) {
        if (!has_room()) return ++dropped_, none;
        events_.push_back(event);
        return events_.size() - 1;
    }

    void write() {
        if (!file_) return;
        json_ = R"({"traceEvents":[
{"ph":"M","pid":1,"tid":1,"name":"process_name","args":{"name":"reel"}},
{"ph":"M","pid":1,"tid":1,"name":"thread_name","args":{"name":"profiled thread"}})";
        for (const Event& event : events_) {
            append_slice(event);
            append_counter("host memory", event.in_use, event.end);
            append_counter("GPU memory", event.in_use_on_gpus, event.end);
            if (json_.size() > 1 << 16) flush();
        }
        json_ += "\n]}\n";
        flush();
        file_->commit();
    }

private:
    void flush() {
        file_->write(json_.data(), std::ssize(json_));
        json_.clear();
    }

    void append_time(const char* key, int64_t nanoseconds) {
        json_.append(key).append(std::to_string(nanoseconds / 1000)).append(".");
        json_.append(std::to_string(1000 + nanoseconds % 1000), 1);
    }

    void append_slice(const Event& event) {
        append_time(",\n{\"ph\":\"X\",\"pid\":1,\"tid\":1,\"ts\":", event.start);
        append_time(",\"dur\":", event.end - event.start);
        append_json_string(json_.append(",\"cat\":\"").append(event.category).append("\",\"name\":"), *event.name);
        json_.append(",\"args\":{\"bytes\":").append(std::to_string(event.bytes));
        if (event.scope && !event.scope->empty()) append_json_string(json_ += ",\"scope\":", *event.scope);
        if (event.inputs) append_json_string(json_ += ",\"inputs\":", *event.inputs);
        json_ += "}}";
    }

    void append_counter(const char* name, int64_t bytes, int64_t time) {
        if (bytes < 0) return;
        append_time(",\n{\"ph\":\"C\",\"pid\":1,\"tid\":1,\"ts\":", time);
        json_.append(",\"name\":\"").append(name).append("\",\"args\":{\"bytes\":");
        json_.append(std::to_string(bytes)).append("}}");
    }

    std::string path_, json_;
    size_t room_;
    int64_t dropped_ = 0;
    Deferred<std::optional<AtomicFile>, OnDemand> file_;
    std::vector<Event> events_;
};

} // namespace reel::detail
