#include "../../io/files.hpp"
#include "packing.hpp"

#include <reel/io/byte_reader.hpp>

#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <random>

using namespace reel;
using Catch::Matchers::ContainsSubstring;
using detail::ByteReader;
using Format = detail::Deflater::Format;

namespace {

std::string noise(size_t size) {
    std::minstd_rand random(1); // NOLINT(bugprone-random-generator-seed)
    std::string bytes(size, ' ');
    for (char& byte : bytes) byte = static_cast<char>(random() >> 8);
    return bytes;
}

std::string rest_of(ByteReader&& reader) {
    std::string content;
    for (std::string_view ahead; !(ahead = reader.peek()).empty(); reader.consume(std::ssize(ahead))) content += ahead;
    return content;
}

struct File : TemporaryFolder {
    std::string name = *this / "file";

    explicit File(const std::string& bytes) { write_file(name, bytes); }
    ByteReader open(io::Compression compression = io::Compression::detect) const { return {"test", name, compression}; }
};

} // namespace

TEST_CASE("ByteReader gives the same content for any mix of peek, read and skip") {
    const std::string content = noise(1'500'000), halves[] = {content.substr(0, 131'072), content.substr(131'072)};
    const int kind = GENERATE(0, 1, 2);
    const File file(kind == 0 ? content
                    : kind == 1
                        ? packed(content)
                        : packed(halves[0]) + packed("") + std::string(200'000, '\0') + packed(halves[1]) + '\0');
    for (unsigned seed = 1; seed <= 20; ++seed) {
        std::mt19937 random(seed);
        ByteReader reader = file.open();
        for (int64_t at = 0; at < std::ssize(content);) {
            const int64_t size = random() % (1U << random() % 20);
            const std::string expected = content.substr(at, size);
            std::string got(size, ' ');
            const unsigned action = random() % 4;
            if (action == 0) got.resize(reader.read(got.data(), size));
            if (action == 1) got = content.substr(at, reader.skip(size));
            if (action == 3) REQUIRE(reader.count_remaining(std::ssize(content) - at) == std::ssize(content) - at);
            if (action >= 2) got = reader.peek(size).substr(0, size);
            if (action >= 2) reader.consume(std::ssize(got));
            REQUIRE((got == expected));
            REQUIRE(reader.offset() == (at += std::ssize(got)));
            REQUIRE(reader.remaining() == (kind ? std::nullopt : std::optional(std::ssize(content) - at)));
        }
        CHECK(reader.peek().empty());
        CHECK(reader.skip(INT64_MAX) == 0);
    }
}

TEST_CASE("ByteReader takes the compression that it is told, and a part of a file") {
    CHECK(rest_of(File("").open()).empty());
    CHECK(rest_of(File("\x1F\x8B\x07 is not gzip").open()) == "\x1F\x8B\x07 is not gzip");
    CHECK(rest_of(File(packed("abc")).open(io::Compression::none)) == packed("abc"));
    CHECK(rest_of(File(packed("abc", Format::zlib)).open(io::Compression::zlib)) == "abc");
    CHECK_THROWS_WITH(rest_of(File("plain").open(io::Compression::gzip)), ContainsSubstring("gzip data is corrupt"));

    const std::string bare = packed("abc", Format::bare);
    const File file("12345" + bare + "678");
    CHECK(rest_of({"test", file.name, 1, 4, false}) == "234");
    CHECK(rest_of({"test", file.name, 5, 5 + std::ssize(bare), true}) == "abc");
    CHECK_THROWS_WITH(rest_of({"test", file.name, 5, 7, true}), ContainsSubstring("cut short at offset 7"));
    CHECK_THROWS_WITH(rest_of({"test", file.name, 5, 99, false}), ContainsSubstring("cut short"));
}

TEST_CASE("ByteReader notices a gzip stream that is cut, damaged or followed by something else") {
    const std::string sound = packed(std::string(100, 'a') + noise(50));
    const File file("");
    const auto read = [&](const std::string& bytes) { return write_file(file.name, bytes), rest_of(file.open()); };
    for (size_t size = 2; size < sound.size(); ++size)
        CHECK_THROWS_WITH(
            read(sound.substr(0, size)),
            ContainsSubstring(file.name + ": the gzip data is cut short at offset " + std::to_string(size)));
    for (size_t at = 10; at < sound.size(); ++at) {
        std::string damaged = sound;
        damaged[at] ^= 0x11;
        CHECK_THROWS_AS(read(damaged), Error);
    }
    CHECK_THROWS_WITH(read(sound + "more"), ContainsSubstring("corrupt"));
}

TEST_CASE("ByteReader gives sound content before the error that follows it") {
    const File file(packed("sound") + packed(noise(100)).substr(0, 8));
    ByteReader reader = file.open();
    CHECK(reader.peek(5) == "sound");
    CHECK_THROWS_AS(reader.peek(6), Error);
    CHECK(reader.peek(5) == "sound");
}

TEST_CASE("ByteReader spends no memory on a length that lies") {
    const std::string zeros(3'000'000, '\0');
    const File file(packed(zeros)), small(packed("abc")), bare(packed(zeros, Format::bare));
    const int64_t reserved = memory_stats().reserved_bytes;
    CHECK(small.open().peek(int64_t{1} << 50) == "abc");
    for (const int64_t claimed : {int64_t{5}, std::ssize(zeros), std::ssize(zeros) + (int64_t{1} << 32)})
        CHECK(file.open().count_remaining(claimed) == std::ssize(zeros));
    ByteReader member("test", bare.name, 0, std::filesystem::file_size(bare.name), true);
    CHECK(member.count_remaining(1 << 30) == std::ssize(zeros));
    CHECK(memory_stats().reserved_bytes < reserved + 1'000'000);
    CHECK(member.skip(INT64_MAX) == std::ssize(zeros));
}
