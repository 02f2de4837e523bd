#pragma once

#include <reel/base/error.hpp>

#include <vector>

namespace reel::summary {

/// `forward` is every op outside the others, and `data` the wait for a dataset's elements. `traced` is the kernels of
/// graphs, in which forward and backward may be fused, and `tracing` the making of those graphs.
enum class Phase : std::uint8_t { forward, backward, optimizer, data, traced, tracing };

constexpr const char* name_of(Phase phase) {
    constexpr const char* names[] = {"forward", "backward", "optimizer", "data", "traced", "tracing"};
    return names[static_cast<int>(phase)];
}

/// What a `Profiler` found. Print it with `<<`.
struct Profile {
    struct Cost {
        int64_t calls = 0;
        double seconds = 0;
        /// The new memory of the results, summed over the calls.
        int64_t bytes = 0;

        Cost& operator+=(const Cost& other) {
            calls += other.calls;
            seconds += other.seconds;
            bytes += other.bytes;
            return *this;
        }
    };
    /// No time is in two rows. A backward row has the op and the scope that it had in the forward pass.
    struct Row : Cost {
        Phase phase;
        std::string op, scope;
    };

    /// The longest first.
    std::vector<Row> rows;
    /// From start to stop.
    double seconds = 0;
    /// The most that the whole program had in use after any op, on the host and on the GPUs.
    int64_t peak_bytes = 0, peak_gpu_bytes = 0;
    /// Those that came after `max_events`. The rows have them too.
    int64_t dropped_events = 0;

    /// Of a phase, or of one op in it.
    REEL_ON_DEMAND Cost total(Phase phase, std::string_view op = {}) const {
        Cost sum;
        for (size_t i = 0; i < rows.size(); ++i)
            if (rows[i].phase == phase && (op.empty() || rows[i].op == op)) sum += rows[i];
        return sum;
    }
};

std::ostream& operator<<(std::ostream& out, const Profile& profile);

} // namespace reel::summary

#if REEL_DEFINITIONS
#include <reel/summary/columns.hpp>

#include <map>

namespace reel {
namespace detail {

template <class Profile>
class ProfileText {
public:
    explicit ProfileText(const Profile& profile) : profile_(profile) {}

    std::string whole() const {
        const std::string gpus = joined(" and ", in_bytes(profile_.peak_gpu_bytes), " on GPUs"),
                          dropped = joined("The trace lacks the last ", in_thousands(profile_.dropped_events),
                                           " events; raise max_events, or profile fewer steps\n");
        return joined("Profile of ", time(profile_.seconds), "; at most ", in_bytes(profile_.peak_bytes), " in use",
                      profile_.peak_gpu_bytes ? gpus : "", '\n', profile_.dropped_events ? dropped : "", by_phase(),
                      by_op(), by_scope());
    }

private:
    using Cost = typename Profile::Cost;
    using Phase = Deferred<summary::Phase, Profile>;
    static constexpr int phase_count = static_cast<int>(summary::Phase::tracing) + 1;

    struct Line {
        std::string name;
        Phase phase = {};
        Cost cost = {};
        double backward_seconds = 0;
        bool is_rest = false;
    };

    static std::string time(double seconds) { return in_units(seconds * 1e6, {"us", "ms", "s"}); }
    std::string share(double seconds) const {
        return in_tenths(seconds > 0 ? 100 * seconds / profile_.seconds : 0) + '%';
    }

    /// The sums of the rows with the same name and phase, the longest first. The last stands for all that do not fit.
    std::vector<Line> lines(const auto& line_of) const {
        constexpr size_t most = 30;
        std::map<std::pair<std::string, Phase>, Line> sums;
        for (const auto& row : profile_.rows) {
            const Line line = line_of(row);
            Line& sum = sums.try_emplace({line.name, line.phase}, line).first->second;
            sum.cost += row;
            sum.backward_seconds += row.phase == Phase::backward ? row.seconds : 0;
        }
        std::vector<Line> sorted;
        sorted.reserve(sums.size());
        for (const auto& [key, sum] : sums) sorted.push_back(sum);
        std::sort(sorted.begin(), sorted.end(),
                  [](const Line& a, const Line& b) { return a.cost.seconds > b.cost.seconds; });
        if (sorted.size() <= most) return sorted;
        sorted[most - 1].name = joined('(', sorted.size() - most + 1, " more)");
        sorted[most - 1].is_rest = true;
        for (; sorted.size() > most; sorted.pop_back()) {
            sorted[most - 1].cost += sorted.back().cost;
            sorted[most - 1].backward_seconds += sorted.back().backward_seconds;
        }
        return sorted;
    }

    std::string by_phase() const {
        Columns<Profile> columns(1, {"Phase", "Time", "Share", "Memory"});
        double rest = profile_.seconds;
        for (int i = 0; i < phase_count; ++i) {
            const auto phase = static_cast<Phase>(i);
            const Cost cost = profile_.total(phase);
            rest -= cost.seconds;
            if (cost.calls == 0) continue;
            columns.add({phase == Phase::data ? "waiting for data" : name_of(phase), time(cost.seconds),
                         share(cost.seconds), in_bytes(cost.bytes)});
        }
        columns.add({"other", time(std::max(rest, 0.0)), share(rest), ""});
        return '\n' + columns.text();
    }

    std::string by_op() const {
        Columns<Profile> columns(2, {"Op", "Phase", "Calls", "Time", "Each", "Share", "Memory"});
        for (const Line& line : lines([](const auto& row) { return Line{row.op, row.phase}; })) {
            const auto [calls, seconds, bytes] = line.cost;
            columns.add({line.name, line.is_rest ? "" : name_of(line.phase), in_thousands(calls), time(seconds),
                         time(seconds / static_cast<double>(std::max<int64_t>(calls, 1))), share(seconds),
                         in_bytes(bytes)});
        }
        return profile_.rows.empty() ? "" : '\n' + columns.text();
    }

    std::string by_scope() const {
        const bool backward = profile_.total(Phase::backward).calls > 0;
        Columns<Profile> columns(1, {"Scope", "Time", "Share", "Memory", backward ? "Backward time" : ""});
        bool any = false;
        for (const Line& line : lines([](const auto& row) { return Line{row.scope}; })) {
            any |= !line.name.empty();
            columns.add({line.name.empty() ? "(none)" : line.name, time(line.cost.seconds), share(line.cost.seconds),
                         in_bytes(line.cost.bytes), backward ? time(line.backward_seconds) : ""});
        }
        return any ? '\n' + columns.text() : "";
    }

    const Profile& profile_;
};

} // namespace detail

namespace summary {

REEL_BEGIN_OPS(ProfileText)
REEL_OP(std::ostream&) operator<<(std::ostream& out, const Profile& profile) {
    return out << detail::ProfileText<detail::Deferred<Profile, OnDemand>>(profile).whole();
}
REEL_END_OPS(ProfileText)

} // namespace summary
} // namespace reel
#endif
