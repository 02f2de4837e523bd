#include "files.hpp"

#include <reel/reel.hpp>

#include <catch2/matchers/catch_matchers_string.hpp>

#include <cmath>
#include <limits>
#include <random>

using namespace reel;
using Catch::Matchers::ContainsSubstring;
namespace fs = std::filesystem;

namespace {

std::string file_of(const std::string& header, const std::string& data = "") {
    const uint64_t size = header.size();
    return std::string(reinterpret_cast<const char*>(&size), sizeof size) + header + data;
}

std::string entry(const std::string& name, const std::string& dtype, const std::string& shape,
                  const std::string& offsets) {
    return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":[)" + shape + R"(],"data_offsets":[)" + offsets + "]}";
}

std::map<std::string, Tensor> read_bytes(const std::string& bytes) {
    const TemporaryFolder folder;
    write_file(folder / "model.st", bytes);
    return io::read_safetensors(folder / "model.st");
}

void check_refused(const std::string& bytes, const std::string& cause) {
    CHECK_THROWS_WITH(read_bytes(bytes), ContainsSubstring("model.st: ") && ContainsSubstring(cause));
}

} // namespace

TEST_CASE("f16 and bf16 are written and read as they are") {
    const TemporaryFolder folder;
    const Tensor x = tensor({1.F, -2.5F, 3.F});
    io::write_safetensors(folder / "w", {{"a", x.to(u8)}, {"b", x.to(bf16)}, {"c", x.to(f16)}, {"d", x}});
    auto tensors = io::read_safetensors(folder / "w");
    CHECK(tensors["b"].dtype() == bf16);
    CHECK(tensors["c"].dtype() == f16);
    for (const char* name : {"b", "c"}) CHECK(tensors[name].to_vector<float>() == x.to_vector<float>());
    CHECK(read_file(folder / "w").find(std::string("\x00\x3c\x00\xc1\x00\x42\x80\x3f\x20\xc0\x40\x40", 12)) !=
          std::string::npos);
}

TEST_CASE("write_safetensors gives the bytes of the format, widest dtype first") {
    const TemporaryFolder folder;
    io::write_safetensors(folder / "a", {{"a", tensor({true, false})}, {"b", tensor(1.F)}});
    const std::string header = R"({"__metadata__":{"format":"pt","reel_format_version":"1"},)" +
                               entry("b", "F32", "", "0,4") + "," + entry("a", "BOOL", "2", "4,6") + "}";
    const std::string padding((8 - header.size() % 8) % 8, ' ');
    CHECK(read_file(folder / "a") == file_of(header + padding, {"\0\0\x80\x3f\1\0", 6}));
    CHECK(folder.file_count() == 1);
}

TEST_CASE("every dtype, layout and name comes back") {
    manual_seed(0);
    std::map<std::string, Tensor> written;
    for (const DType dtype : {boolean, u8, i32, i64, f32, f64}) {
        const Tensor x = (rand({3, 4, 5}) * 3).to(i32).to(dtype);
        for (const Tensor& part : {x, permute(x, {2, 0, 1}), slice(x, 2, 1, 5, 2), slice(x, 1, 0, 0), max(x)})
            written["t" + std::to_string(written.size())] = part;
    }
    for (const char* name : {"", "quote\" back\\slash\n\x01", "größe 😀", "shape"}) written[name] = randn(3, f64);
    written["tracked"] = Variable(ones(2));
    written["extreme"] = tensor({std::numeric_limits<double>::infinity(), 5e-324});

    const TemporaryFolder folder;
    io::write_safetensors(folder / "a", written);
    const auto read = io::read_safetensors(std::string_view((folder / "a").native()));
    REQUIRE(read.size() == written.size());
    for (const auto& [name, x] : written) {
        CAPTURE(name);
        CHECK(read.at(name).dtype() == x.dtype());
        CHECK(read.at(name).shape() == x.shape());
        CHECK(read.at(name).to_vector<double>() == x.to_vector<double>());
    }
    io::write_safetensors(folder / "a", {});
    CHECK(io::read_safetensors(folder / "a").empty());
}

TEST_CASE("a write that fails leaves the old file and nothing else") {
    const TemporaryFolder folder;
    const fs::path path = folder / "a";
    io::write_safetensors(path, {{"x", tensor(7)}});
    const auto write_to_full_disk = [&] {
        const FileSizeLimit limit(1000);
        io::write_safetensors(path, {{"x", zeros(1000)}});
    };
    CHECK_THROWS_WITH(write_to_full_disk(), ContainsSubstring(path.string() + ": cannot write it"));
    for (const char* name : {"__metadata__", "\xff", "\xc3", "\xc0\x80", "\xed\xa0\x80"})
        CHECK_THROWS_WITH(io::write_safetensors(path, {{name, tensor(1)}}), ContainsSubstring("cannot name a tensor"));
    CHECK_THROWS_WITH(io::write_safetensors(path, {{"x", Tensor()}}), ContainsSubstring("\"x\" is an undefined"));
    CHECK_THROWS_WITH(io::write_safetensors(folder / "no/a", {}), ContainsSubstring("no/a: cannot create"));
    CHECK_THROWS_WITH(io::write_safetensors(folder.path(), {}), ContainsSubstring("not a regular file"));
    CHECK(io::read_safetensors(path).at("x").item<int>() == 7);
    CHECK(folder.file_count() == 1);
}

