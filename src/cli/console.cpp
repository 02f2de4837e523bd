#include "console.hpp"

#include <cstdio>
#include <cstdlib>
#include <ctime>

#include <unistd.h>

namespace reel::cli {
namespace {

constexpr double redraw_seconds = 0.1;

} // namespace

bool is_terminal(int descriptor) {
    const char* kind = std::getenv("TERM");
    return ::isatty(descriptor) && !(kind && std::string_view(kind) == "dumb");
}

bool has_colour(int descriptor) {
    const char* refusal = std::getenv("NO_COLOR");
    return console.colour_allowed && !(refusal && *refusal) && is_terminal(descriptor);
}

void log_line(Level level, const std::string& text) {
    if (level > console.level) return;
    constexpr const char* labels[] = {"error", "warning", "info", "debug"};
    constexpr const char* colours[] = {"\033[1;31m", "\033[1;33m", "\033[36m", "\033[2m"};
    const auto index = static_cast<size_t>(level);
    const bool colour = has_colour(STDERR_FILENO);
    std::fflush(stdout);
    std::fprintf(stderr, "%s%s%s:%s %s\n", is_terminal(STDERR_FILENO) ? erase_line : "", colour ? colours[index] : "",
                 labels[index], colour ? "\033[0m" : "", (console.origin + text).c_str());
}

double now() {
    std::timespec time{};
    ::clock_gettime(CLOCK_MONOTONIC, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

std::string fixed(double value, int decimals) {
    char text[32];
    std::snprintf(text, sizeof text, value > -1e9 && value < 1e9 ? "%.*f" : "%.*e", decimals, value);
    return text;
}

std::string grouped(int64_t count) {
    std::string text = std::to_string(count);
    for (auto at = std::ssize(text) - 3; at > (count < 0); at -= 3) text.insert(at, 1, ',');
    return text;
}

Progress::Progress(std::string title, int64_t total)
    : title_(std::move(title)), total_(total), visible_(console.shows_progress && is_terminal(STDERR_FILENO)),
      next_time_(now() + redraw_seconds) {}

Progress::~Progress() {
    if (visible_) std::fputs(erase_line, stderr);
}

void Progress::show(int64_t done, const std::string& note) {
    if (!due()) return;
    next_time_ = now() + redraw_seconds;
    std::string bar = grouped(done);
    if (total_ > 0) {
        constexpr int cells = 20;
        bar.clear();
        for (int cell = 1; cell <= cells; ++cell) bar += cell * total_ <= done * cells ? "█" : "░";
        bar += detail::joined(' ', 100 * done / total_, '%');
    }
    std::fprintf(stderr, "%s%s %s  %s", erase_line, title_.c_str(), bar.c_str(), note.c_str());
}

} // namespace reel::cli
