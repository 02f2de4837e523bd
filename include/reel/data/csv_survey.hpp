// What takes a pass of its own over CSV files: the labels that a column holds, and the types of all columns.
#pragma once

#include <reel/data/csv_layout.hpp>
#include <reel/data/files.hpp>

namespace reel::detail::csv {

/// Without changing the order of the next pass. Of a list that may be endless, it takes the start.
template <class Files>
std::vector<std::string> paths_of(const Files& files, bool only_first) {
    const bool shuffled = files.source()->reshuffles;
    const int64_t count = files.source()->cardinality, most = only_first && !shuffled ? 1 : count < 0 ? 1 << 16 : count;
    std::vector<std::string> paths;
    std::map<std::string, Deferred<int64_t, Files>, std::less<>> seen;
    const pipeline::Traversal look(files.source(), pipeline::Purpose::look);
    pipeline::Element element;
    for (int64_t i = 0; i < most && look.next(element); ++i)
        if (const auto [entry, added] = seen.emplace(data::text_of(component_of(element, 0)), 0); added && !shuffled)
            paths.push_back(entry->first);
    if (shuffled)
        for (const auto& entry : seen) paths.push_back(entry.first);
    if (paths.empty()) fail("csv", "the list of files is empty");
    return paths;
}

/// Calls `visit(table, place_of)` at each sound row. The others have their errors when they are read.
template <class Plan, class Visit>
void survey(const Plan& plan, const data::Files& files, const Visit& visit) {
    for (const std::string& path : paths_of(files, false)) {
        typename Plan::Table table(path, plan.options, plan.layout->expected());
        const Positions place_of = plan.layout->find_in(table, plan.columns);
        while (table.next())
            if (table.row_is_sound()) visit(table, place_of);
    }
}

inline constexpr int64_t max_found_labels = 1 << 22;

/// By value if all are numbers, and otherwise by their bytes, as they come.
template <class Text>
void sort_numerically(std::vector<Text>& labels) {
    std::multimap<double, Text> by_value;
    for (const Text& label : labels) {
        double value = 0;
        if (read_number(label, {}, value) != Reading::fine || std::isnan(value)) return;
        by_value.emplace(value, label);
    }
    labels.clear();
    for (const auto& entry : by_value) labels.push_back(entry.second);
}

/// Gives a sorted vocabulary to each of these parts.
template <class Plan, class Part>
void find_labels(const Plan& plan, const data::Files& files, const std::vector<Part*>& parts) {
    using Text = Deferred<std::string, Part>;
    struct Labels {
        std::map<Text, int64_t, std::less<>> all;
        std::map<Text, Text> by_folded;
    };
    std::vector<Labels> found(parts.size());
    survey(plan, files, [&](const auto& table, const Positions& place_of) {
        for (size_t i = 0; i < parts.size(); ++i)
            for (const int64_t first_place : parts[i]->columns) {
                const int64_t column = place_of[first_place];
                const std::string_view cell = trimmed(table.row()[column]);
                if (found[i].all.contains(cell) || is_missing(cell, plan.options, false)) continue;
                if (found[i].all.emplace(cell, 0); std::ssize(found[i].all) > max_found_labels)
                    table.fail_at(column, "there are more than ", max_found_labels, " labels; read the column as text");
                if (plan.options.exact_labels) continue;
                if (const auto [like, added] = found[i].by_folded.emplace(folded(cell), cell); !added)
                    table.fail_at(column, shown(cell), " is nearly the label ", shown(like->second),
                                  "; if they are one, give a vocabulary, and if they are two, set exact_labels");
            }
    });
    for (size_t i = 0; i < parts.size(); ++i) {
        if (parts[i]->spec.default_is_text) found[i].all.emplace(trimmed(parts[i]->spec.defaults[0]), 0);
        for (const auto& entry : found[i].all) parts[i]->vocabulary.push_back(entry.first);
        sort_numerically(parts[i]->vocabulary);
    }
}

/// What the cells of a column look like.
struct Census {
    int64_t integers = 0, reals = 0, truths = 0, words = 0, missing = 0;
    /// Whether f32 would lose an integer's last digits, or overflow.
    bool wide = false;

    template <class Real = double>
    void count(std::string_view cell, const io::CsvOptions& options) {
        static constexpr NumberStyle lenient{Mark::decimal, Mark::decimal};
        Real value = 0;
        const bool quick = options.missing.empty() && read_short(cell, '.', value);
        if (!quick && is_missing(cell, options, true)) return void(++missing);
        if (!quick && is_truth(cell)) return void(++truths);
        if (!quick && read_number(cell, lenient, value) == Reading::not_a_number) return void(++words);
        const bool integer =
            std::all_of(cell.begin(), cell.end(), [](char c) { return is_digit(c) || c == '-' || c == '+'; });
        ++(integer && std::abs(value) <= 0x1p63 ? integers : reals);
        wide |= std::abs(value) > (integer ? 0x1p24 : std::numeric_limits<float>::max()) && !std::isinf(value);
    }

    /// A few words among numbers are spoilt cells, which should be errors.
    template <class Spec>
    void decide(Spec& spec) const {
        if (words + integers + reals > 0 && 20 * (words + truths) > integers + reals) {
            spec.content = Content::text;
        } else if (truths > 0 && integers + reals + missing == 0) {
            spec.dtype = boolean;
        } else if (integers > 0 && reals + missing == 0) {
            spec.dtype = i64;
        } else {
            spec.dtype = wide ? f64 : f32;
            if (missing > 0) spec.defaults = {"nan"};
        }
    }
};

/// Gives each part, which is one column, the type that its cells have.
template <class Plan>
void find_types(Plan& plan, const data::Files& files) {
    std::vector<Deferred<Census, Plan>> censuses(plan.parts.size());
    survey(plan, files, [&](const auto& table, const Positions& place_of) {
        for (size_t i = 0; i < censuses.size(); ++i) censuses[i].count(trimmed(table.row()[place_of[i]]), plan.options);
    });
    for (size_t i = 0; i < censuses.size(); ++i) {
        censuses[i].decide(plan.parts[i].spec);
        if (plan.options.drop_incomplete) plan.parts[i].spec.defaults.clear();
    }
}

} // namespace reel::detail::csv
