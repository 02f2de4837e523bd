// Lists of files, records of fixed length and CIFAR-10.
#include "../io/files.hpp"
#include "elements.hpp"

namespace reel::testing {
namespace {

using Texts = std::vector<std::string>;

Texts texts_of(const data::Dataset<1>& dataset) {
    Texts texts;
    for (const Tensor& bytes : dataset) texts.push_back(data::text_of(bytes));
    return texts;
}

/// Two records a file, with the labels 1 and 2.
struct SmallCifar : TemporaryFolder {
    const std::string records = std::string(3073, 1) + std::string(3073, 2);

    explicit SmallCifar(const std::string& inner = "") {
        for (const char* name :
             {"data_batch_1", "data_batch_2", "data_batch_3", "data_batch_4", "data_batch_5", "test_batch"})
            write_file(*this / (inner + name + ".bin"), records);
        write_file(*this / "readme.html", "<html>");
        write_file(*this / "batches.meta.txt", "airplane\n");
    }
};

} // namespace

TEST_CASE("list_files takes a pattern or a folder, and shuffles unless told not to") {
    const TemporaryFolder root;
    const std::filesystem::path folder = root / "run [1]";
    Texts paths;
    for (char name = 'a'; name < 'm'; ++name) write_file(paths.emplace_back(folder / (name + std::string(".bin"))), "");
    write_file(folder / ".hidden.bin", "");
    write_file(folder / "inner.bin" / "x.txt", "");
    CHECK(texts_of(data::list_files(folder, {.shuffle = false})) == paths);
    CHECK(texts_of(data::list_files(folder / "[ab].b?n", {.shuffle = false})) == Texts{paths[0], paths[1]});
    CHECK(data::list_files(root / "*" / "*" / "*.txt").cardinality() == 1);
    const auto shuffled = data::list_files(folder / "*.bin", {.seed = 1});
    CHECK(texts_of(shuffled) != texts_of(shuffled));
    CHECK(std::ranges::is_permutation(texts_of(shuffled), paths));
    CHECK_ERROR(data::list_files(folder / "*.csv"), "no file matches", "*.csv");
    CHECK_ERROR(data::list_files(""), "no file matches");
}

TEST_CASE("records come from each file in turn, without its header and footer") {
    const TemporaryFolder folder;
    write_file(folder / "a", "HHHabcdF");
    write_file(folder / "b", "HHHF");
    write_file(folder / "c", gzipped("HHHefF"));
    const data::RecordOptions framed{.header_bytes = 3, .footer_bytes = 1};
    const auto files = data::list_files(folder.path(), {.shuffle = false});
    CHECK(texts_of(data::fixed_length_records(files, 2, framed)) == Texts{"ab", "cd", "ef"});
    CHECK(texts_of(data::fixed_length_records({folder / "c", folder / "a"}, 2, framed)) == Texts{"ef", "ab", "cd"});
    const auto open = [&](Tensor path) { return data::fixed_length_records(path, 2, framed); };
    CHECK(texts_of(files.interleave(open)) == Texts{"ab", "ef", "cd"});
    CHECK_ERROR(data::fixed_length_records(Texts(), 2), "empty");
    CHECK_ERROR(data::fixed_length_records(folder.path(), 2).begin(), "folder");
}

TEST_CASE("a plain file with a part of a record fails first, and a compressed one last") {
    const TemporaryFolder folder;
    write_file(folder / "plain", "\1\1\2\2\3");
    write_file(folder / "packed", gzipped("\1\1\2\2\3"));
    write_file(folder / "sound", "\5\5");
    CHECK(outcomes_of(data::fixed_length_records(
              {folder / "plain", folder / "packed", folder / "missing", folder / "sound"}, 2)) ==
          Values{-1, 2, 4, -1, -1, 10});
    const int64_t reserved = memory_stats().reserved_bytes;
    for (const char* name : {"plain", "packed"}) {
        CHECK_ERROR(texts_of(data::fixed_length_records(folder / name, 2)), name, "offset 4 has 1 of its 2 bytes");
        CHECK_ERROR(texts_of(data::fixed_length_records(folder / name, 2, {.header_bytes = 9})), name, "offset 5");
        CHECK_ERROR(texts_of(data::fixed_length_records(folder / name, int64_t{1} << 40)), name, "offset 0 has 5");
    }
    CHECK(memory_stats().reserved_bytes < reserved + 1'000'000);
}

TEST_CASE("records that only begin like gzip are read as they are") {
    const TemporaryFolder folder;
    write_file(folder / "near", "\x1F\x8B\x07\x01");
    write_file(folder / "same", "\x1F\x8B\x08\x01");
    CHECK(values_of(data::fixed_length_records(folder / "near", 2)) == Values{31, 139, 7, 1});
    CHECK(values_of(data::fixed_length_records(folder / "same", 2, {.compression = io::Compression::none})).size() ==
          4);
}

TEST_CASE("a position in shuffled files restores, unless the file has changed") {
    const TemporaryFolder folder;
    std::string bytes(300'000, ' ');
    for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(i * i % 251);
    write_file(folder / "a", bytes);
    write_file(folder / "b", gzipped(bytes.substr(1000)));
    const auto open = [&] {
        return data::fixed_length_records(data::list_files(folder.path()), 1000).shuffle(9).cursor();
    };
    for (const int stop : {0, 1, 250, 295, 450, 599}) {
        auto saved = open(), restored = open();
        outcomes_of(saved, stop);
        restored.restore(saved.position());
        CHECK(outcomes_of(restored) == outcomes_of(saved));
    }
    auto cursor = data::fixed_length_records(folder / "a", 1000).cursor();
    outcomes_of(cursor, 1);
    const data::Position position = cursor.position();
    write_file(folder / "a", bytes + bytes);
    CHECK_ERROR(cursor.restore(position), "had 300000 bytes");
}

TEST_CASE("a position from other files is refused") {
    const TemporaryFolder folder;
    write_file(folder / "train", "abc");
    write_file(folder / "test", "xyz");
    auto train = data::fixed_length_records(folder / "train", 1).cursor();
    auto test = data::fixed_length_records(folder / "test", 1).cursor();
    outcomes_of(train, 1);
    CHECK_ERROR(test.restore(train.position()), "other paths", "/train", "/test");
    CHECK(values_of(test) == Values{'x', 'y', 'z'});
}

TEST_CASE("a reader says what it was given in place of a file") {
    const TemporaryFolder folder;
    write_file(folder / "a.bin", "abc");
    const auto read = [](const data::Files& files) { return values_of(data::fixed_length_records(files, 1)); };
    CHECK_ERROR(read(folder / "*.bin"), "*.bin", "list_files");
    CHECK_ERROR(read(folder.path()), "but a folder");
    CHECK_ERROR(read("/dev/null"), "a pipe or a device");
    CHECK_ERROR(read(data::list_files(folder.path()).batch(1)), "fixed_length_records", "batched");
}

TEST_CASE("decode_raw reads either byte order, at any alignment, along the last axis") {
    const Tensor bytes = tensor({9, 0, 0, 128, 63, 0, 0, 0, 192}, u8)[Slice(1)];
    CHECK_THAT(data::decode_raw(bytes, f32), equals(tensor({1.F, -2.F})));
    CHECK_THAT(data::decode_raw(reshape(bytes, {2, 4}), i32, {.big_endian = true}),
               equals(tensor({32831, 192}, {2, 1}).to(i32)));
    CHECK_THAT(data::decode_raw(bytes, boolean), equals(bytes != 0));
    CHECK_ERROR(data::decode_raw(bytes[Slice(1)], f64), "7 bytes");
    CHECK_ERROR(data::decode_raw(ones(4), f32), "needs u8");
}

TEST_CASE("cifar10 reads the records alone, and names a file that is missing or wrong") {
    CHECK(data::cifar10(SmallCifar("cifar-10-batches-bin/").path()).train.cardinality() == 10);
    const SmallCifar folder;
    const auto labels = [&] {
        return values_of(data::cifar10(folder.path()).train.map([](Tensor, Tensor y) { return y; }));
    };
    CHECK(labels() == Values{1, 2, 1, 2, 1, 2, 1, 2, 1, 2});
    write_file(folder / "data_batch_3.bin", folder.records.substr(1));
    CHECK_ERROR(data::cifar10(folder.path()), "data_batch_3.bin", "offset 3073 has 3072");
    write_file(folder / "data_batch_3.bin", "");
    CHECK_ERROR(data::cifar10(folder.path()), "data_batch_3.bin", "empty");
    write_file(folder / "data_batch_3.bin", folder.records + std::string(3073, 10));
    CHECK_ERROR(labels(), "data_batch_3.bin", "offset 6146 has label 10");
    std::filesystem::remove(folder / "data_batch_3.bin");
    CHECK_ERROR(data::cifar10(folder.path()), "found no data_batch_3.bin");
    write_file(folder / "data_batch_3.bin.gz", gzipped(folder.records));
    CHECK(labels().size() == 10);
}

TEST_CASE("cifar10 reads the real files") {
    const data::Cifar10 cifar = data::cifar10(real_data("cifar10"));
    CHECK(cifar.train.cardinality() == 8000);
    CHECK(cifar.test.cardinality() == 2000);
    const auto [images, labels] = *cifar.train.batch(100).begin();
    CHECK(labels[Slice(0, 10)].to_vector<int64_t>() == Values{6, 9, 9, 4, 1, 1, 2, 7, 8, 3});
    CHECK(images[{0, Slice(), 0, 0}].to_vector<int64_t>() == Values{59, 62, 63});
    CHECK(sum(images).item<int64_t>() == 35'317'368);
}

} // namespace reel::testing
