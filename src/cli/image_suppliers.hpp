// The suppliers mnist, cifar and images. Each gives `images`, with their channels last, and `labels`.
#pragma once

#include "supply.hpp"

#include <reel/data/images.hpp>
#include <reel/io/byte_reader.hpp>

namespace reel::cli {

inline Array pixels(const Node& supplier, const Tensor& images) {
    return {"images", contiguous(images), supplier["normalize"].bool_or(true) ? Encoding::centred : Encoding::scaled};
}

/// Mirrors spell the name in two ways, and people unpack the file. A checksum is of one form only.
inline std::string mnist_file(const Node& package) {
    std::string name = remote_name(package);
    if (name.ends_with(".gz")) name.resize(name.size() - 3);
    const size_t dash = name.find("-idx");
    if (dash == std::string::npos || package["checksum"].given() || !package["path"].given()) return fetched(package);
    for (const char mark : {'-', '.'})
        for (const char* suffix : {".gz", ""}) {
            name[dash] = mark;
            std::string path = joined(package["path"].as_path(), '/', name, suffix);
            if (detail::is_file(path.c_str())) return path;
        }
    return fetched(package);
}

inline Arrays read_mnist(const Node& given, Conventions& conventions) {
    given.allow_keys({"images", "labels", "normalize", "split"});
    const Node node = conventions.completed(given, {"normalize"});
    const auto read = [](const Node& entry, int rank) {
        const std::string path = mnist_file(package_of(entry));
        const Tensor x = entry.blame([&] { return io::read_idx(path); });
        info(entry.message("read " + path));
        if (x.dtype() != u8 || x.rank() != rank)
            entry.fail(path, " must hold bytes along ", rank, rank == 1 ? " axis" : " axes", ", but holds ", x.dtype(),
                       ' ', x.shape(), "; is it another file?");
        return x;
    };
    Arrays arrays = {pixels(node, unsqueeze(read(node["images"], 3), -1))};
    if (!node["labels"].given()) return arrays;
    const Tensor labels = read(node["labels"], 1).to(i64);
    const int64_t needed = labels.numel() ? amax(labels).item<int64_t>() + 1 : 0;
    Names& classes = conventions.names["mnist"];
    if (classes.empty()) classes = numbered(std::max<int64_t>(needed, 10));
    if (needed > std::ssize(classes))
        node["labels"].fail("has the label ", needed - 1, ", but the training data has ", classes.size(), " classes");
    arrays.push_back({"labels", labels, Encoding::one_hot, classes});
    return arrays;
}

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

inline Arrays read_cifar(const Node& given, Conventions& conventions) {
    const Node node = conventions.completed(package_of(given, {"parts", "normalize", "split"}), {"normalize"});
    if (node["parts"].items().empty()) node["parts"].fail("is missing; it lists some of 1 to 5 and test");
    Names names;
    for (const Node& part : node["parts"].items()) {
        const std::string name = part.as_choice({"1", "2", "3", "4", "5", "test"});
        names.push_back(name == "test" ? "test_batch.bin" : "data_batch_" + name + ".bin");
    }
    std::string place = node["path"].given() ? node["path"].as_path() : "";
    const std::string archive = remote_name(node);
    const auto is_there = [&](const std::string& name) { return !cifar_file(place, name).empty(); };
    const bool unpacked = detail::is_folder(place.c_str()) &&
                          (archive.empty() || is_there("test_batch.bin") || std::ranges::any_of(names, is_there)) &&
                          !(node["checksum"].given() && detail::is_file(joined(place, '/', archive).c_str()));
    if (unpacked && node["checksum"].given())
        node["checksum"].fail("is that of an archive, but ", place, " holds unpacked files; set it to null");
    if (!unpacked && !detail::is_file(place.c_str()) && archive.find("-python.") != std::string::npos)
        node["url"].fail(cifar_advice, "; change `url` or `path`, and `checksum`");
    std::map<std::string, std::string> members;
    if (!unpacked) members = tar_members(place = fetched(node), names);

    Arrays part;
    std::vector<Tensor> images, labels;
    for (const std::string& name : names) {
        if (unpacked ? !is_there(name) : !members.contains(name))
            node.fail(place, " has no ", name, "; ", cifar_advice);
        const std::string file = unpacked ? cifar_file(place, name) : joined(name, " in ", place);
        if (unpacked) {
            detail::ByteReader reader("cifar", file);
            part = cifar_records(file, next_bytes(reader));
        } else {
            part = cifar_records(file, members[name]);
        }
        info(node.message("read " + file));
        images.push_back(part[0].values);
        labels.push_back(part[1].values);
    }
    return {pixels(node, cat(images)), {"labels", cat(labels), Encoding::one_hot, part[1].classes}};
}

inline Arrays read_images(const Node& given, Conventions& conventions) {
    const Node node = conventions.completed(package_of(given, {"size", "channels", "classes", "normalize", "split"}),
                                            {"size", "channels", "normalize"});
    for (const char* key : {"url", "checksum"})
        if (node[key].given()) node[key].fail("is for files; a folder of images takes only a `path`");
    data::ImageFolderOptions options{.apply_exif_orientation = true, .shuffle = false};
    options.channels = static_cast<int>(node["channels"].integer_or(3, 1, 4));
    options.classes = texts_of(node["classes"]);
    if (const std::vector<Node> sizes = node["size"].items(); !sizes.empty()) {
        if (sizes.size() > 2) node["size"].fail("must be one number, or a height and a width");
        options.size = {sizes.front().as_integer(1, INT16_MAX), sizes.back().as_integer(1, INT16_MAX)};
    }
    const data::ImageFolder folder = data::image_folder(node["path"].as_path(), options);
    Names& classes = conventions.names["images"];
    if (classes.empty()) classes = folder.classes();

    // A folder may lack some classes, so its own numbers are not those of the training data.
    std::vector<int64_t> labels;
    for (const int64_t own : folder.labels()) {
        const std::string& name = folder.classes()[own];
        labels.push_back(std::ranges::find(classes, name) - classes.begin());
        if (labels.back() == std::ssize(classes))
            node.fail("the training data has no class \"", name, "\"; ", suggestion(name, classes));
    }
    std::vector<Tensor> images;
    Progress progress("Reading images", folder.cardinality());
    for (const auto& [image, label] : folder) {
        if (images.empty())
            require_memory(node, 2 * static_cast<double>(image.numel()) * static_cast<double>(labels.size()));
        else if (image.shape() != images[0].shape())
            node.fail(folder.paths()[images.size()], " differs in size from ", folder.paths()[0],
                      "; give `size: [height, width]`");
        images.push_back(image);
        progress.show(std::ssize(images));
    }
    Tensor all = stack(images);
    images.clear();
    return {pixels(node, permute(all, {0, 2, 3, 1})), {"labels", tensor(labels), Encoding::plain, classes}};
}

} // namespace reel::cli
