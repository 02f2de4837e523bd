// Finds the classes and the images in a folder.
#pragma once

#include <reel/io/folder.hpp>
#include <reel/io/image_file.hpp>

#include <vector>

namespace reel::detail {

struct FolderEntry {
    std::string name;
    bool is_folder;
};

/// In the order of their bytes, without what is hidden or what macOS and Synology leave behind.
inline std::vector<FolderEntry> visible_entries(FileName folder) {
    std::vector<FolderEntry> entries;
    for_each_entry(folder, [&](const dirent& entry) {
        const std::string name = entry.d_name;
        if (name.starts_with('.') || name == "__MACOSX" || name == "@eaDir") return;
        const bool must_ask = entry.d_type == DT_LNK || entry.d_type == DT_UNKNOWN;
        entries.push_back(
            {name, must_ask ? is_folder(joined(folder.path, "/", name).c_str()) : entry.d_type == DT_DIR});
    });
    std::ranges::sort(entries, {}, &FolderEntry::name);
    return entries;
}

/// Collects the paths of images at any depth. It follows links, but not back to a folder that it is in.
class ImageFinder {
public:
    ImageFinder(const char* op, const std::string& root, bool skips_other_formats)
        : op_(op), skips_other_formats_(skips_other_formats) {
        enter(root);
    }

    void collect(const std::string& folder, std::vector<std::string>& paths) {
        if (!enter(folder)) return;
        for (const FolderEntry& entry : visible_entries({op_, folder.c_str()})) {
            std::string path = (folder + '/').append(entry.name);
            if (entry.is_folder)
                collect(path, paths);
            else if (is_image(path, entry.name))
                paths.push_back(std::move(path));
        }
        ancestors_.pop_back();
    }

private:
    bool enter(const std::string& folder) {
        struct stat status{};
        if (::stat(folder.c_str(), &status) != 0) FileName{op_, folder.c_str()}.fail_with_errno("list it");
        const std::pair identity{status.st_dev, status.st_ino};
        if (std::ranges::count(ancestors_, identity) > 0) return false;
        ancestors_.push_back(identity);
        return true;
    }

    bool is_image(const std::string& path, std::string_view name) const {
        const size_t dot = name.rfind('.');
        if (dot == std::string_view::npos) return starts_as_image(path);
        std::string suffix(name.substr(dot + 1));
        for (char& c : suffix) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
        const auto is_among = [&](std::initializer_list<std::string_view> list) {
            return std::ranges::count(list, suffix) > 0;
        };
        if (is_among({"jpg", "png", "jpeg", "jpe", "jfif"})) return true;
        if (!is_among({"avif", "bmp", "gif", "heic", "heif", "jp2", "jxl", "pgm", "ppm", "tif", "tiff", "webp"}))
            return false;
        if (starts_as_image(path)) return true;
        if (skips_other_formats_) return false;
        FileName{op_, path.c_str()}.fail(
            "is an image, but not PNG or JPEG; convert it, or give the option .skip_other_formats = true");
    }

    bool starts_as_image(const std::string& path) const {
        if (!is_file(path.c_str())) return false;
        const InputFile file({op_, path.c_str()});
        std::string start(std::min<int64_t>(file.size(), 8), 0);
        file.read(0, start.data(), std::ssize(start));
        return has_image_signature(start);
    }

    const char* op_;
    bool skips_other_formats_;
    std::vector<std::pair<dev_t, ino_t>> ancestors_;
};

} // namespace reel::detail
