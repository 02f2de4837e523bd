// check.py compares the values with NumPy's. Here are the faults, the options and the datasets.
#include "../../io/files.hpp"
#include "../../support/matchers.hpp"
#include "packing.hpp"

#include <reel/io/zip_writer.hpp>

#include <catch2/generators/catch_generators.hpp>

using namespace reel;
using testing::equals;
using Names = std::vector<std::string>;

namespace {

std::string npy(const std::string& dictionary, const std::string& elements = "") {
    return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(dictionary.size()) + '\0' + dictionary + elements;
}

std::string npy_of_bytes(const std::string& shape, const std::string& elements, const std::string& fortran = "False") {
    return npy("{'descr': '|u1', 'fortran_order': " + fortran + ", 'shape': (" + shape + ")}", elements);
}

struct File : TemporaryFolder {
    std::string name = *this / "file";

    const std::string& with(const std::string& bytes) const { return write_file(name, bytes), name; }
};

Tensor table(int64_t rows, int64_t columns) { return reshape(arange(rows * columns), {rows, columns}); }

template <size_t N>
auto all_of(const data::Dataset<N>& dataset) {
    return *dataset.batch(1 << 20).begin();
}

} // namespace

TEST_CASE("read_npy takes headers as other programs write them") {
    const File file;
    for (const char* dictionary : {"{'descr':'u1','fortran_order':False,'shape':(1,2)}",
                                   "{\"shape\": (1L, 2L,), u'fortran_order': True, 'descr': '<u1', }  \n",
                                   "{ 'descr' : 'uint8' ,\n'fortran_order' : False , 'shape' : ( 1 , 2 ) }",
                                   "{'descr': '=B', 'fortran_order': False, 'shape': (1, 2)}"})
        CHECK(io::read_npy(file.with(npy(dictionary, "ab"))).to_vector<char>() == std::vector{'a', 'b'});
}

TEST_CASE("read_npy and read_idx name the file and the fault") {
    const File file;
    const auto read = [&](const std::string& bytes) { return io::read_npy(file.with(bytes)); };
    CHECK_ERROR(read(""), file.name.c_str(), "cut short");
    CHECK_ERROR(read("\n<!DOCTYPE html>"), "HTML page");
    CHECK_ERROR(read("PK\3\4"), "use read_npz");
    CHECK_ERROR(read("\x80\4"), "pickle");
    CHECK_ERROR(read("version https://git-lfs"), "Git LFS");
    CHECK_ERROR(read(npy("{}").replace(6, 1, "\4")), "version 4.0");
    CHECK_ERROR(read(npy("{}").replace(6, 1, "\2")), "past the limit");
    CHECK_ERROR(read(npy("{'descr': '<f4', 'shape': ()}")), "all of");
    CHECK_ERROR(read(npy("{'shape': (), 'shape': ()}")), "each once", "offset 24");
    CHECK_ERROR(read(npy("{'descr': ''}")), "unknown dtype ''");
    CHECK_ERROR(read(npy("{'descr': '<f3'}")), "unknown dtype '<f3'");
    CHECK_ERROR(read(npy("{'descr': '<f16'}")), "<f16 (long double)");
    CHECK_ERROR(read(npy_of_bytes("-1,", "")), "a size");
    CHECK_ERROR(read(npy_of_bytes("99999999999999999999,", "")), "a size");
    CHECK_ERROR(read(npy_of_bytes("1,", "a") + npy_of_bytes("1,", "b")), "appended");
    CHECK_ERROR(io::read_npz(file.with(npy_of_bytes("1,", "a"))), "use read_npy");
    CHECK_ERROR(io::read_idx(file.with(std::string("\0\0\12\0x", 5))), file.name.c_str(), "type 10");
    CHECK_ERROR(io::read_idx(file.with(std::string("\0\0\10\15x", 5))), "rank 13");
    CHECK_ERROR(io::read_idx(file.path()), "folder");
}

