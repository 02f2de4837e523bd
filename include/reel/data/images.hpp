// PNG and JPEG files, and folders of them. reel.hpp leaves it out, because it needs -lpng and -ljpeg.
#pragma once

#include <reel/base/threefry.hpp>
#include <reel/core/creation.hpp>
#include <reel/data/image_decode.hpp>
#include <reel/data/range.hpp>
#include <reel/data/tensors.hpp>
#include <reel/io/image_listing.hpp>

namespace reel::data {

struct ImageFolderOptions {
    /// These six are those of `image::DecodeOptions`.
    image::Size size = {};
    bool exact_resize = false;
    int channels = 3;
    bool apply_exif_orientation = false;
    bool allow_damage = false;
    int64_t max_pixels = image::default_max_pixels;
    /// The subfolders to read, in the order of their labels. Without a list: all, sorted.
    std::vector<std::string> classes = {};
    /// Leaves out GIF, WebP and the like, which are otherwise an error.
    bool skip_other_formats = false;
    /// Each pass has a new order of all files. False gives one class after another, each sorted.
    bool shuffle = true;
    std::optional<uint64_t> seed = {};
    /// How many threads decode at once.
    int parallel = autotune;
};

/// A dataset of ("image" u8 [C, H, W], "label" i64 []) that knows its files.
class ImageFolder : public Dataset<2> {
public:
    /// A label is a position in this list.
    const std::vector<std::string>& classes() const { return contents_->options.classes; }
    /// Of each image, in the order that they have without shuffling.
    const std::vector<std::string>& paths() const { return contents_->paths; }
    const std::vector<int64_t>& labels() const { return contents_->labels; }

    /// Two parts, each of which decodes only its own files and has every class in proportion. An integer is the number
    /// of images in the first, and a floating-point number their share. Only the files and `seed` decide the parts.
    template <detail::Number T>
    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
    [[nodiscard]] std::pair<ImageFolder, ImageFolder> split(T first, uint64_t seed = 0) const {
        const int64_t count = range(cardinality()).split(first).first.cardinality();
        const std::vector<int64_t> places = stratified_places(seed);
        return {subset([&](int64_t i) { return places[i] < count; }),
                subset([&](int64_t i) { return places[i] >= count; })};
    }

    /// The files at the positions index, index + count, ... of `paths()`. It decodes no others.
    // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
    [[nodiscard]] ImageFolder shard(int64_t count, int64_t index) const {
        (void)Dataset::shard(count, index); // for its checks
        return subset([&](int64_t i) { return i % count == index; });
    }

private:
    friend ImageFolder image_folder(const io::Path& folder, const ImageFolderOptions& options);

    struct Contents {
        ImageFolderOptions options;
        std::vector<std::string> paths = {};
        std::vector<int64_t> labels = {};
    };

    explicit ImageFolder(const std::shared_ptr<const Contents>& contents)
        : Dataset(decoding(contents)), contents_(contents) {}

    static Dataset<2> decoding(const std::shared_ptr<const Contents>& contents) {
        using namespace detail::pipeline;
        const ImageFolderOptions& given = contents->options;
        const image::DecodeOptions options{given.size,         given.exact_resize,
                                           given.channels,     given.apply_exif_orientation,
                                           given.allow_damage, given.max_pixels};
        detail::check_options("image_folder", options);
        const int64_t count = std::ssize(contents->paths);
        Dataset<1> positions = from_tensor_slices(arange(count));
        if (given.shuffle && count > 0) positions = positions.shuffle(count, {.seed = given.seed});
        const auto load = [contents, options,
                           names = names_of("image_folder", {"image", "label"})](const Tensor& position) {
            const auto i = position.item<int64_t>();
            if (i < 0 || i >= std::ssize(contents->paths))
                detail::fail("image_folder", "the restored position is not of this folder");
            Tensor components[] = {detail::read_image({"image_folder", contents->paths[i].c_str()}, options),
                                   full({}, contents->labels[i])};
            return element_of("image_folder", components, names);
        };
        const Mapping mapping = erased<Element, 1>(load, [](Element element) { return element; });
        return Dataset<2>(mapped_in_parallel(positions.source(), mapping, {.parallel = given.parallel}));
    }

    template <class F>
    ImageFolder subset(const F& keeps) const {
        const auto part = std::make_shared<Contents>(Contents{contents_->options});
        for (int64_t i = 0; i < cardinality(); ++i) {
            if (!keeps(i)) continue;
            part->paths.push_back(paths()[i]);
            part->labels.push_back(labels()[i]);
        }
        return ImageFolder(part);
    }

    /// Each file's place in a random order through which every class is evenly spread.
    std::vector<int64_t> stratified_places(uint64_t seed) const {
        const int64_t count = cardinality();
        std::vector<std::pair<double, int64_t>> order(count);
        for (int64_t first = 0, end = 0; first < count; first = end) {
            for (; end < count && labels()[end] == labels()[first]; ++end)
                order[end] = {static_cast<double>(detail::random_bits(seed, end)), end};
            std::sort(order.begin() + first, order.begin() + end);
            for (int64_t i = first; i < end; ++i)
                order[i].first = (static_cast<double>(i - first) + 0.5) / static_cast<double>(end - first);
        }
        std::sort(order.begin(), order.end());
        std::vector<int64_t> places(count);
        for (int64_t i = 0; i < count; ++i) places[order[i].second] = i;
        return places;
    }

    std::shared_ptr<const Contents> contents_;
};

/// The PNG and JPEG images in a folder that has a subfolder for each class. It lists the files at once, and decodes
/// them as they are needed.
[[nodiscard]] inline ImageFolder image_folder(const io::Path& folder, const ImageFolderOptions& options) {
    const detail::FileName name{"image_folder", folder.c_str()};
    std::string root = folder.c_str();
    if (!root.ends_with('/')) root.push_back('/');
    std::vector<std::string> present;
    for (const detail::FolderEntry& entry : detail::visible_entries(name))
        if (entry.is_folder) present.push_back(entry.name);
    if (present.empty())
        name.fail("has no subfolders, but each class needs one; for images without labels, map io::read_image over "
                  "list_files");

    const auto contents = std::make_shared<ImageFolder::Contents>(ImageFolder::Contents{options});
    if (options.classes.empty()) contents->options.classes = present;
    detail::ImageFinder finder(name.op, root, options.skip_other_formats);
    std::vector<bool> taken(present.size());
    int64_t label = 0;
    for (const std::string& own : contents->options.classes) {
        const auto found = std::ranges::lower_bound(present, own);
        if (found == present.end() || *found != own) name.fail("has no subfolder for the class \"", own, "\"");
        if (taken[found - present.begin()]) name.fail("the class \"", own, "\" is listed twice");
        taken[found - present.begin()] = true;
        finder.collect(root + own, contents->paths);
        if (contents->paths.size() == contents->labels.size() && options.classes.empty())
            name.fail("the subfolder \"", own,
                      "\" has no PNG or JPEG image; remove it, or list the classes in the option .classes");
        contents->labels.resize(contents->paths.size(), label++);
    }
    if (contents->paths.empty()) name.fail("has no PNG or JPEG image in the listed classes");
    return ImageFolder(contents);
}

[[nodiscard]] inline ImageFolder image_folder(const io::Path& folder) { return image_folder(folder, {}); }

} // namespace reel::data
