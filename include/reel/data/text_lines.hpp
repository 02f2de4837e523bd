#pragma once

#include <reel/data/files.hpp>
#include <reel/io/compression.hpp>

namespace reel::data {

struct TextOptions {
    /// Left out at the top of each file.
    int64_t skip_lines = 0;
    /// A longer line is an error that ends its file.
    int64_t max_line_bytes = int64_t{256} << 20;
    io::Compression compression = io::Compression::detect;
};

/// The lines of each file in turn, empty ones too, as u8 [length] without their line ends.
[[nodiscard]] Dataset<1> text_lines(const Files& files, const TextOptions& options = {});

} // namespace reel::data

#if REEL_DEFINITIONS
#include <reel/io/text_reader.hpp>

namespace reel {
namespace detail::pipeline {

template <class OnDemand>
class TextLines final : public FileReader {
public:
    TextLines(const std::string& path, const data::TextOptions& options)
        : file_("text_lines", path, options.compression, options.max_line_bytes) {
        skip(options.skip_lines);
    }

    bool next(Element& element) override {
        Line line;
        if (!file_.line_at(file_.start(), ++number_, line)) return false;
        element = new_element(1);
        element.record->components[0] = data::bytes_of(file_.text(line.begin, line.end));
        file_.release(line.next);
        return true;
    }

    void skip(int64_t count) override {
        for (Line line; count > 0 && file_.line_at(file_.start(), ++number_, line); --count) file_.release(line.next);
    }

private:
    TextReader<OnDemand> file_;
    int64_t number_ = 0;
};

} // namespace detail::pipeline

namespace data {

REEL_BEGIN_OPS(TextLines)
REEL_OP(Dataset<1>) text_lines(const Files& files, const TextOptions& options) {
    using namespace detail::pipeline;
    detail::require_positive("text_lines", "max_line_bytes", options.max_line_bytes);
    if (options.skip_lines < 0)
        detail::fail("text_lines", "skip_lines must not be negative, as ", options.skip_lines, " is");
    const auto open = [=](const std::string& path) {
        return std::unique_ptr<FileReader>(new TextLines<void>(path, options));
    };
    return Dataset<1>(read_files("text_lines", options.skip_lines, files, open));
}
REEL_END_OPS(TextLines)

} // namespace data
} // namespace reel
#endif
