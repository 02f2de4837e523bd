// Lists of files, and the stage that every streaming reader is built on.
#pragma once

#include <reel/data/bytes.hpp>
#include <reel/data/dataset.hpp>
#include <reel/io/path.hpp>

#include <functional>

namespace reel {
namespace detail::pipeline {

Ref<Source> paths_source(const std::vector<std::string>& paths);

} // namespace detail::pipeline

namespace data {

/// What a reader takes: a path, a list of paths, a dataset of paths such as `list_files` gives, or one of its elements.
class Files {
public:
    template <std::convertible_to<io::Path> Text>
    Files(const Text& path) : Files({io::Path(path)}) {}
    REEL_ON_DEMAND Files(std::initializer_list<io::Path> paths) : Files(std::vector(paths)) {}
    template <std::convertible_to<io::Path> Text>
    Files(const std::vector<Text>& paths) {
        std::vector<std::string> texts(paths.size());
        for (size_t i = 0; i < texts.size(); ++i) texts[i] = io::Path(paths[i]).c_str();
        source_ = detail::pipeline::paths_source(texts);
    }
    REEL_ON_DEMAND Files(const Tensor& path) : Files(text_of(path)) {}
    Files(const Dataset<1>& paths) : source_(paths.source()) {}

    /// For the authors of readers.
    const detail::Ref<detail::pipeline::Source>& source() const { return source_; }

private:
    detail::Ref<detail::pipeline::Source> source_;
};

struct ListOptions {
    /// Each pass has a new order. False sorts the paths.
    bool shuffle = true;
    std::optional<uint64_t> seed = {};
};

/// The paths, as text, of the files that match a pattern with `*`, `?` and `[...]`, or of all files in a folder. Hidden
/// files are left out. The list is made at once, and an empty one is an error.
[[nodiscard]] Dataset<1> list_files(const io::Path& pattern, const ListOptions& options = {});

} // namespace data

namespace detail::pipeline {

/// Gives the elements of one file.
class FileReader {
public:
    virtual ~FileReader() = default;
    /// False at the end. After an exception the rest of the file is left out, unless the reader `recovers`.
    virtual bool next(Element& element) = 0;
    /// Whether the last exception cost one element only, so that `next` can go on after it.
    virtual bool recovers() const { return false; }
    /// Has the effect of `count` calls of `next`, for restoring a position. A reader that can jump overrides it.
    virtual void skip(int64_t count) {
        for (Element dropped; count > 0; --count) {
            try {
                if (!next(dropped)) return;
            } catch (const Error&) {
                if (!recovers()) throw;
            }
        }
    }
};

using OpenFile = std::function<std::unique_ptr<FileReader>(const std::string& path)>;

/// The elements of each file in turn. `open` may be called on any thread, and on several at once. `settings` are those
/// that a saved position depends on.
Ref<Source> read_files(const char* name, const Shape& settings, const data::Files& files, const OpenFile& open,
                       int64_t cardinality = data::unknown);

} // namespace detail::pipeline
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/io/file.hpp>

#include <glob.h>
#include <zlib.h>

namespace reel {
namespace detail::pipeline {

REEL_ON_DEMAND struct ReadFiles final : Stream {
    const char* name;
    StreamPtr paths;
    const OpenFile& open;
    std::string path;
    std::unique_ptr<FileReader> reader;
    int64_t calls = 0;

    ReadFiles(const char* op, StreamPtr stream, const OpenFile& opening)
        : name(op), paths(std::move(stream)), open(opening) {}

    bool read(Element& element) {
        try {
            ++calls;
            return reader->next(element);
        } catch (...) {
            if (!reader->recovers()) reader.reset();
            throw;
        }
    }

    bool advance(Element& element) override {
        while (!reader || !read(element)) {
            reader.reset();
            if (!paths->next(element)) return false;
            const Tensor text = component_of(element, 0);
            if (text.dtype() != u8 || text.rank() != 1)
                fail(name, "a path is u8 along one axis, not ", text.dtype(), " ", text.shape(), "; was it batched?");
            path = data::text_of(text);
            if (path.find('\0') != std::string::npos)
                fail(name, "the path ", path.c_str(), " is followed by a zero byte; was it padded in a batch?");
            calls = 0;
            reader = open(path);
        }
        return true;
    }

    void exchange(Archive& archive) override {
        if (archive.flag(reader != nullptr)) {
            archive.text(path);
            archive.number(calls);
            const int64_t size = InputFile({name, path.c_str()}).size();
            int64_t saved_size = size;
            archive.number(saved_size);
            if (size != saved_size)
                fail("restore", path, " had ", saved_size, " bytes when the position was saved, and now has ", size);
            if (archive.restoring()) (reader = open(path))->skip(calls);
        }
        paths->exchange(archive);
    }
};

/// A template only so that other programs do not compile it.
template <class Paths>
struct ListedPaths final : Stream {
    const Paths& paths;
    int64_t checksum, index = 0;

