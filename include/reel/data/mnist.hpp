#pragma once

#include <reel/data/dataset.hpp>
#include <reel/io/path.hpp>

namespace reel::data {

/// The elements of both are (u8 [28, 28], i64 []): an image and its label.
struct Mnist {
    Dataset<2> train, test;
};

/// Reads the four IDX files of MNIST, or of a look-alike such as Fashion-MNIST, into memory. They may be gzipped.
[[nodiscard]] Mnist mnist(const io::Path& folder);

} // namespace reel::data

#if REEL_DEFINITIONS
#include <reel/data/tensors.hpp>
#include <reel/io/idx.hpp>
#include <reel/runtime/threads.hpp>

namespace reel {
namespace detail {

/// Mirrors spell the names in two ways, and Kaggle's archive unpacks each file into a folder of the same name.
[[gnu::cold]] inline std::string find_mnist_file(const char* folder, const char* part, const char* content, int rank) {
    const auto spelling = [&](const char* parent, int variant) {
        return joined(parent, "/", part, "-", content, variant & 2 ? ".idx" : "-idx", rank, "-ubyte",
                      variant & 1 ? ".gz" : "");
    };
    std::string tried;
    for (int outer = 0; outer < 4; ++outer) {
        const std::string path = spelling(folder, outer);
        const bool nested = is_folder(path.c_str());
        for (int inner = 0; inner < (nested ? 4 : 1); ++inner) {
            std::string candidate = spelling(nested ? path.c_str() : folder, nested ? inner : outer);
            if (is_file(candidate.c_str())) return candidate;
            tried.append("\n  ").append(candidate);
        }
    }
    fail("mnist", "found no ", part, " ", content, " in \"", folder,
         "\"; name the folder of MNIST's four files. Tried:", tried);
}

/// The training or the test set.
struct MnistPart {
    std::string images_path, labels_path;
    Tensor images, labels;

    [[gnu::cold]] MnistPart(const char* folder, const char* part)
        : images_path(find_mnist_file(folder, part, "images", 3)),
          labels_path(find_mnist_file(folder, part, "labels", 1)) {}

    [[gnu::cold]] void read() {
        labels = read_idx_bytes("mnist", labels_path.c_str(), 1).to(i64);
        images = read_idx_bytes("mnist", images_path.c_str(), 3);
        if (images.shape()[0] != labels.shape()[0])
            fail("mnist", images_path, " has ", images.shape()[0], " images but ", labels_path, " has ",
                 labels.shape()[0], " labels; are they from different sets?");
    }

    [[gnu::cold]] data::Dataset<2> dataset() {
        Tensor components[] = {images, labels};
        const Ref<pipeline::Names> names = pipeline::names_of("mnist", {"image", "label"});
        return data::Dataset<2>(rows_of(pipeline::element_of("mnist", components, names)));
    }
};

} // namespace detail

[[gnu::cold]] REEL_DEFINE data::Mnist data::mnist(const io::Path& folder) {
    detail::MnistPart train(folder.c_str(), "train"), test(folder.c_str(), "t10k");
    detail::run_parts(2, [&](int part) { (part == 0 ? train : test).read(); });
    return {train.dataset(), test.dataset()};
}

} // namespace reel
#endif