TEST_CASE("a header that lies is refused before any large allocation") {
    const File file;
    const int64_t reserved = memory_stats().reserved_bytes;
    for (const char* shape : {"1, 1000000000", "4294967298, 1", "4294967296, 4294967296", "0, 9223372036854775807"})
        for (const std::string& bytes : {npy_of_bytes(shape, "ab"), packed(npy_of_bytes(shape, "ab"))}) {
            CHECK_ERROR(io::read_npy(file.with(bytes)), "2 bytes follow");
            CHECK_ERROR(data::npy(file.name), "2 bytes follow");
        }

    for (const bool directory_lies : {false, true}) {
        const std::string content = npy_of_bytes("1000000000,", "ab"),
                          bare = packed(content, detail::Deflater::Format::bare);
        detail::zip::Writer archive({"test", file.name.c_str()});
        archive.add({.name = "x.npy",
                     .method = detail::zip::deflated,
                     .size = std::ssize(content) + (directory_lies ? 999'999'998 : 0),
                     .packed_size = std::ssize(bare)});
        archive.write(bare.data(), std::ssize(bare));
        archive.commit();
        CHECK_ERROR(io::read_npz(file.name), "member \"x\"", "2 bytes follow");
    }
    CHECK(memory_stats().reserved_bytes < reserved + 2'000'000);
}

TEST_CASE("an archive that is cut or damaged anywhere gives an error or the right values") {
    const File file;
    const Tensor x = table(2, 2), y = tensor(1.5F);
    io::write_npz(file.name, {{"x", x}, {"y", y}}, {.compress = GENERATE(false, true)});
    const std::string sound = read_file(file.name);
    for (size_t at = 0; at < sound.size(); ++at) {
        CAPTURE(at);
        CHECK_ERROR(io::read_npz(file.with(sound.substr(0, at))), file.name.c_str());
        std::string damaged = sound;
        damaged[at] ^= 0x41;
        try {
            const auto tensors = io::read_npz(file.with(damaged));
            REQUIRE(tensors.size() == 2);
            CHECK_THAT(tensors.at("x"), equals(x));
            CHECK_THAT(tensors.at("y"), equals(y));
        } catch (const Error& error) {
            CHECK(std::string(error.what()).starts_with("read_npz: " + file.name));
        }
    }
}

