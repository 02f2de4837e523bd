// Results go to standard output; logs, warnings and progress to standard error.
#pragma once

#include <reel/base/error.hpp>

#include <string>

namespace reel::cli {

enum class Level : std::uint8_t { error, warning, info, debug };

struct Console {
    /// The last level that is shown: `-v` is info, and `-vv` debug.
    Level level = Level::warning;
    bool colour_allowed = true, shows_progress = true;
    /// Comes before each message.
    std::string origin;
};
inline Console console;

inline constexpr const char* erase_line = "\r\033[K";

/// Whether descriptor 1 or 2 is a terminal that can be drawn on.
bool is_terminal(int descriptor);
/// The same, unless `--no-color` or NO_COLOR forbids it.
bool has_colour(int descriptor);

void log_line(Level level, const std::string& text);

template <class... Parts>
void warn(const Parts&... parts) {
    log_line(Level::warning, detail::joined(parts...));
}
template <class... Parts>
void info(const Parts&... parts) {
    log_line(Level::info, detail::joined(parts...));
}
template <class... Parts>
void debug(const Parts&... parts) {
    log_line(Level::debug, detail::joined(parts...));
}

/// Seconds on a steady clock.
double now();
/// "0.1307"
std::string fixed(double value, int decimals);
/// "60,000"
std::string grouped(int64_t count);

/// A bar that is redrawn in place, and erased at the end. Without a terminal there is none.
class Progress {
public:
    /// `total` is negative if unknown.
    Progress(std::string title, int64_t total);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    /// Whether `show` would draw now, for callers whose note costs time.
    bool due() const { return visible_ && now() >= next_time_; }
    void show(int64_t done, const std::string& note = {});

private:
    std::string title_;
    int64_t total_;
    bool visible_;
    double next_time_;
};

} // namespace reel::cli
