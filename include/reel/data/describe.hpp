// Shows what a model is being fed.
#pragma once

#include <reel/data/dataset.hpp>

#include <iostream>

namespace reel::data {

struct DescribeOptions {
    /// Stops after so many samples. Without a limit it reads them all, or 10,000 if the dataset may be endless.
    std::optional<int64_t> limit = {};
    /// Whether images are in colour. Without a choice they are, if they go to a terminal and NO_COLOR is not set.
    std::optional<bool> colour = {};
};

} // namespace reel::data

namespace reel::detail::pipeline {

void describe_stages(const Ref<Source>& source, std::ostream& out, const data::DescribeOptions& options);

} // namespace reel::detail::pipeline

namespace reel::data {

/// Prints the numbers of batches and samples, each component's dtype, shape and range, and the first sample. The next
/// pass is the one that it would have been without this.
template <size_t N>
void describe(const Dataset<N>& dataset, std::ostream& out, const DescribeOptions& options = {}) {
    detail::pipeline::describe_stages(dataset.source(), out, options);
}
template <size_t N>
void describe(const Dataset<N>& dataset, const DescribeOptions& options = {}) {
    describe(dataset, std::cout, options);
}

} // namespace reel::data

#if REEL_DEFINITIONS
#include <reel/data/picture.hpp>
#include <reel/data/survey.hpp>
#include <reel/io/utf8.hpp>

#include <unistd.h>

namespace reel::detail::pipeline {

/// A template only so that other programs do not compile it.
template <class Wide = long double>
struct Description {
    Survey<Wide> survey;
    std::ostream& out;
    bool colour;

    int64_t batch_size() const { return survey.first.batching().samples; }

    void print(int64_t cardinality) const {
        if (!survey.complete) {
            out << (cardinality == data::infinite ? "endless; " : "");
            if (cardinality >= 0) out << counted(cardinality, batch_size() ? "batch" : "sample") << " in all; ";
            out << "the first ";
        }
        if (survey.elements == 0) return void(out << counted(0, "sample") << '\n');
        if (batch_size()) out << counted(survey.elements, "batch") << ", ";
        out << counted(survey.samples, "sample") << "\n\n";
        print_table();
        out << "\nfirst sample\n";
        for (size_t i = 0; i < survey.spec.size(); ++i) print_sample(i);
    }

    static std::string counted(int64_t count, std::string_view thing) {
        return joined(count, " ", thing, count == 1 ? "" : thing == "batch" ? "es" : "s");
    }

    static std::string number(Wide value, DType dtype) {
        return is_floating(dtype) ? joined(static_cast<double>(value)) : joined(static_cast<int64_t>(value));
    }

    /// Names and text come from files, so their control characters must not reach a terminal.
    static std::string printable(std::string_view text) {
        constexpr const char* hex = "0123456789abcdef";
        std::string result;
        for (size_t i = 0; i < text.size(); ++i) {
            const auto c = static_cast<unsigned char>(text[i]);
            const bool second_control = c >= 0x80 && c < 0xA0 && i > 0 && text[i - 1] == '\xC2';
            if (second_control) result.pop_back();
            if (c >= 0x20 && c != 0x7F && !second_control)
                result.push_back(text[i]);
            else
                result.append(c == '\n' ? "\\n" : c == '\t' ? "\\t" : joined("\\x", hex[c >> 4], hex[c & 15]));
        }
        return result;
    }

    std::string name_of(size_t i) const {
        return survey.spec[i].name.empty() ? joined(i) : printable(survey.spec[i].name);
    }

    bool is_batched(const Tensor& x) const { return batch_size() > 0 && x.rank() > 0 && x.size(0) == batch_size(); }

