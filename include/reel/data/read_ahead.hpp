// The one stream that works in the background: it serves prefetch, parallel map and parallel interleave.
#pragma once

#include <reel/core/apply.hpp>
#include <reel/data/placing.hpp>
#include <reel/data/source.hpp>

#include <list>
#include <mutex>

namespace reel::detail::pipeline {

/// The most elements that a worker takes at once.
inline constexpr int64_t longest_run = 32;

/// Reads runs of its input ahead of its reader, calls `work(element, index)` on their elements on several threads, and
/// gives them in order, with errors in their places.
template <class Work>
class ReadAhead final : public Stream, Chore {
public:
    struct Limits {
        int workers;
        /// Of what waits or is being made.
        int64_t runs, elements;
    };

    ReadAhead(const Source& input, Context context, Limits limits, Work work)
        : Chore(context.chore, limits.workers), limits_(limits),
          longest_(input.generates ? 1 : std::clamp<int64_t>(limits.elements / 4, 1, longest_run)),
          work_(std::move(work)) {
        context.chore = this;
        input_ = input.open(context);
    }
    ~ReadAhead() override {
        cancel();
        withdraw();
    }

    void expect_batches(int64_t size) override {
        if (limits_.workers > 1) tables_.size = size;
    }

    void exchange(Archive& archive) override {
        withdraw();
        current_.outcomes.erase(current_.outcomes.begin(), current_.outcomes.begin() + std::exchange(taken_, 0));
        ahead_in_current_ = ahead_ = 0;
        for (; !runs_.empty(); runs_.pop_front())
            for (Outcome& outcome : runs_.front().outcomes) current_.outcomes.push_back(std::move(outcome));
        current_.outcomes.resize(archive.count(current_.outcomes.size()));
        for (Outcome& outcome : current_.outcomes) outcome.exchange(archive);
        archive.number(index_);
        input_->exchange(archive);
    }

private:
    struct Outcome {
        Element element;
        std::exception_ptr error;

        void exchange(Archive& archive) {
            if (archive.flag(!error)) return archive.present_element(element);
            std::string message = "dataset: an element could not be made";
            try {
                if (error) std::rethrow_exception(error);
            } catch (const std::exception& thrown) {
                message = thrown.what();
            } catch (...) { // NOLINT(bugprone-empty-catch): it has no message of its own
            }
            archive.text(message);
            if (archive.restoring()) error = std::make_exception_ptr(Error(message));
        }
    };

    struct Run {
        std::vector<Outcome> outcomes;
        bool done = false;
    };

    bool advance(Element& element) override {
        for (int turns = 0; taken_ == current_.outcomes.size();) {
            std::unique_lock lock(mutex_);
            if (runs_.empty() && ended_) return false;
            if (!runs_.empty() && runs_.front().done) {
                current_ = std::move(runs_.front());
                taken_ = 0;
                runs_.pop_front();
                // All but its first element count as ahead until the next run is taken.
                ahead_ -=
                    current_.outcomes.empty() ? 0 : 1 + std::exchange(ahead_in_current_, current_.outcomes.size() - 1);
                lock.unlock();
                offer();
                fetch(current_);
            } else if (!make_run(lock)) {
                // Watching a counter leaves the lock to those who work.
                const uint64_t seen = changes_;
                lock.unlock();
                while (changes_ == seen) help_or_wait(turns);
            }
        }
        Outcome outcome = std::move(current_.outcomes[taken_++]);
        if (outcome.error) std::rethrow_exception(outcome.error);
        element = std::move(outcome.element);
        return true;
    }

    bool step() noexcept override {
        try {
            stop_if_cancelled();
            std::unique_lock lock(mutex_);
            return make_run(lock);
        } catch (...) {
            return false; // cancelled, or out of memory before anything was read, which the reader will meet too
        }
    }

