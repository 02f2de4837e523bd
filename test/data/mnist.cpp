#include "../io/files.hpp"

#include <reel/reel.hpp>

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cmath>

using namespace reel;
using Catch::Matchers::ContainsSubstring;

namespace {

std::string idx_header(std::initializer_list<uint32_t> sizes) {
    std::string bytes{0, 0, 8, static_cast<char>(sizes.size())};
    for (const uint32_t size : sizes)
        for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(size >> shift);
    return bytes;
}

/// Pixel i of the file is i % 251, and label i is i + 1.
std::string images(uint32_t count) {
    std::string bytes = idx_header({count, 28, 28});
    for (uint32_t i = 0; i < count * 784; ++i) bytes += static_cast<char>(i % 251);
    return bytes;
}

std::string labels(uint32_t count) {
    std::string bytes = idx_header({count});
    for (uint32_t i = 0; i < count; ++i) bytes += static_cast<char>(i + 1);
    return bytes;
}

/// A sound set of files, but for the training images.
struct SmallMnist : TemporaryFolder {
    explicit SmallMnist(const std::string& train_images) {
        write_file(*this / "train-images-idx3-ubyte.gz", train_images);
        write_file(*this / "train-labels-idx1-ubyte", labels(3));
        write_file(*this / "t10k-images-idx3-ubyte", images(2));
        write_file(*this / "t10k-labels-idx1-ubyte", labels(2));
    }
};

void check_is_small_mnist(const std::filesystem::path& folder) {
    const std::string pixels = images(3).substr(16);
    int batches = 0;
    for (auto [x, y] : data::mnist(folder).train.batch(64)) {
        ++batches;
        CHECK(x.dtype() == u8);
        CHECK(x.shape() == Shape{3, 28, 28});
        CHECK(x.to_vector<uint8_t>() == std::vector<uint8_t>(pixels.begin(), pixels.end()));
        CHECK(y.dtype() == i64);
        CHECK(y.to_vector<int>() == std::vector{1, 2, 3});
    }
    CHECK(batches == 1);
    CHECK(data::mnist(folder.string()).test.cardinality() == 2);
}

void check_refused(const std::string& train_images, const std::string& cause) {
    const SmallMnist folder(train_images);
    const int64_t reserved = memory_stats().reserved_bytes;
    CHECK_THROWS_WITH(data::mnist(folder.path()),
                      ContainsSubstring(folder / "train-images-idx3-ubyte.gz") && ContainsSubstring(cause));
    CHECK(memory_stats().reserved_bytes < reserved + 2'000'000);
}

} // namespace

TEST_CASE("mnist finds its files under either spelling, gzipped or not, also inside folders") {
    const std::string separator = GENERATE("-", "."), suffix = GENERATE("", ".gz");
    const bool compressed = GENERATE(false, true), nested = GENERATE(false, true);
    const TemporaryFolder folder;
    const auto put = [&](const std::string& stem, const std::string& kind, const std::string& bytes) {
        const std::filesystem::path parent = nested ? folder / (stem + "-" + kind) : folder.path();
        write_file(parent / (stem + separator + kind + suffix), compressed ? gzipped(bytes) : bytes);
    };
    put("train-images", "idx3-ubyte", images(3));
    put("train-labels", "idx1-ubyte", labels(3));
    put("t10k-images", "idx3-ubyte", images(2));
    put("t10k-labels", "idx1-ubyte", labels(2));
    check_is_small_mnist(folder.path());
}

TEST_CASE("mnist reads a gzip file of several members") {
    check_is_small_mnist(SmallMnist(gzipped(images(3).substr(0, 999)) + gzipped(images(3).substr(999))).path());
}

TEST_CASE("mnist lists the paths that it tried") {
    const TemporaryFolder folder;
    CHECK_THROWS_WITH(data::mnist(folder.path()), ContainsSubstring(folder / "train-images-idx3-ubyte.gz") &&
                                                      ContainsSubstring(folder / "train-images.idx3-ubyte"));
    CHECK_THROWS_AS(data::mnist(static_cast<const char*>(nullptr)), Error);
}

TEST_CASE("mnist names a wrong file and the cause") {
    check_refused("<!DOCTYPE html><html>404</html>", "HTML page");
    check_refused("", "cut short");
    check_refused(labels(3), "not type 8 of rank 1");
    check_refused(images(4), "has 4 images but");
    check_refused(images(3) + "x", "2353 bytes follow");
    check_refused(images(3).substr(0, 1000), "984 bytes follow");
}

TEST_CASE("mnist refuses a lying header before it allocates") {
    for (const uint32_t count : {1U << 31, 60'000U, ~0U}) {
        const std::string lying = idx_header({count, 28, 28}) + std::string(84, 'x');
        check_refused(lying, "84 bytes follow");
        check_refused(gzipped(lying), "84 bytes follow");
    }
    check_refused(idx_header({~0U, ~0U, ~0U}), "0 bytes follow");
    check_refused(idx_header({0, ~0U, ~0U}), "claims the shape");

    std::string lying_twice = gzipped(idx_header({60'000, 28, 28}));
    const uint32_t claimed = 16 + 60'000 * 784;
    lying_twice.replace(lying_twice.size() - 4, 4, reinterpret_cast<const char*>(&claimed), 4);
    check_refused(lying_twice, "corrupt");
}

TEST_CASE("mnist notices a gzip file cut or damaged anywhere") {
    const std::string sound = gzipped(images(3));
    for (size_t size = 0; size < sound.size(); size += size + 12 < sound.size() ? 7 : 1) {
        CAPTURE(size);
        check_refused(sound.substr(0, size), "cut short");
    }
    constexpr size_t gzip_header = 10; // its time stamp and such are not checked
    for (size_t at = gzip_header; at < sound.size(); at += at + 8 < sound.size() ? 7 : 1) {
        CAPTURE(at);
        std::string damaged = sound;
        damaged[at] ^= 0x55;
        check_refused(damaged, "");
    }
}

TEST_CASE("mnist reads the real files") {
    const data::Mnist mnist = data::mnist(real_data("mnist"));
    CHECK(mnist.train.cardinality() == 60'000);
    CHECK(mnist.test.cardinality() == 10'000);
    CHECK(std::get<1>(*mnist.train.batch(5).begin()).to_vector<int>() == std::vector{5, 0, 4, 1, 9});
    CHECK(std::get<1>(*mnist.test.batch(5).begin()).to_vector<int>() == std::vector{7, 2, 1, 0, 4});
    double total = 0;
    for (auto [x, y] : mnist.train.shuffle(60'000).batch(64)) total += sum(x).item<double>();
    CHECK(std::abs(total / (60'000.0 * 784 * 255) - 0.1306605) < 1e-7);
}