TEST_CASE("a write follows a link and keeps the permissions") {
    const TemporaryFolder folder;
    const fs::perms private_file = fs::perms::owner_read | fs::perms::owner_write;
    write_file(folder / "real", "old");
    fs::permissions(folder / "real", private_file);
    fs::create_symlink("real", folder / "latest");
    io::write_safetensors(folder / "latest", {{"x", tensor(2)}});
    CHECK(fs::is_symlink(folder / "latest"));
    CHECK(fs::status(folder / "real").permissions() == private_file);
    CHECK(io::read_safetensors(folder / "real").at("x").item<int>() == 2);
}

TEST_CASE("read_safetensors takes any order of keys and data, and no version") {
    const auto read = read_bytes(file_of(R"({"b": {"data_offsets": [1, 3], "shape": [2], "dtype": "U8"},)" +
                                             entry("a", "U8", "", "0,1") + R"(, "__metadata__": {"dtype": "any"}} )",
                                         "\5\6\7"));
    CHECK(read.at("a").item<int>() == 5);
    CHECK(read.at("b").to_vector<int>() == std::vector{6, 7});
}

TEST_CASE("read_safetensors names the file and what is wrong with it") {
    const auto one = [](const std::string& dtype, const std::string& shape, const std::string& offsets) {
        return file_of("{" + entry("w", dtype, shape, offsets) + "}", "\1\2");
    };
    const auto two = [](const std::string& name, const std::string& offsets) {
        return file_of("{" + entry("w", "U8", "2", "0,2") + "," + entry(name, "U8", "2", offsets) + "}", "abcd");
    };
    check_refused("", "cut short");
    check_refused("<!DOCTYPE html><html></html>", "not a safetensors file");
    check_refused(std::string(16, '\xff'), "not a safetensors file");
    check_refused(file_of("{\"w\": {"), "stops being JSON");
    for (const char* header :
         {"", "{,}", "{} {}", R"({"__metadata__" {}})", R"({"__metadata__":{},})",
          R"({"__metadata__":{"a":"b" "c":"d"}})", R"({"w":{"shape":[1,]}})", R"({"w":{"shape":[1}})"})
        check_refused(file_of(header), "stops being JSON");
    check_refused(file_of("[]"), "must be a JSON object");
    check_refused(file_of(R"({"w": 3})"), "must be an object");
    check_refused(file_of(R"({"w": {"dtype": "U8"}})"), "needs a dtype, a shape and two data_offsets");
    check_refused(file_of(R"({"__metadata__": {"reel_format_version": "2"}})"), "use a newer reel");
    check_refused(one("I16", "1", "0,2"), "\"w\" has the dtype I16");
    check_refused(one("BOOL", "2", "0,2"), "element 1 is neither 0 nor 1");
    check_refused(one("U8", "3", "0,2"), "needs 3 bytes");
    check_refused(one("U8", "2", "2,0"), "needs 2 bytes");
    check_refused(one("U8", "1", "0,1"), "too long");
    check_refused(one("U8", "-2", "0,2"), "has -2 in \"shape\"");
    check_refused(one("U8", "2.5", "0,2"), "has 2.5 in \"shape\"");
    check_refused(one("U8", "1,1,1,1,1,1,1,1,1,1,1,1,2", "0,2"), "longer than 12");
    check_refused(one("U8", "4294967296,4294967296", "0,0"), "too many elements");
    check_refused(one("U8", "1000000000000", "0,1000000000000"), "cut short");
    check_refused(one("U8", std::string(1'000'000, '['), "0,2"), "has a list in \"shape\"");
    check_refused(two("v", "1,3"), "they overlap");
    check_refused(two("v", "3,5"), "a gap");
    check_refused(two("w", "2,4"), "\"w\" twice");

    const TemporaryFolder folder;
    CHECK_THROWS_WITH(io::read_safetensors(folder / "absent"), ContainsSubstring("absent: cannot open it"));
    CHECK_THROWS_WITH(io::read_safetensors(folder.path()), ContainsSubstring("not a regular file"));
}

TEST_CASE("a cut file is always refused, and a damaged one throws nothing but Error") {
    const TemporaryFolder folder;
    io::write_safetensors(folder / "a", {{"x", ones({2, 3})}, {"y", tensor({true, false})}});
    const std::string sound = read_file(folder / "a");
    for (size_t size = 0; size < sound.size(); ++size) check_refused(sound.substr(0, size), "cut short");

    std::mt19937 random(3); // NOLINT(bugprone-random-generator-seed)
    const std::string replacements = "{}[]\",:019-e \xff";
    for (int trial = 0; trial < 1000; ++trial) {
        std::string damaged = sound;
        damaged[random() % damaged.size()] = replacements[random() % replacements.size()];
        try {
            const size_t count = read_bytes(damaged).size();
            CHECK(count == 2);
        } catch (const Error& error) {
            CHECK_THAT(error.what(), ContainsSubstring("model.st: "));
        }
    }
}

TEST_CASE("read_safetensors reads other programs' files") {
    const fs::path folder = real_data("safetensors");
    const auto model = io::read_safetensors(folder / "model.safetensors");
    CHECK(model.at("weight1").dtype() == f64);
    CHECK(model.at("weight2").shape() == Shape{16, 16});
    CHECK(model.at("weight2").to_vector<double>()[17] == 0.7985854868764058);
    const Tensor filters = io::read_safetensors(folder / "mel_filters.safetensors").at("mel_80");
    CHECK(filters.shape() == Shape{80, 201});
    CHECK(std::abs(sum(filters).item<double>() - 1.9990241) < 1e-5);
}
