#pragma once

#include <reel/maybe_distributed.hpp>
#include <reel/nn/metrics.hpp>

#include <chrono>
#include <cstdint>
#include <cstdio>

#include <unistd.h>

/// One epoch's progress. A terminal gets a bar that is redrawn in place; a file or a pipe gets a few plain lines.
/// With several ranks, only the last line has the samples of all, and earlier ones this rank's.
class ProgressBar {
public:
    ProgressBar(int epoch, int epochs, std::int64_t steps) : epoch_(epoch), epochs_(epochs), steps_(steps) {}

    /// Counts one batch of `samples`, whose mean loss was `loss`. That is read only when the bar is shown.
    void step(const reel::Tensor& loss, std::int64_t samples) {
        ++steps_done_;
        samples_ += samples;
        loss_.update(loss, static_cast<double>(samples));
        if (steps_done_ == steps_) {
            loss_ = reel::distributed::combined(loss_);
            samples_ = group_.all_reduce(reel::tensor(samples_)).item<std::int64_t>();
        }
        // Printing every step would take a good part of the time that a step does.
        const double seconds = std::chrono::duration<double>(Clock::now() - start_).count();
        if (steps_done_ == steps_ || seconds - shown_at_ >= (on_terminal_ ? 0.05 : 5)) show(seconds);
    }

private:
    using Clock = std::chrono::steady_clock;

    void show(double seconds) {
        shown_at_ = seconds;
        const double done = static_cast<double>(steps_done_) / steps_;
        const double seconds_left = seconds / done * (1 - done + epochs_ - epoch_); // to the end of the last epoch

        std::printf("%sepoch %d/%d ", on_terminal_ ? "\r" : "", epoch_, epochs_);
        if (on_terminal_) {
            constexpr int width = 16;
            for (int cell = 1; cell <= width; ++cell) std::fputs(cell <= done * width ? "█" : "░", stdout);
        }
        std::printf(" %3d%%  loss %.4f  %.0f samples/s  %.1f s left", static_cast<int>(100 * done), loss_.value(),
                    samples_ / seconds, seconds_left);
        if (on_terminal_) std::fputs("\033[K", stdout); // erases what is left of a longer line
        if (!on_terminal_ || steps_done_ == steps_) std::putchar('\n');
        std::fflush(stdout);
    }

    int epoch_, epochs_;
    std::int64_t steps_, steps_done_ = 0, samples_ = 0;
    reel::metrics::Mean loss_;
    double shown_at_ = 0;
    Clock::time_point start_ = Clock::now();
    reel::distributed::Group group_;
    /// mpirun gives each rank a terminal, wherever its own output goes.
    bool on_terminal_ = isatty(STDOUT_FILENO) && group_.size() == 1;
};