    /// Takes the lock held, and gives it back held.
    bool make_run(std::unique_lock<SpinLock>& lock) {
        if (reading_ || ended_ || working_ == limits_.workers || std::ssize(runs_) >= limits_.runs ||
            ahead_ + run_length_ > limits_.elements)
            return false;
        std::vector<Outcome> outcomes(run_length_);
        Run& run = runs_.emplace_back();
        ahead_ += run_length_;
        reading_ = true;
        ++working_;
        lock.unlock();

        const Setting as_opened(recording, recording_);
        const int64_t start = longest_ > 1 ? Team::microseconds() : 0, first = index_;
        const bool ended = !read(outcomes);
        if (limits_.workers > 1) {
            lock.lock();
            finish_reading(ended);
            lock.unlock();
            offer();
        }
        work_on(outcomes, first);
        const int64_t elapsed = longest_ > 1 ? Team::microseconds() - start : 0;

        lock.lock();
        if (limits_.workers == 1) finish_reading(ended);
        // Passing work between cores takes about a microsecond, so quick elements travel together.
        constexpr int64_t run_microseconds = 100;
        const int64_t fitting = run_microseconds * std::ssize(outcomes) / (elapsed + 1);
        run_length_ = std::clamp<int64_t>(fitting, 1, std::min(2 * run_length_, longest_));
        run = {std::move(outcomes), true};
        --working_;
        ++changes_;
        return true;
    }

    /// Another core has made the elements. Asking for all of them at once overlaps the waits.
    static void fetch(const Run& run) {
        for (const Outcome& outcome : run.outcomes) {
            if (!outcome.element.record || outcome.element.row != Element::whole) continue;
            for (const Tensor& component : outcome.element.record->components) {
                const auto* const array = reinterpret_cast<const std::byte*>(component.array().get());
                for (size_t at = 0; at < sizeof(Array); at += 64) __builtin_prefetch(array + at, 1);
                __builtin_prefetch(component.layout().data);
            }
        }
    }

    void finish_reading(bool ended) {
        reading_ = false;
        ended_ = ended;
        ++changes_;
    }

    /// False if the input ended, and `outcomes` is then shortened.
    bool read(std::vector<Outcome>& outcomes) {
        for (size_t i = 0; i < outcomes.size(); ++i) {
            try {
                if (!input_->next(outcomes[i].element)) return outcomes.resize(i), false;
                ++index_;
            } catch (...) {
                outcomes[i].error = std::current_exception();
            }
        }
        return true;
    }

    void work_on(std::vector<Outcome>& outcomes, int64_t index) {
        const int64_t size = tables_.size, end = index + std::ssize(outcomes);
        Ref<Record> table;
        int64_t table_end = 0;
        for (auto& [element, error] : outcomes) {
            if (error) continue;
            const int64_t own = index++;
            try {
                stop_if_cancelled();
                work_(element, own);
                if (size == 0 || element.row != Element::whole) continue;
                if (own >= table_end) {
                    table_end = own + std::min(end - own, size - own % size);
                    table = tables_.claim(element, own, table_end - own);
                }
                place(element, table, own % size);
            } catch (...) {
                error = std::current_exception();
            }
        }
    }

    const Limits limits_;
    /// Several runs always fit. A generator that waits must not hold back the elements that it has given.
    const int64_t longest_;
    const Work work_;
    const bool recording_ = recording;

    // Of the thread that is reading the input.
    StreamPtr input_;
    int64_t index_ = 0;

    alignas(64) SpinLock mutex_;
    std::list<Run> runs_;
    bool reading_ = false, ended_ = false;
    int working_ = 0;
    int64_t run_length_ = 1, ahead_ = 0, ahead_in_current_ = 0;
    std::atomic<uint64_t> changes_ = 0;
    alignas(64) SharedTables<> tables_;

    // Of this stream's reader.
    alignas(64) Run current_;
    size_t taken_ = 0;
};

struct NoWork {
    void operator()(Element&, int64_t) const {}
};

/// Keeps up to so many runs and elements of `input` ready. A template only so that other programs do not compile it.
template <class OnDemand = void>
Stream* new_read_ahead(const Source& input, const Context& context, int64_t runs, int64_t elements) {
    return new ReadAhead<Deferred<NoWork, OnDemand>>(input, context, {1, runs, elements}, {});
}

} // namespace reel::detail::pipeline