    ListedPaths(const Paths& list, int64_t sum) : paths(list), checksum(sum) {}
    bool advance(Element& element) override {
        if (index == std::ssize(paths)) return false;
        element = element_from("files", data::bytes_of(paths[index++]));
        return true;
    }
    /// A position names its open file, so one from another list would read that list's data.
    void exchange(Archive& archive) override {
        if (paths.empty()) return;
        std::string saved_first = paths[0];
        int64_t saved_checksum = checksum;
        archive.text(saved_first);
        archive.number(saved_checksum);
        if (saved_checksum != checksum)
            fail("restore", "the position was saved from other paths: they start with ", saved_first,
                 ", and this dataset's with ", paths[0], "; all must be the same");
        archive.number(index, 0, std::ssize(paths));
    }
};

REEL_BEGIN_OPS(Files)
REEL_OP(Ref<Source>) paths_source(const std::vector<std::string>& paths) {
    uLong checksum = 0;
    for (const std::string& path : paths) {
        if (path.find('*') != std::string::npos && ::access(path.c_str(), F_OK) != 0)
            fail("files", "no file is called \"", path, "\"; for a pattern, give the reader data::list_files(pattern)");
        checksum = ::crc32_z(checksum, reinterpret_cast<const Bytef*>(path.c_str()), path.size() + 1);
    }
    return new_stage("files", paths.size(), {}, std::ssize(paths), [paths, checksum](const Source&, const Context&) {
        return new ListedPaths(paths, static_cast<int64_t>(checksum));
    });
}

REEL_OP(Ref<Source>) read_files(const char* name, const Shape& settings, const data::Files& files, const OpenFile& open,
                                int64_t cardinality) {
    if (files.source()->cardinality == 0) fail(name, "the list of files is empty");
    if (files.source()->cardinality == data::infinite) cardinality = data::infinite;
    return new_stage(name, settings, {&files.source(), 1}, cardinality,
                     [=](const Source& stage, const Context& context) {
                         return new ReadFiles(name, stage.inputs[0]->open(context.for_deciding_input()), open);
                     });
}
REEL_END_OPS(Files)

/// So that `glob` takes it as it is.
inline std::string glob_escaped(std::string_view text) {
    std::string escaped;
    for (const char c : text) escaped.append(std::strchr("*?[\\", c) ? "\\" : "").push_back(c);
    return escaped;
}

} // namespace detail::pipeline

namespace data {

REEL_BEGIN_OPS(ListFiles)
REEL_OP(Dataset<1>) list_files(const io::Path& pattern, const ListOptions& options) {
    using namespace detail;
    // The longest start that names something is no pattern, even if it holds brackets.
    const std::string given = pattern.c_str();
    size_t literal = given.size();
    while (literal > 0 && literal != std::string::npos && ::access(given.substr(0, literal).c_str(), F_OK) != 0)
        literal = given.rfind('/', literal - 1);
    if (literal == std::string::npos) literal = 0;
    std::string full = pipeline::glob_escaped(given.substr(0, literal)) + given.substr(literal);
    if (is_folder(given.c_str())) full.append(given.ends_with('/') ? "*" : "/*");

    glob_t found{};
    const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, ::globfree);
    ::glob(full.c_str(), GLOB_NOSORT, nullptr, &found);
    std::vector<std::string> paths;
    for (size_t i = 0; i < found.gl_pathc; ++i)
        if (!is_folder(found.gl_pathv[i])) paths.emplace_back(found.gl_pathv[i]);
    if (paths.empty()) fail("list_files", "no file matches \"", given, "\"");
    std::sort(paths.begin(), paths.end());
    const Dataset<1> sorted(pipeline::paths_source(paths));
    return options.shuffle ? sorted.shuffle(std::ssize(paths), {.seed = options.seed}) : sorted;
}
REEL_END_OPS(ListFiles)

} // namespace data
} // namespace reel
#endif