    void print_table() const {
        using Row = std::array<Deferred<std::string, Wide>, 7>;
        std::vector<Row> rows{{"component", "dtype", batch_size() ? "batch shape" : "shape", "min", "mean", "max"}};
        for (size_t i = 0; i < survey.spec.size(); ++i) {
            const ValueRange<Wide>& range = survey.ranges[i];
            const DType dtype = survey.spec[i].dtype;
            Shape shape = survey.spec[i].shape;
            if (is_batched(component_of(survey.first, i))) shape[0] = batch_size();
            std::string sizes = joined(shape);
            for (size_t at = 0; (at = sizes.find("-1")) != std::string::npos;) sizes.replace(at, 2, "?");
            rows.push_back({name_of(i), joined(dtype), sizes, range.count ? number(range.least, dtype) : "-",
                            range.count ? number(range.total / range.count, f64) : "-",
                            range.count ? number(range.most, dtype) : "-",
                            range.nans ? joined(range.nans, " NaN") : ""});
        }
        size_t widths[std::tuple_size_v<Row>] = {};
        for (const Row& row : rows)
            for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
        for (const Row& row : rows) {
            std::string line;
            for (size_t i = 0; i < row.size(); ++i) line.append(row[i]).append(widths[i] - row[i].size() + 2, ' ');
            out << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
        }
    }

    void print_sample(size_t i) const {
        Tensor x = readable(component_of(survey.first, i));
        if (is_batched(x)) x = select(x, 0, 0);
        out << "  " << name_of(i) << ": ";
        if (const auto picture = Picture<Deferred<double, Wide>>::of(x)) {
            out << x.shape() << '\n';
            picture->draw(out, colour);
        } else {
            out << (x.dtype() == u8 && x.rank() == 1 && is_text(x) ? quoted(x) : abridged(x)) << '\n';
        }
    }

    /// Without the zeros that pad it.
    static std::string_view characters(const cpu::Contiguous& bytes, int64_t count) {
        const std::string_view text(bytes.as<char>(), count);
        return text.substr(0, text.find_last_not_of('\0') + 1);
    }

    static bool is_text(const Tensor& x) {
        const cpu::Contiguous bytes(x.layout());
        const std::string_view text = characters(bytes, x.numel());
        const auto is_control = [](unsigned char c) { return c < 0x20 && c != '\t' && c != '\n' && c != '\r'; };
        return text.size() > 1 && std::none_of(text.begin(), text.end(), is_control) && is_utf8(text);
    }

    static std::string quoted(const Tensor& x) {
        const cpu::Contiguous bytes(x.layout());
        const std::string_view text = characters(bytes, x.numel());
        size_t shown = std::min<size_t>(text.size(), 70);
        while (shown < text.size() && (text[shown] & 0xC0) == 0x80) ++shown;
        return joined("\"", printable(text.substr(0, shown)), shown < text.size() ? "\"..." : "\"");
    }

    static std::string abridged(const Tensor& x) {
        constexpr int64_t ends = 4;
        const DType dtype = working_dtype(x.dtype());
        const cpu::Contiguous elements(x.layout(), dtype);
        std::string text;
        for (int64_t i = 0; i < x.numel(); ++i) {
            if (i == ends && x.numel() > 3 * ends) text.append(", ..."), i = x.numel() - ends;
            const Wide value = with_type(dtype, [&]<class T>(T) { return static_cast<Wide>(elements.as<T>()[i]); });
            text.append(i ? ", " : "").append(number(value, x.dtype()));
        }
        return x.rank() == 0 ? text : joined("[", text, "]");
    }
};

REEL_BEGIN_OPS(Describe)
REEL_OP(void) describe_stages(const Ref<Source>& source, std::ostream& out, const data::DescribeOptions& options) {
    if (options.limit) require_positive("describe", "the limit", *options.limit);
    const char* const plain = std::getenv("NO_COLOR");
    const bool colour = options.colour.value_or(&out == &std::cout && ::isatty(STDOUT_FILENO) && !(plain && *plain));
    Description<>{{source, options.limit}, out, colour}.print(source->cardinality);
}
REEL_END_OPS(Describe)

} // namespace reel::detail::pipeline
#endif
