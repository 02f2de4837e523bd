// `reel data`, for a spec and for a data file or folder.
#include "cifar_files.hpp"
#include "data.hpp"
#include "overview.hpp"
#include "run.hpp"
#include "spec.hpp"

#include <reel/data/images.hpp>

#include <iostream>

namespace reel::cli {
namespace {

namespace fs = std::filesystem;

constexpr int most_lines = 59;

enum class Format : std::uint8_t { spec, unknown, idx, npy, npz, safetensors, tfrecord, cifar, tar, image, csv };

/// By the content where that has a signature, and otherwise by the name.
Format format_of(const fs::path& path) {
    const fs::path ending = (path.extension() == ".gz" ? path.stem() : path).extension();
    if (ending == ".yml" || ending == ".yaml" || ending == ".json") return Format::spec;
    detail::ByteReader file("data", path);
    const std::string start = next_bytes(file, 512);
    const auto has = [&](size_t at, std::string_view bytes) {
        return start.size() >= at && start.substr(at).starts_with(bytes);
    };
    using namespace std::string_view_literals;
    if (has(0, "\x93NUMPY") || ending == ".npy") return Format::npy;
    if (has(0, "PK\3\4") || ending == ".npz") return Format::npz;
    if (has(0, "\x89PNG") || has(0, "\xFF\xD8\xFF")) return Format::image;
    if (has(257, "ustar")) return Format::tar;
    if (ending.string().starts_with(".tfrec")) return Format::tfrecord;
    if (has(4, "\0\0\0\0{\""sv) || ending == ".safetensors") return Format::safetensors;
    if (ending == ".bin") return Format::cifar;
    if (has(4, "\0\0\0\0"sv) && start.size() >= 16 && (start[0] || start[1])) return Format::tfrecord;
    if (has(0, "\0\0"sv) || path.filename().string().find("-ubyte") != std::string::npos) return Format::idx;
    for (const char* table : {".csv", ".CSV", ".tsv", ".txt", ".data", ".dat"})
        if (ending == table) return Format::csv;
    return start.find('\0') == std::string::npos && path.extension() != ".gz" ? Format::spec : Format::unknown;
}

void add_named(Overview& overview, const std::map<std::string, Tensor>& arrays, bool may_be_samples) {
    if (arrays.empty()) throw Error("it holds no arrays");
    const auto rows = [](const Tensor& x) { return x.rank() > 0 ? x.size(0) : 0; };
    const int64_t count = rows(arrays.begin()->second);
    if (may_be_samples && count > 0 &&
        std::ranges::all_of(arrays, [&](const auto& entry) { return rows(entry.second) == count; }))
        return overview.add_batch(arrays);
    overview.add_arrays(arrays);
}

void add_cifar(Overview& overview, const std::string& file, const std::string& content) {
    const Arrays arrays = cifar_records(file, content);
    overview.classes["labels"] = arrays[1].classes;
    overview.add_batch({{"images", arrays[0].values}, {"labels", arrays[1].values}});
    overview.join_batches();
}

void add_records(Overview& overview, const std::string& path) {
    std::optional<Tensor> first = data::tfrecords(path).cursor().next();
    // An Example begins with the tag of its features.
    if (first && data::text_of(*first).starts_with('\n'))
        for (const data::Features& example : data::examples(path)) overview.add_sample(example);
    else
        for (const Tensor& record : data::tfrecords(path)) overview.add_sample({{"record", record}});
}

/// Gives the format's name.
std::string add_file(Overview& overview, const std::string& path, Format format) {
    switch (format) {
    case Format::idx: add_named(overview, {{"values", io::read_idx(path)}}, true); return "IDX";
    case Format::npy: add_named(overview, {{"values", io::read_npy(path)}}, true); return "npy";
    case Format::npz: add_named(overview, io::read_npz(path), true); return "npz";
    case Format::safetensors: add_named(overview, io::read_safetensors(path), false); return "safetensors";
    case Format::tfrecord: add_records(overview, path); return "TFRecord";
    case Format::image: overview.add_sample({{"image", permute(io::read_image(path), {1, 2, 0})}}); return "image";
    case Format::csv:
        for (const data::Features& row : data::csv(path)) overview.add_sample(row);
        return "CSV";
    case Format::cifar: {
        detail::ByteReader file("cifar", path);
        add_cifar(overview, path, next_bytes(file));
        return "CIFAR-10";
    }
    case Format::tar: {
        Names names = {"test_batch.bin"};
        for (int i = 1; i <= 5; ++i) names.push_back(joined("data_batch_", i, ".bin"));
        for (const auto& [name, content] : tar_members(path, names)) add_cifar(overview, name, content);
        if (overview.samples == 0) throw Error(joined(path, ": ", cifar_advice));
        return "CIFAR-10";
    }
    default: throw Error(path + ": is no spec, and no IDX, CIFAR, npy, npz, CSV, TFRecord, safetensors or image file");
    }
}

/// Gives what it is. MNIST and CIFAR-10 have a part for training and one for testing.
std::string add_folder(Overview& overview, const std::string& folder, const std::string& target) {
    std::map<Format, Names> files;
    bool is_mnist = false, has_folders = false;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        const std::string name = entry.path().filename();
        if (name.starts_with('.')) continue;
        is_mnist |= name.starts_with("train-images") || name.starts_with("t10k-images");
        has_folders |= entry.is_directory();
        if (entry.is_regular_file()) files[format_of(entry.path())].push_back(entry.path());
    }
    if (is_mnist || !cifar_file(folder, "data_batch_1.bin").empty() || !cifar_file(folder, "test_batch.bin").empty()) {
        const bool tests = !target.empty() && argument("--target", target).as_choice({"train", "test"}) == "test";
        if (is_mnist) {
            const data::Mnist both = data::mnist(folder);
            for (const auto& [images, labels] : (tests ? both.test : both.train).batch(10'000))
                overview.add_batch({{"images", images}, {"labels", labels}});
            overview.join_batches();
        }
        for (int i = 1; !is_mnist && i <= (tests ? 1 : 5); ++i) {
            const std::string name = tests ? "test_batch.bin" : joined("data_batch_", i, ".bin");
            const std::string path = cifar_file(folder, name);
            if (path.empty()) throw Error(joined(folder, " has no ", name));
            add_file(overview, path, Format::cifar);
        }
        return joined(is_mnist ? "MNIST" : "CIFAR-10", tests ? ", test" : ", train");
    }
    if (!target.empty()) throw Error("--target is for specs, and for the folders of MNIST and CIFAR-10");
    for (const Format other : {Format::spec, Format::unknown}) files.erase(other);
    if (files.size() == 1 && (files.contains(Format::tfrecord) || (files.contains(Format::image) && !has_folders))) {
        auto& [format, paths] = *files.begin();
        std::sort(paths.begin(), paths.end());
        std::string kind;
        for (const std::string& path : paths) kind = add_file(overview, path, format);
        return counted(std::ssize(paths), kind + " file");
    }
    if (has_folders) {
        const data::ImageFolder images = data::image_folder(folder, {.shuffle = false});
        overview.classes["labels"] = images.classes();
        Progress progress("Reading images", images.cardinality());
        for (const auto& [image, label] : images) {
            overview.add_sample({{"images", permute(image, {1, 2, 0})}, {"labels", label}});
            progress.show(overview.samples);
        }
        return "images";
    }
    Names names;
    for (const auto& [format, paths] : files)
        for (const std::string& path : paths) names.push_back(printable(fs::path(path).filename().string()));
    if (names.size() == 1) return add_file(overview, files.begin()->second[0], files.begin()->first);
    std::sort(names.begin(), names.end());
    names.resize(std::min<size_t>(names.size(), 20));
    throw Error(names.empty()
                    ? folder +
                          " has no data: no train-images-idx3-ubyte, data_batch_1.bin, folders of images or data files"
                    : joined(folder, " is not one data set; name one of its files, such as ", listed(names)));
}

void show_samples(const Overview& overview, const DataOptions& shown, std::ostream& out) {
    overview.print_samples(out);
    if (shown.png.empty()) return;
    overview.write_png(prepared(argument("--png", shown.png)));
    info("wrote ", shown.png);
}

void show_files(const Options& options, const DataOptions& shown, std::ostream& out) {
    const bool is_folder = fs::is_directory(options.spec);
    if (!options.overrides.empty()) throw Error("--set is for specs, but " + options.spec + " is data");
    if (!is_folder && !shown.target.empty()) throw Error("--target is for specs, but " + options.spec + " is data");
    Overview overview(shown);
    const std::string kind = is_folder ? add_folder(overview, options.spec, shown.target)
                                       : add_file(overview, options.spec, format_of(options.spec));
    out << options.spec << ": " << kind << (overview.samples ? ", " + counted(overview.samples, "sample") : "")
        << "\n\n";
    overview.print_table(out, "shape");
    show_samples(overview, shown, out);
}

void show_spec(const Options& options, const DataOptions& shown, std::ostream& out) {
    const Node spec = open_spec(options);

    const auto first =
        std::ranges::find_if(data_sections, [&](const std::string& name) { return spec[name]["data"].given(); });
    if (first == data_sections.end()) throw Error(options.spec + ": no section has `data`");
    const std::string section =
        shown.target.empty() ? *first : argument("--target", shown.target).as_choice(data_sections);
    section_of(spec, section);
    const std::vector<DataSet> sets = Data(spec).open(section, Passes::one);
    for (const DataSet& set : sets) {
        Overview overview(shown);
        for (const Source& source : set.sources) overview.classes[source.name] = source.classes;
        for (const data::Features& batch : set.batches) overview.add_batch(batch);
        out << (&set == sets.data() ? "" : "\n") << section << (set.name.empty() ? "" : " ") << set.name << ": "
            << counted(set.batch_count, "batch", "es") << ", " << counted(set.sample_count, "sample") << "\n\n";
        overview.print_table(out, "batch shape");
        for (const Source& source : set.sources)
            if (!source.columns.empty())
                out << source.name << " are " << printable(listed(source.columns), shown.full ? INT32_MAX : 200)
                    << '\n';
        if (&set == &sets.back()) show_samples(overview, shown, out);
    }
}

} // namespace

void run_data(const Options& options, const DataOptions& shown) {
    const bool is_data = fs::is_directory(options.spec) ||
                         (fs::is_regular_file(options.spec) && format_of(options.spec) != Format::spec);
    std::stringstream text;
    is_data ? show_files(options, shown, text) : show_spec(options, shown, text);
    Names lines;
    for (std::string line; std::getline(text, line);) lines.push_back(line);
    if (!shown.full && shown.samples >= -1 && shown.samples <= 1 && lines.size() > most_lines) {
        const size_t left_out = lines.size() - most_lines + 1;
        lines.resize(most_lines);
        lines.back() = joined("and ", left_out, " more lines; --full prints them");
    }
    for (const std::string& line : lines) std::cout << line << '\n';
}

} // namespace reel::cli
