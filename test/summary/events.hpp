// Reads event files back.
#pragma once

#include "../io/files.hpp"

#include <reel/io/protobuf.hpp>
#include <reel/io/tfrecord_format.hpp>

#include <algorithm>
#include <vector>

namespace events {

/// The payload of the last field with that number, or nothing.
inline std::string_view field_of(std::string_view message, int number) {
    using namespace reel::detail::protobuf;
    std::string_view found;
    for (Reader reader(message); !reader.at_end();) {
        const auto tag = reader.varint();
        const auto wire = static_cast<Wire>(tag & 7);
        const std::string_view value = wire == Wire::varint      ? reader.varint_bytes()
                                       : wire == Wire::delimited ? reader.delimited()
                                                                 : reader.bytes(wire == Wire::fixed32 ? 4 : 8);
        if (tag >> 3 == static_cast<unsigned>(number)) found = value;
    }
    return found;
}

template <class T>
std::vector<T> numbers_in(std::string_view bytes) {
    std::vector<T> numbers(bytes.size() / sizeof(T));
    std::copy_n(bytes.data(), bytes.size(), reinterpret_cast<char*>(numbers.data()));
    return numbers;
}

struct Point {
    std::string tag;
    std::int64_t step;
    /// A Summary.Value.
    std::string value;

    float scalar() const { return numbers_in<float>(field_of(value, 2)).at(0); }
    std::vector<double> histogram_field(int number) const {
        return numbers_in<double>(field_of(field_of(value, 5), number));
    }
};

inline std::vector<std::string> files_in(const std::filesystem::path& folder) {
    std::vector<std::string> files;
    for (const auto& entry : std::filesystem::directory_iterator(folder))
        if (entry.path().filename().string().starts_with("events.out.tfevents.")) files.push_back(entry.path());
    std::sort(files.begin(), files.end());
    return files;
}

/// All summaries of a run, with none hidden. Every record must be whole.
inline std::vector<Point> points_in(const std::filesystem::path& folder) {
    using namespace reel::detail;
    std::vector<Point> points;
    for (const std::string& file : files_in(folder)) {
        const std::string bytes = read_file(file);
        for (std::string_view rest = bytes; !rest.empty();) {
            if (rest.size() < 16 || !tfrecord::is_intact(rest.substr(0, 8))) FAIL("a damaged length in " << file);
            const auto length = numbers_in<std::size_t>(rest.substr(0, 8))[0];
            const std::string_view event = rest.substr(12, length);
            if (rest.size() < length + 16 || !tfrecord::is_intact(event)) FAIL("a damaged record in " << file);
            rest.remove_prefix(length + 16);
            const std::string_view value = field_of(field_of(event, 5), 1);
            if (value.empty()) continue;
            const auto step = static_cast<std::int64_t>(protobuf::Reader(field_of(event, 2)).varint());
            points.push_back({std::string(field_of(value, 1)), step, std::string(value)});
        }
    }
    return points;
}

/// As "tag@step", or "tag@step=value" for scalars, with spaces between.
inline std::string listing_of(const std::filesystem::path& folder) {
    std::ostringstream text;
    for (const Point& point : points_in(folder)) {
        text << (text.tellp() > 0 ? " " : "") << point.tag << '@' << point.step;
        if (!field_of(point.value, 2).empty()) text << '=' << point.scalar();
    }
    return text.str();
}

} // namespace events
