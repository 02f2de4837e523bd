// Points for the projector tab, which reads no events: a run's projector_config.pbtxt names a file of each kind.
#pragma once

#include <reel/io/atomic_file.hpp>
#include <reel/summary/picture.hpp>

#include <charconv>

namespace reel::detail::board {

inline constexpr const char* embedding_op = "summary::embedding";

/// With the fewest digits that give the same number back.
template <class T>
void append_number(std::string& text, T number) {
    char digits[32];
    text.append(digits, std::to_chars(digits, digits + sizeof digits, number).ptr);
}

REEL_ON_DEMAND std::string table_of_points(const Tensor& points) {
    const Tensor values = readable(points.detach().to(f32));
    const int64_t length = points.size(1);
    std::string table;
    for (int64_t i = 0; i < values.numel(); ++i) {
        const float value = values.layout().as<float>()[i];
        if (!std::isfinite(value))
            fail(embedding_op, "the projector takes only finite numbers, but row ", i / length, " has ", value);
        append_number(table, value);
        table += (i + 1) % length == 0 ? '\n' : '\t';
    }
    return table;
}

/// The projector wants a heading only over several columns, and skips a line that is blank.
REEL_ON_DEMAND std::string table_of_labels(const summary::EmbeddingOptions& options, int64_t count) {
    const bool has_labels = !options.labels.empty(), has_classes = options.classes.defined();
    const Tensor classes = has_classes ? readable(options.classes.detach().to(f64)) : Tensor();
    std::string table = has_labels && has_classes ? "label\tclass\n" : "";
    for (int64_t i = 0; i < count; ++i) {
        if (has_labels) {
            const std::string& label = options.labels[i];
            table += label.find_first_not_of(' ') == std::string::npos ? '"' + label + '"' : legible(label);
        }
        if (has_labels && has_classes) table += '\t';
        if (has_classes) append_number(table, classes.layout().as<double>()[i]);
        table += '\n';
    }
    return table;
}

/// As a string of the protocol buffers' text format.
REEL_ON_DEMAND std::string in_quotes(std::string_view text) {
    std::string result = "\"";
    for (const char c : text) result.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
    return result + '"';
}

/// A file's name that any system takes, and that tells tags apart.
REEL_ON_DEMAND std::string file_stem(std::string_view tag, int64_t step) {
    std::string start(tag.substr(0, 40));
    for (char& c : start)
        if ((c < 'a' || c > 'z') && (c < '0' || c > '9')) c = '_';
    // With this in its name, loaders would read the file as events.
    if (start.find("tfevents") != std::string::npos) start.clear();
    return joined("embeddings/", start, "-", crc32c(tag), "-", step);
}

/// An entry is one line. It takes the place of an earlier one that starts alike, and the rest stay.
REEL_ON_DEMAND void enter_in_config(const std::string& path, const std::string& start, const std::string& entry) {
    std::string config;
    if (is_file(path.c_str())) {
        const InputFile file({embedding_op, path.c_str()});
        config.resize(file.size());
        file.read(0, config.data(), file.size());
    }
    if (!config.empty() && !config.ends_with('\n')) config += '\n';
    if (const size_t at = config.find(start); at != std::string::npos) config.erase(at, config.find('\n', at) + 1 - at);
    replace_file({embedding_op, path.c_str()}, config + entry);
}

REEL_ON_DEMAND void check_embedding(const Tensor& points, const summary::EmbeddingOptions& options) {
    if (points.rank() != 2 || points.numel() == 0)
        fail(embedding_op, "needs [points, features] with at least one of each, not ", points.shape(),
             "; flatten(x, 1) gives that");
    const auto require_one_each = [&](const char* what, int64_t count) {
        if (count != points.size(0)) fail(embedding_op, "has ", points.size(0), " points but ", count, " ", what);
    };
    if (!options.labels.empty()) require_one_each("labels", std::ssize(options.labels));
    if (options.classes.defined()) require_one_each("classes", options.classes.numel());
    if (options.images.defined()) require_one_each("images", options.images.rank() ? options.images.size(0) : 1);
}

template <class Log>
void add_embedding(Log& log, std::string_view tag, int64_t step, const Tensor& points,
                   const summary::EmbeddingOptions& options) {
    log.require_open(embedding_op);
    const int64_t count = points.size(0);
    const std::string table = table_of_points<Log>(points), stem = file_stem<Log>(tag, step);
    const std::string start =
        "embeddings { tensor_name: " + in_quotes(joined(tag.empty() ? "unnamed" : legible(tag), ":", step));
    const auto write = [&](const char* ending, std::string_view contents) {
        replace_file({embedding_op, joined(log.folder(), "/", stem, ending).c_str()}, contents);
        return in_quotes(stem + ending);
    };

    static Deferred<std::mutex, Log> one_at_a_time;
    const std::lock_guard lock(one_at_a_time);
    make_folder({embedding_op, (log.folder() + "/embeddings").c_str()});
    std::string entry = joined(start, " tensor_shape: [", count, ", ", points.size(1), "]");
    if (options.images.defined()) {
        const Tensor batch = as_image_batch<Log>(embedding_op, options.images, true, image::Layout::from_shape);
        const auto columns = static_cast<int64_t>(std::ceil(std::sqrt(static_cast<double>(count))));
        const Picture sprite = grid_of<Log>(embedding_op, batch, {.columns = columns, .padding = 0});
        entry += joined(" sprite { image_path: ", write(".png", sprite.png), " single_image_dim: [", batch.size(2),
                        ", ", batch.size(1), "] }");
    }
    if (!options.labels.empty() || options.classes.defined())
        entry += " metadata_path: " + write("-labels.tsv", table_of_labels<Log>(options, count));
    entry += " tensor_path: " + write(".tsv", table) + " }\n";
    enter_in_config<Log>(log.folder() + "/projector_config.pbtxt", start, entry);
}

} // namespace reel::detail::board
