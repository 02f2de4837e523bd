// Files made of a string, and datasets made into one.
#pragma once

#include "../../io/files.hpp"
#include "../../support/matchers.hpp"

class Scratch {
public:
    /// The path of a new file with this content.
    std::string operator()(const std::string& content) {
        const std::string path = next_path();
        write_file(path, content);
        return path;
    }

    std::string gzipped(const std::string& content) { return (*this)(::gzipped(content)); }

private:
    std::string next_path() { return folder_ / ("table" + std::to_string(count_++) + ".csv"); }

    TemporaryFolder folder_;
    int count_ = 0;
};

/// Each element's values with spaces between them, or "!" and the message of its error. Text is in brackets.
inline std::vector<std::string> rows_of(const reel::detail::Ref<reel::detail::pipeline::Source>& source) {
    using namespace reel::detail::pipeline;
    std::vector<std::string> rows;
    const Traversal pass(source, Purpose::pass);
    for (Element element;;) {
        try {
            if (!pass.next(element)) return rows;
            std::ostringstream row;
            row.precision(7);
            for (const reel::Tensor& value : element.record->components) {
                if (value.dtype() == reel::u8 && value.rank() == 1)
                    row << " [" << reel::data::text_of(value) << ']';
                else
                    for (const double number : value.to_vector<double>()) row << ' ' << number;
            }
            rows.push_back(row.str().substr(1));
        } catch (const reel::Error& error) {
            rows.push_back(std::string("!") + error.what());
        }
    }
}

/// The same in one string, with "|" after each row, and a bare "!" for an error.
template <size_t N>
std::string text_of_rows(const reel::data::Dataset<N>& dataset) {
    std::string text;
    for (const std::string& row : rows_of(dataset.source())) text += (row.starts_with('!') ? "!" : row) + "|";
    return text;
}

template <size_t N>
void read_all(const reel::data::Dataset<N>& dataset) {
    for ([[maybe_unused]] const auto& element : dataset) {
    }
}