TEST_CASE("the CRC of a member is checked when it is read in parts, by rows, or skipped") {
    const File file;
    const Tensor x = table(3, 200'001);
    io::write_npz(file.name, {{"x", x}});
    CHECK(sum(io::read_npz(file.name).at("x") != x).item<int>() == 0);
    auto cursor = data::npz(file.name).cursor();
    REQUIRE(cursor.next());
    const data::Position position = cursor.position();

    file.with(read_file(file.name).replace(1000, 1, "?"));
    CHECK_ERROR(io::read_npz(file.name), "member \"x\"", "CRC");
    CHECK_ERROR(all_of(data::npz(file.name).take(3)), "CRC");
    cursor.restore(position);
    REQUIRE(cursor.next());
    CHECK_ERROR(cursor.next(), "CRC");
}

TEST_CASE("chosen members are read whatever the others hold") {
    const File file;
    io::write_npz(file.name, {{"a", table(2, 1)}, {"b", table(2, 3)}, {"c", tensor(1.0)}, {"d", table(4, 1)}});
    std::string bytes = read_file(file.name);
    CHECK_ERROR(data::npz(file.name), "\"c\" is a scalar");
    file.with(bytes.replace(bytes.find("<f8"), 3, "<c8"));
    CHECK(io::npz_names(file.name) == Names{"a", "b", "c", "d"});
    CHECK_ERROR(io::read_npz(file.name), "member \"c\"", "<c8 (complex)");
    CHECK(io::read_npz(file.name, {"b", "a"}).size() == 2);
    CHECK(io::read_npz(file.name, {}).empty());
    CHECK_ERROR(io::read_npz(file.name, {"e"}), "no member \"e\"", "\"a\" \"b\" \"c\" \"d\"");

    const data::Features rows = all_of(data::npz(file.name, {"b", "a"}));
    CHECK(rows.names() == Names{"b", "a"});
    CHECK_THAT(rows["b"], equals(table(2, 3)));
    CHECK_ERROR(data::npz(file.name, {"a", "d"}), "\"a\" has shape [2, 1]", "\"d\" has [4, 1]");
    CHECK_ERROR(data::npz(file.name, {}), "not 0");

    for (size_t at = 0; (at = bytes.find("b.npy")) != std::string::npos;) bytes[at] = 'a';
    CHECK_ERROR(io::read_npz(file.with(bytes)), "two members called \"a\"");
}

TEST_CASE("writers take views and tracked tensors, and keep the old file when they refuse") {
    const File file;
    const Tensor turned = transpose(Variable(table(2, 3).to(f32)) * 1, 0, 1);
    io::write_npy(file.name, turned);
    CHECK_ERROR(io::write_npy(file.name, Tensor()), "undefined");
    CHECK_ERROR(io::write_npz(file.name, {{"x", Tensor()}}), "\"x\" is an undefined");
    for (const std::string& name : Names{"\xFF", std::string("a\0b", 3), std::string(70'000, 'a'), "__MACOSX/x"})
        CHECK_ERROR(io::write_npz(file.name, {{name, turned}}), "cannot name a member");
    CHECK_THAT(io::read_npy(file.name), equals(turned));
    CHECK(file.file_count() == 1);
}

TEST_CASE("datasets of arrays know their cardinality where the paths are fixed") {
    const TemporaryFolder folder;
    const std::string a = folder / "a.npy", b = folder / "b.npy.gz", c = folder / "c.npy";
    io::write_npy(a, table(3, 2));
    io::write_npy(b, table(2, 2) + 6);
    io::write_npy(c, table(0, 2));
    const auto rows = data::npy({a, c, b});
    CHECK(rows.cardinality() == 5);
    CHECK_THAT(all_of(rows), equals(table(5, 2)));
    CHECK(data::npy(data::list_files(folder.path())).cardinality() == 5);
    CHECK(data::npy(data::list_files(folder.path()).take(1)).cardinality() == data::unknown);

    io::write_npy(a, table(4, 2));
    CHECK_ERROR(all_of(rows), "had 3 rows", "now has 4");
    io::write_npy(a, tensor(1.F));
    CHECK_ERROR(data::npy(a), "scalar");
    CHECK_ERROR(data::idx(folder / "missing"), "cannot open");
}

TEST_CASE("a position among the rows of arrays is restored") {
    const File file;
    const auto check = [](const auto& dataset) {
        for (int taken = 0; taken <= 3; ++taken) {
            auto before = dataset.cursor(), after = dataset.cursor();
            for (int i = 0; i < taken; ++i) REQUIRE(before.next());
            after.restore(before.position());
            std::string rest;
            for (const Tensor row : after) rest += data::text_of(row);
            CHECK(rest == std::string("abcdef").substr(2 * taken));
        }
    };
    check(data::npy(file.with(npy_of_bytes("3, 2", "abcdef"))));
    check(data::npy(file.with(packed(npy_of_bytes("3, 2", "abcdef")))));
    check(data::npy(file.with(npy_of_bytes("3, 2", "acebdf", "True"))));
    check(data::idx(file.with(std::string("\0\0\10\2\0\0\0\3\0\0\0\2abcdef", 18))));
    for (const bool compress : {false, true}) {
        io::write_npz(file.name, {{"a", arange(3)}, {"x", reshape(data::bytes_of("abcdef"), {3, 2})}}, {compress});
        check(data::npz(file.name).map([](const data::Features& row) { return row["x"]; }));
        file.with(packed(read_file(file.name)));
        check(data::npz(file.name, {"x"}).map([](const data::Features& row) { return row["x"]; }));
    }
}

TEST_CASE("rows are streamed in bounded memory") {
    const File file;
    io::write_npy(file.name, zeros({2'000, 2'000}));
    release_cached_memory();
    const int64_t reserved = memory_stats().reserved_bytes;
    CHECK(data::npy(file.name).reduce(0, [](int count, const Tensor&) { return count + 1; }) == 2'000);
    CHECK(memory_stats().reserved_bytes < reserved + 1'000'000);
}
