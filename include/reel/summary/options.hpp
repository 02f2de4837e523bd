#pragma once

#include <reel/data/image_layout.hpp>

#include <string>
#include <vector>

namespace reel::summary {

struct WriterOptions {
    /// The longest that a summary waits in memory. With 0, each is written at once and there is no thread.
    double flush_seconds = 1;
};

struct ImageOptions {
    /// Where the shape leaves it open, the channels come first.
    image::Layout layout = image::Layout::from_shape;
    /// Makes the smallest finite value black and the largest white.
    bool normalize = false;
};

struct GridOptions {
    int64_t columns = 8;
    /// Pixels around each image.
    int64_t padding = 2;
    image::Layout layout = image::Layout::from_shape;
    /// Over all the images together.
    bool normalize = false;
};

/// Each is empty, or has an entry for each point.
struct EmbeddingOptions {
    std::vector<std::string> labels{};
    /// Numbers to colour the points by.
    Tensor classes{};
    /// Drawn in place of the points.
    Tensor images{};
};

/// One setting of a run: a number, a truth value or a text.
struct HParam {
    enum class Type : std::uint8_t { number, boolean, text };

    template <detail::Number T>
    HParam(std::string_view key, T value)
        : name(key), type(std::is_same_v<T, bool> ? Type::boolean : Type::number), number(static_cast<double>(value)) {}
    HParam(std::string_view key, std::string_view value) : name(key), type(Type::text), text(value) {}

    std::string name;
    Type type;
    double number = 0;
    std::string text;
};

} // namespace reel::summary
