// An npz file is a zip archive of npy files. All templates, so that a program that reads none compiles none of it.
#pragma once

#include <reel/io/array_reader.hpp>
#include <reel/io/npy_header.hpp>
#include <reel/io/zip_reader.hpp>

namespace reel::detail::npz {

/// As NumPy names it.
inline std::string_view name_of(const zip::Entry& entry) {
    const std::string_view name = entry.name;
    return name.substr(0, name.size() - (name.ends_with(".npy") ? 4 : 0));
}

/// What zip programs and the Finder add by themselves.
inline bool is_clutter(std::string_view name) {
    return name.ends_with('/') || name.starts_with("__MACOSX/") || name.ends_with(".DS_Store");
}

/// The members that `names` lists, in that order, or without it all, sorted by name.
template <class OnDemand>
auto members_of(const zip::Reader<OnDemand>& archive, const std::vector<std::string>* names = nullptr) {
    std::vector<decltype(archive.entries().data())> all, chosen;
    for (const auto& entry : archive.entries())
        if (!is_clutter(entry.name)) all.push_back(&entry);
    std::sort(all.begin(), all.end(), [](auto a, auto b) { return name_of(*a) < name_of(*b); });

    const auto choose = [&](std::string_view name) {
        const auto found = std::partition_point(all.begin(), all.end(), [&](auto a) { return name_of(*a) < name; });
        if (found == all.end() || name_of(**found) != name) {
            std::string others;
            for (size_t i = 0; i < all.size() && others.size() < 400; ++i)
                others += joined(" \"", name_of(*all[i]), "\"");
            archive.name().fail("has no member \"", name, "\"; its ", all.size(), " are:", others,
                                others.size() < 400 ? "" : " ...");
        }
        if (found + 1 != all.end() && name_of(*found[1]) == name)
            archive.name().fail("has two members called \"", name, "\"; was one appended? Save it anew");
        chosen.push_back(*found);
    };
    for (size_t i = 0; i < (names ? names->size() : all.size()); ++i)
        choose(names ? std::string_view((*names)[i]) : name_of(*all[i]));
    return chosen;
}

/// One array of an archive, open for reading.
template <class OnDemand = void>
class Member {
public:
    Member(const zip::Reader<OnDemand>& archive, const zip::Entry& entry)
        : label_(joined(archive.name().path, ": member \"", name_of(entry), "\"")),
          name_{archive.name().op, label_.c_str()}, begin_(archive.locate(entry, name_)),
          file_(name_.op, archive.seekable_path(), begin_, begin_ + entry.packed_size, entry.method == zip::deflated),
          array_(file_, checked_header(entry), {begin_, entry.crc}) {}

    ArrayReader<OnDemand>& array() { return array_; }

private:
    ArrayHeader checked_header(const zip::Entry& entry) {
        file_.set_name(name_);
        if (!entry.name.ends_with(".npy") && !file_.peek(std::ssize(npy::magic)).starts_with(npy::magic))
            name_.fail("is not an array; name the members to read");
        const ArrayHeader header = npy::peek_header(file_);
        if (reaches_element_limit(header.shape) || header.bytes + header.numel() * header.type.size != entry.size)
            refuse_size(file_, header, entry.size - header.bytes);
        return header;
    }

    std::string label_;
    FileName name_;
    int64_t begin_;
    ByteReader file_;
    ArrayReader<OnDemand> array_;
};

} // namespace reel::detail::npz
