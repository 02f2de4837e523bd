// CIFAR-10's binary release, as a tar archive or unpacked.
#pragma once

#include "supply.hpp"

#include <reel/io/byte_reader.hpp>

namespace reel::cli {

inline constexpr int64_t cifar_record_bytes = 1 + 3 * 32 * 32;
inline constexpr const char* cifar_advice = "reel reads CIFAR-10's binary release, cifar-10-binary.tar.gz or its "
                                            "folder, and never the pickles of the Python one";

/// The images and labels in the content of one of CIFAR-10's files.
inline Arrays cifar_records(const std::string& file, const std::string& content) {
    if (content.empty() || content.size() % cifar_record_bytes != 0)
        throw Error(joined(file, " has ", content.size(), " bytes, which is no whole number of CIFAR-10's records of ",
                           cifar_record_bytes, "; is it cut short?"));
    const Tensor records = reshape(data::bytes_of(content), {-1, cifar_record_bytes});
    const Tensor labels = select(records, 1, 0).to(i64);
    if (const auto most = amax(labels).item<int64_t>(); most > 9)
        throw Error(joined(file, " has the label ", most, ", and CIFAR-10's are 0 to 9; is it another dataset?"));
    const Tensor planes = reshape(slice(records, 1, 1, cifar_record_bytes), {-1, 3, 32, 32});
    const Names classes = {"airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"};
    return {{"images", permute(planes, {0, 2, 3, 1})}, {"labels", labels, Encoding::one_hot, classes}};
}

/// The next `bytes` of a file, or as many as it has.
inline std::string next_bytes(detail::ByteReader& file, int64_t bytes = INT64_MAX) {
    std::string content;
    while (std::ssize(content) < bytes && !file.peek().empty()) {
        const std::string_view piece = file.peek().substr(0, bytes - content.size());
        content += piece;
        file.consume(std::ssize(piece));
    }
    return content;
}

/// The content of the members of a tar archive that have these names, in whatever folder.
inline std::map<std::string, std::string> tar_members(const std::string& path, const Names& names) {
    constexpr int64_t block = 512, name_bytes = 100, size_at = 124, size_bytes = 12, magic_at = 257;
    detail::ByteReader file("cifar", path);
    std::map<std::string, std::string> members;
    for (std::string header; !(header = next_bytes(file, block)).empty() && header[0];) {
        const bool whole = header.size() == block && header.compare(magic_at, 5, "ustar") == 0;
        const int64_t size = whole ? std::strtoll(header.substr(size_at, size_bytes).c_str(), nullptr, 8) : -1;
        if (size < 0) file.name().fail("is not a tar archive, or is damaged; ", cifar_advice);
        const std::string name =
            std::filesystem::path(header.substr(0, std::min<size_t>(header.find('\0'), name_bytes))).filename();
        const bool wanted = std::ranges::count(names, name) > 0;
        if (wanted) members[name] = next_bytes(file, size);
        if ((wanted ? std::ssize(members[name]) : file.skip(size)) < size) file.name().fail("is cut short in ", name);
        file.skip(-size & (block - 1));
    }
    file.skip(INT64_MAX); // gzip's checksum comes last
    return members;
}

/// Empty if the folder lacks it.
inline std::string cifar_file(const std::string& folder, const std::string& name) {
    for (const char* inner : {"/", "/cifar-10-batches-bin/"})
        for (const char* suffix : {"", ".gz"})
            if (std::string path = joined(folder, inner, name, suffix); detail::is_file(path.c_str())) return path;
    return {};
}

} // namespace reel::cli
