// The rows of arrays in files, along the first axis. They are streamed, but an array in Fortran order is read whole.
#pragma once

#include <reel/data/files.hpp>
#include <reel/io/idx.hpp>
#include <reel/io/npz.hpp>

namespace reel::data {

/// The headers of up to this many files are read at once, which gives the cardinality and early errors. That needs the
/// paths themselves or `list_files`, not a dataset that computes them.
inline constexpr int64_t max_counted_files = 1024;
/// Each member that is streamed holds a file open.
inline constexpr int64_t max_streamed_members = 512;

/// The rows of each file in turn, with the dtypes of `io::read_npy`.
[[nodiscard]] Dataset<1> npy(const Files& files);
/// The same with those of `io::read_idx`.
[[nodiscard]] Dataset<1> idx(const Files& files);

/// Element i of a file holds row i of each member. They must have equally many.
[[nodiscard]] Dataset<by_name> npz(const Files& files);
/// Only these members, in this order.
[[nodiscard]] Dataset<by_name> npz(const Files& files, const std::vector<std::string>& names);

} // namespace reel::data

#if REEL_DEFINITIONS
namespace reel {
namespace detail::pipeline {

template <ArrayHeader (*PeekHeader)(ByteReader&)>
class ArrayRows final : public FileReader {
public:
    ArrayRows(const char* op, const std::string& path) : file_(op, path), array_(file_, PeekHeader(file_)) {}

    int64_t rows() const { return array_.rows(); }
    bool next(Element& element) override {
        if (array_.rows_left() == 0) return false;
        element = element_from(file_.name().op, array_.read_row());
        return true;
    }
    void skip(int64_t count) override { array_.skip_rows(count); }

private:
    ByteReader file_;
    ArrayReader<> array_;
};

template <class OnDemand = void>
class NpzRows final : public FileReader {
public:
    NpzRows(const std::string& path, const std::vector<std::string>* chosen) {
        const zip::Reader<OnDemand> archive("npz", path);
        const auto entries = npz::members_of(archive, chosen);
        if (entries.empty() || std::ssize(entries) > data::max_streamed_members)
            archive.name().fail("can stream 1 to ", data::max_streamed_members, " members, not ", entries.size(),
                                "; name those to read");
        std::vector<std::string> names;
        for (const auto* entry : entries) {
            names.emplace_back(npz::name_of(*entry));
            const Shape& shape =
                members_.emplace_back(std::make_unique<npz::Member<OnDemand>>(archive, *entry))->array().shape();
            if (shape.empty())
                archive.name().fail("\"", names.back(), "\" is a scalar, which has no rows; name the members to read");
            if (shape[0] != rows())
                archive.name().fail("the first sizes must be equal, but \"", names[0], "\" has shape ", first().shape(),
                                    " and \"", names.back(), "\" has ", shape, "; name the members to read");
        }
        names_ = names_of("npz", std::move(names));
    }

    int64_t rows() const { return first().rows(); }
    bool next(Element& element) override {
        if (first().rows_left() == 0) return false;
        element = new_element(members_.size(), names_);
        for (size_t i = 0; i < members_.size(); ++i) element.record->components[i] = members_[i]->array().read_row();
        return true;
    }
    void skip(int64_t count) override {
        for (const auto& member : members_) member->array().skip_rows(count);
    }

private:
    const ArrayReader<OnDemand>& first() const { return members_[0]->array(); }

    std::vector<std::unique_ptr<npz::Member<OnDemand>>> members_;
    Ref<Names> names_;
};

/// `open(path)` gives a reader that knows its `rows()`.
template <class Open>
Ref<Source> rows_of_files(const char* name, const data::Files& files, const Open& open) {
    Ref<Source> paths = files.source();
    if (std::string_view(paths->name) == "shuffle") paths = Ref<Source>(paths->inputs[0]);
    if (std::string_view(paths->name) != "files" || paths->cardinality > data::max_counted_files)
        return read_files(name, {}, files, open);

    std::map<std::string, decltype(open("")->rows())> rows;
    int64_t total = 0;
    const Traversal pass(paths, Purpose::look);
    for (Element element; pass.next(element);) {
        const std::string path = data::text_of(component_of(element, 0));
        const int64_t count = rows[path] = open(path)->rows();
        if (__builtin_add_overflow(total, count, &total)) fail(name, "the files claim more than 2^63 rows");
    }
    // Later stages rely on the cardinality.
    const auto open_unchanged = [=](const std::string& path) {
        auto reader = open(path);
        if (const auto counted = rows.find(path); counted != rows.end() && counted->second != reader->rows())
            fail(name, path, " had ", counted->second, " rows when the dataset was made, and now has ", reader->rows(),
                 "; make the dataset again");
        return reader;
    };
    return read_files(name, {}, files, open_unchanged, total);
}

} // namespace detail::pipeline

namespace data {

REEL_BEGIN_OPS(Arrays)
REEL_OP(Dataset<1>) npy(const Files& files) {
    using namespace detail::pipeline;
    return Dataset<1>(rows_of_files("npy", files, [](const std::string& path) {
        return std::make_unique<ArrayRows<detail::npy::peek_header>>("npy", path);
    }));
}

REEL_OP(Dataset<1>) idx(const Files& files) {
    using namespace detail::pipeline;
    return Dataset<1>(rows_of_files("idx", files, [](const std::string& path) {
        return std::make_unique<ArrayRows<detail::peek_idx_header>>("idx", path);
    }));
}

REEL_OP(Dataset<by_name>) npz(const Files& files) {
    using namespace detail::pipeline;
    const auto open = [](const std::string& path) { return std::make_unique<NpzRows<>>(path, nullptr); };
    return Dataset<by_name>(rows_of_files("npz", files, open));
}

REEL_OP(Dataset<by_name>) npz(const Files& files, const std::vector<std::string>& names) {
    using namespace detail::pipeline;
    const auto open = [names](const std::string& path) { return std::make_unique<NpzRows<>>(path, &names); };
    return Dataset<by_name>(rows_of_files("npz", files, open));
}
REEL_END_OPS(Arrays)

} // namespace data
} // namespace reel
#endif
