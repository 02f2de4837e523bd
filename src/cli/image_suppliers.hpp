// The suppliers mnist, cifar and images. Each gives `images`, with their channels last, and `labels`.
#pragma once

#include "cifar_files.hpp"

#include <reel/data/images.hpp>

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
