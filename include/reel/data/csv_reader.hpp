// Makes an element of each row of one CSV file.
#pragma once

#include <reel/data/csv_layout.hpp>
#include <reel/data/files.hpp>

namespace reel::detail::csv {

template <class Plan>
class Reader final : public pipeline::FileReader {
    using Part = typename Plan::Part;

public:
    Reader(const std::string& path, const Plan& plan)
        : plan_(plan), table_(path, plan.options, plan.layout->expected()) {
        const Positions place_of = plan.layout->find_in(table_, plan.columns);
        Positions numeric;
        for (const Part& part : plan.parts)
            for (const int64_t column : part.columns) {
                columns_.push_back(place_of[column]);
                if (part.spec.content == Content::numbers) numeric.push_back(place_of[column]);
            }
        style_ = table_.number_style(numeric);
        for (const std::string& mark : plan.options.missing) marks_are_numbers_ |= is_number(mark);
    }

    bool next(pipeline::Element& element) override {
        do {
            recovers_ = false;
            if (!table_.next()) return false;
            recovers_ = true;
            if (!table_.row_is_sound()) table_.refuse_row();
        } while (!read_row(element));
        return true;
    }

    bool recovers() const override { return recovers_; }

private:
    /// False if the row is dropped.
    bool read_row(pipeline::Element& element) {
        pipeline::Element row = pipeline::new_element(plan_.parts.size(), plan_.names);
        Tensor* component = row.record->components.data();
        complete_ = true;
        const int64_t* columns = columns_.data();
        for (const Part& part : plan_.parts) {
            *component++ = part.spec.content == Content::text ? read_text(part, *columns) : read_values(part, columns);
            columns += part.columns.size();
        }
        if (complete_) element = std::move(row);
        return complete_;
    }

    Tensor read_text(const Part& part, int64_t column) {
        const std::string_view text = table_.row().text(column);
        const bool replaced = !part.spec.defaults.empty() && is_missing(trimmed(text), plan_.options, false);
        return data::bytes_of(replaced ? part.spec.defaults[0] : text);
    }

    Tensor read_values(const Part& part, const int64_t* columns) {
        Tensor values(new_array(part.shape, part.dtype));
        with_type(part.dtype, [&]<class T>(T) {
            T* const out = values.layout().as<T>();
            const bool quick = part.spec.content == Content::numbers && !marks_are_numbers_;
            const char mark = style_.decimal_mark();
            const auto& row = table_.row();
            for (size_t i = 0, count = part.columns.size(); i < count; ++i)
                if (!quick || !read_short(row[columns[i]], mark, out[i])) [[unlikely]]
                    read_cell(part, i, columns[i], out[i]);
        });
        return values;
    }

    template <class T>
    [[gnu::noinline]] void read_cell(const Part& part, size_t index, int64_t column, T& value) {
        const std::string_view cell = trimmed(table_.row()[column]);
        const bool labels = part.spec.content == Content::labels;
        int64_t label = labels ? part.labels.find_exact(cell) : absent;
        const bool numeral = !cell.empty() && is_digit(cell.back()) && plan_.options.missing.empty();
        if (label < 0 && !numeral && is_missing(cell, plan_.options, !labels))
            return fill_missing(part, index, column, value);
        if (labels) {
            if (label < 0 && !plan_.options.exact_labels) label = part.labels.find_folded(cell);
            if (label < 0)
                table_.fail_at(column, shown(cell), " is not among the labels ", shown(part.vocabulary),
                               "; give a vocabulary that has it");
            value = static_cast<T>(label);
        } else if (read_short(cell, style_.decimal_mark(), value)) {
            return;
        } else if (!numeral && is_truth(cell)) {
            value = is_true(cell);
        } else if (const Reading reading = read_number(cell, style_, value); reading != Reading::fine) {
            refuse_number(reading, part.dtype, column, cell);
        }
    }

    template <class T>
    void fill_missing(const Part& part, size_t index, int64_t column, T& value) {
        const std::string_view cell = trimmed(table_.row()[column]);
        if (part.defaults.defined())
            value = part.defaults.layout().template as<T>()[index];
        else if (plan_.options.drop_incomplete)
            complete_ = false;
        else if (std::is_floating_point_v<T> && part.spec.content == Content::numbers && is_one_of(cell, {"nan"}))
            value = std::numeric_limits<T>::quiet_NaN();
        else
            table_.fail_at(column, "the value is missing", cell.empty() ? "" : joined(" (", shown(cell), ")"),
                           "; give a default with if_missing, or set drop_incomplete");
    }

    [[noreturn]] void refuse_number(Reading reading, DType dtype, int64_t column, std::string_view cell) const {
        if (reading == Reading::ambiguous)
            table_.fail_at(column, "the mark in ", shown(cell),
                           " could be a decimal mark or separate thousands; set decimal = '.' or ','");
        if (reading == Reading::out_of_range) table_.fail_at(column, shown(cell), " is outside the range of ", dtype);
        if (reading == Reading::not_whole)
            table_.fail_at(column, shown(cell), " is not a whole number, as ", dtype, " needs; read it as f32");
        const bool on_top = table_.row().start().line == table_.top_line();
        table_.fail_at(column, shown(cell),
                       dtype == boolean ? " is not true, false, yes, no, 1 or 0" : " is not a number",
                       on_top ? "; if the line is a header, set header = true"
                              : "; mend it, list it in the option missing, or read the column as labels or text");
    }

    const Plan& plan_;
    typename Plan::Table table_;
    /// Where this file has the columns of each part in turn.
    Positions columns_;
    NumberStyle style_;
    bool marks_are_numbers_ = false, recovers_ = false, complete_ = true;
};

template <class Plan>
Ref<pipeline::Source> rows_source(const data::Files& files, LeanSpan<const data::Columns> components,
                                  const io::CsvOptions& options) {
    const auto plan = std::make_shared<const Plan>(files, components, options);
    const auto open = [plan](const std::string& path) { return std::make_unique<Reader<Plan>>(path, *plan); };
    const Shape settings{std::ssize(plan->columns), options.skip_lines, int64_t{options.drop_incomplete}};
    return pipeline::read_files("csv", settings, files, open);
}

} // namespace reel::detail::csv
