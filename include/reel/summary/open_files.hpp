// The event files that this process has open. They are flushed also when it ends without running destructors.
#pragma once

#include <reel/summary/event_file.hpp>

#include <exception>
#include <memory>
#include <vector>

#include <pthread.h>

namespace reel::detail::board {

template <class OnDemand>
class OpenFiles {
public:
    using File = EventFile<OnDemand>;

    /// Never destroyed, so that a static writer may outlive any other static.
    REEL_EXPORT static OpenFiles& instance() {
        static auto* const files = new OpenFiles;
        return *files;
    }

    /// How many forks lie behind this process. A child must leave its parent's files and threads alone.
    static int generation() { return generation_; }

    struct Opened {
        std::shared_ptr<File> file;
        /// Whether others may have written to the folder.
        bool continues;
    };

    /// Writers on one folder share a file, because TensorBoard's Python loader follows only the newest.
    Opened open(const std::string& folder, std::string_view first_record) {
        const std::lock_guard lock(mutex_);
        std::erase_if(files_, [](const Entry& entry) { return !entry.lock(); });
        for (const Entry& entry : files_)
            if (const auto file = entry.lock(); file && file->is_in(folder)) return {file, true};
        const auto file = std::make_shared<File>(folder, first_record);
        files_.push_back({file, generation_});
        return {file, file->has_older()};
    }

private:
    struct Entry {
        std::weak_ptr<File> file;
        int generation;
        std::shared_ptr<File> lock() const { return generation == generation_ ? file.lock() : nullptr; }
    };

    OpenFiles() {
        ::pthread_atfork(nullptr, nullptr, [] { ++generation_; });
        std::atexit(flush_all);
        earlier_handler_ = std::set_terminate([] {
            flush_all();
            instance().earlier_handler_();
        });
    }

    static void flush_all() {
        const std::lock_guard lock(instance().mutex_);
        for (const Entry& entry : instance().files_)
            if (const auto file = entry.lock()) file->flush_or_report();
    }

    REEL_EXPORT static inline int generation_ = 0;
    Deferred<std::recursive_mutex, OnDemand> mutex_;
    std::vector<Entry> files_;
    std::terminate_handler earlier_handler_;
};

} // namespace reel::detail::board
