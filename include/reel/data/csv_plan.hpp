// All that is settled when a CSV dataset is made. Its readers share it, and do not change it.
#pragma once

#include <reel/data/csv_survey.hpp>

namespace reel::detail::csv {

template <class Text = std::string>
struct Plan {
    using Table = csv::Table<Text>;

    /// One component.
    struct Part {
        ColumnsSpec spec;
        /// In the first file.
        Positions columns = {};
        Shape shape = {};
        DType dtype = f32;
        /// One for each column, or undefined.
        Tensor defaults = {};
        std::vector<Text> vocabulary = {};
        WordIndex<typename Text::difference_type> labels = {};
    };

    io::CsvOptions options;
    std::optional<Layout<Table>> layout;
    std::vector<Part> parts;
    /// Of all parts.
    Positions columns;
    Ref<pipeline::Names> names;

    /// Without components, each column is one.
    Plan(const data::Files& files, LeanSpan<const data::Columns> components, io::CsvOptions given)
        : options(std::move(given)) {
        check_options();
        Expected asked;
        for (const data::Columns& component : components) {
            const ColumnsSpec& spec = parts.emplace_back(Part{component.spec()}).spec;
            for (const auto* keys : {&spec.keys, &spec.left_out})
                for (const data::ColumnKey& key : *keys)
                    if (!key.position) asked.names.push_back(key.name);
        }
        asked.header = !asked.names.empty();
        layout.emplace(Table(paths_of(files, true)[0], options, asked), asked.header);
        for (int64_t i = 0; components.empty() && i < layout->width(); ++i) parts.push_back({data::column(i).spec()});

        choose_columns();
        name_parts();
        if (components.empty()) find_types(*this, files);
        share_findings(files);
        for (size_t i = 0; i < parts.size(); ++i) settle(parts[i], names->list[i]);
    }

private:
    void check_options() const {
        require_positive("csv", "max_line_bytes", options.max_line_bytes);
        if (options.skip_lines < 0) fail("csv", "skip_lines must not be negative, as ", options.skip_lines, " is");
        if (options.decimal && options.decimal != '.' && options.decimal != ',')
            fail("csv", "the decimal mark is '.' or ',', not '", options.decimal, "'");
        if (options.separator == '\n' || options.separator == '\r' || (options.separator == '"' && options.quotes))
            fail("csv", "a line end or a quote cannot be the separator");
    }

    void choose_columns() {
        Positions takers(layout->width());
        for (const bool others : {false, true})
            for (Part& part : parts) {
                if ((part.spec.choice == Choice::others) != others) continue;
                part.columns = layout->choose(part.spec, takers);
                for (const int64_t column : part.columns) ++takers[column], columns.push_back(column);
            }
    }

    /// A name that would come twice gets a number, as in pandas.
    void name_parts() {
        std::vector<Text> list;
        std::map<Text, int64_t, std::less<>> times;
        for (const Part& part : parts)
            if (!part.spec.name.empty() && times[part.spec.name]++ > 0)
                fail("csv", "two components are called ", shown(part.spec.name), "; rename one");
        for (const Part& part : parts) {
            const Text own = part.spec.choice == Choice::one ? layout->name_of(part.columns[0]) : "features";
            Text name = part.spec.name.empty() ? own : part.spec.name;
            if (part.spec.name.empty() && times[own]++ > 0)
                while (times[name = joined(own, ".", times[own] - 1)]++ > 0) ++times[own];
            list.push_back(name);
        }
        names = Ref(new pipeline::Names{{}, std::move(list)});
    }

    /// What an earlier dataset has found holds for this one too, so that training and test files agree.
    void share_findings(const data::Files& files) {
        std::vector<Part*> unknown;
        for (Part& part : parts) {
            keep_first_order(part);
            if (part.spec.content != Content::labels) continue;
            part.vocabulary = read_findings(part.spec.findings->vocabulary);
            if (part.vocabulary.empty()) unknown.push_back(&part);
        }
        if (unknown.empty()) return;
        find_labels(*this, files, unknown);
        const std::lock_guard lock(findings_mutex);
        for (Part* const part : unknown) {
            std::vector<Text>& shared = part->spec.findings->vocabulary;
            if (shared.empty()) shared = part->vocabulary;
            part->vocabulary = shared;
        }
    }

    void keep_first_order(Part& part) const {
        std::vector<Text> own;
        for (const int64_t column : part.columns) own.push_back(layout->name_of(column));
        const std::lock_guard lock(findings_mutex);
        std::vector<Text>& first = part.spec.findings->names;
        const decltype(Part::labels) index(own);
        Positions reordered;
        for (const Text& name : first)
            if (const int64_t at = index.find(name); at >= 0) reordered.push_back(part.columns[at]);
        if (first.size() == own.size() && reordered.size() == own.size())
            part.columns = reordered;
        else
            first = own;
    }

    static void settle(Part& part, const Text& name) {
        const ColumnsSpec& spec = part.spec;
        const auto refuse = [&](const auto&... why) { fail("csv", "component ", shown(name), ": ", why...); };
        const int64_t count = std::ssize(part.columns), defaults = std::ssize(spec.defaults);
        if (defaults > 1 && defaults != count) refuse("there are ", defaults, " defaults for ", count, " columns");
        if (spec.content == Content::text) {
            if (spec.choice != Choice::one || spec.dtype.value_or(u8) != u8) refuse("text is u8, and of one column");
            return;
        }
        if (spec.choice != Choice::one) part.shape = Shape{count};
        part.dtype = spec.dtype.value_or(spec.content == Content::labels ? i64 : f32);
        part.labels = decltype(Part::labels)(part.vocabulary);
        for (const Text& label : part.vocabulary)
            if (part.labels.find_exact(trimmed(label)) == repeated) refuse("the label ", shown(label), " comes twice");
        if (defaults > 0) part.defaults = Tensor(new_array(count, part.dtype));

        with_type(part.dtype, [&]<class T>(T value) {
            const auto fits = [&](const Text& cell) { return read_number(cell, {}, value) == Reading::fine; };
            if (!part.vocabulary.empty() && !fits(joined(part.vocabulary.size() - 1)))
                refuse(part.vocabulary.size(), " labels are too many for ", part.dtype);
            for (int64_t i = 0; defaults > 0 && i < count; ++i) {
                Text cell = spec.defaults[defaults > 1 ? i : 0];
                if (spec.content == Content::labels && spec.default_is_text) {
                    if (part.labels.find(cell) < 0) refuse("the default ", shown(cell), " is not in the vocabulary");
                    cell = joined(part.labels.find(cell));
                }
                if (is_truth(cell)) cell = joined(is_true(cell));
                if (!fits(cell)) refuse("the default ", shown(cell), " is no value of ", part.dtype);
                part.defaults.layout().template as<T>()[i] = value;
            }
        });
    }
};

} // namespace reel::detail::csv
