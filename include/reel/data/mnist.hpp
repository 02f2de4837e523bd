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
#include <reel/io/idx_header.hpp>
#include <reel/runtime/threads.hpp>

namespace reel {
namespace detail {

/// The training images and labels, then those of the test set.
struct MnistFile {
    char stem[13], rank;
};
inline constexpr MnistFile mnist_files[] = {
    {"train-images", 3}, {"train-labels", 1}, {"t10k-images", 3}, {"t10k-labels", 1}};

/// Mirrors spell the names in two ways, and Kaggle's archive unpacks each file into a folder of the same name.
[[gnu::cold]] inline void find_mnist_file(const char* folder, const MnistFile& file, std::string& path) {
    std::string tried;
    // Each of four spellings, followed by the four inside it.
    for (int attempt = 0; attempt < 4 * 5; ++attempt) {
        const int outer = attempt / 5, inner = attempt % 5 - 1;
        path.assign(folder);
        for (const int variant : {outer, inner})
            if (variant >= 0)
                for (const char* piece : {"/", +file.stem, variant & 2 ? ".idx" : "-idx", file.rank == 3 ? "3" : "1",
                                          variant & 1 ? "-ubyte.gz" : "-ubyte"})
                    path.append(piece);
        if (is_file(path.c_str())) return;
        if (inner < 0) tried.append("\n  ").append(path);
    }
    fail("mnist", "found no ", +file.stem, "; name the folder of MNIST's four files. Tried:", tried);
}

/// Bytes need no decoding, so a program that reads MNIST compiles none.
[[gnu::cold]] inline Ref<Array> read_mnist_file(const char* path, int rank) {
    ByteReader file("mnist", path);
    const ArrayHeader header = peek_idx_header(file);
    if (header.type.kind != 'u' || header.shape.rank() != rank)
        file.name().fail("must hold u8 (IDX type 8) of rank ", rank, ", not type ", idx_type(file.peek(0)), " of rank ",
                         header.shape.rank(), "; is it another file?");
    file.consume(header.bytes);
    require_elements(file, header);
    Ref<Array> array = new_array(header.shape, u8);
    read_elements(file, header, array->view.data, array->view.numel);
    require_end(file, header);
    return array;
}

} // namespace detail

[[gnu::cold]] REEL_DEFINE data::Mnist data::mnist(const io::Path& folder) {
    using namespace detail;
    std::string paths[4];
    Ref<Array> arrays[4];
    for (int i = 0; i < 4; ++i) find_mnist_file(folder.c_str(), mnist_files[i], paths[i]);
    // The two files of images go to different threads.
    run_parts(2, [&](int part) __attribute__((cold)) {
        for (int i = 2 * part; i < 2 * part + 2; ++i)
            arrays[i] = read_mnist_file(paths[i].c_str(), mnist_files[i].rank);
    });

    const Ref<pipeline::Names> names(new pipeline::Names{{}, std::vector<std::string>(2)});
    names->list[0].append("image");
    names->list[1].append("label");
    const auto dataset = [&](int first) __attribute__((cold)) {
        const int64_t images = arrays[first]->view.shape[0], labels = arrays[first + 1]->view.numel;
        if (images != labels)
            fail("mnist", paths[first], " has ", images, " images but ", paths[first + 1], " has ", labels,
                 " labels; are they from different sets?");
        Tensor components[] = {Tensor(arrays[first]), Tensor(arrays[first + 1]).to(i64)};
        return Dataset<2>(rows_of(pipeline::element_of("mnist", components, names)));
    };
    return {dataset(0), dataset(2)};
}

} // namespace reel
#endif
