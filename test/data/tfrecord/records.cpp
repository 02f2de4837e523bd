#include "../../io/files.hpp"
#include "../../support/matchers.hpp"

#include <reel/io/tfrecord_format.hpp>

#include <catch2/generators/catch_generators.hpp>

using namespace reel;
using io::Compression;
using Texts = std::vector<std::string>;

namespace {

void write_records(const io::Path& path, const Texts& records, Compression compression = Compression::detect) {
    io::TFRecordWriter writer(path, {compression});
    for (const std::string& record : records) writer.write(record);
}

Texts records_in(const data::Files& files, Compression compression = Compression::detect) {
    Texts records;
    for (const Tensor& record : data::tfrecords(files, {compression})) records.push_back(data::text_of(record));
    return records;
}

std::string header_claiming(uint64_t length) {
    const std::string bytes(reinterpret_cast<const char*>(&length), sizeof length);
    const uint32_t sum = detail::tfrecord::checksum(bytes);
    return bytes + std::string(reinterpret_cast<const char*>(&sum), sizeof sum);
}

} // namespace

TEST_CASE("CRC32C agrees with its definition, by instruction and by tables") {
    CHECK(detail::crc32c("123456789") == 0xE3069283);
    CHECK(detail::tfrecord::checksum("123456789") == 0xC78AB0E5);
    std::string bytes;
    for (uint32_t state = 0xFFFFFFFF; bytes.size() < 2400;) {
        REQUIRE(detail::crc32c(bytes) == ~state);
        REQUIRE(detail::crc32c<detail::crc::ByTables>(bytes) == ~state);
        bytes.push_back(static_cast<char>(state >> 11));
        state = detail::crc::after_zero_bits(state ^ static_cast<std::uint8_t>(bytes.back()), 8);
    }
}

TEST_CASE("records come back as written, however the file is packed") {
    const Compression compression = GENERATE(Compression::none, Compression::gzip, Compression::zlib);
    const TemporaryFolder folder;
    const Texts records = {"one", "", std::string(700'000, 'x'), std::string("\0a", 2)};
    write_records(folder / "a", records, compression);
    write_records(folder / "empty", {}, compression);
    CHECK(records_in({folder / "empty", folder / "a", folder / "empty"}) == records);
    CHECK(records_in(folder / "a", compression) == records);

    CHECK(data::write_tfrecords(folder / "a", data::tfrecords(folder / "a").take(2), {compression}) == 2);
    CHECK(records_in(folder / "a") == Texts{"one", ""});
    write_records(folder / "b.gz", records);
    CHECK(records_in(folder / "b.gz", Compression::gzip) == records);
}

TEST_CASE("a first length that looks like a signature is a length") {
    const TemporaryFolder folder;
    const Texts records = {std::string(GENERATE(0x088B1F, 0x9C78, 0x0178), 'x')};
    write_records(folder / "a", records);
    CHECK(records_in(folder / "a") == records);
}

TEST_CASE("every cut and every changed byte is an error with file and offset") {
    const TemporaryFolder folder;
    write_records(folder / "good", {"first", "second"});
    const std::string good = read_file(folder / "good");
    for (size_t at = 0; at < good.size(); ++at) {
        const char* const offset = at < 21 ? "offset 0:" : "offset 21:";
        std::string changed = good;
        changed[at] ^= 1;
        write_file(folder / "bad", changed);
        CHECK_ERROR(records_in(folder / "bad"), "bad", offset, "checksum");
        write_file(folder / "bad", good.substr(0, at));
        if (at != 0 && at != 21) CHECK_ERROR(records_in(folder / "bad"), "bad", offset, "cut short");
    }
    write_records(folder / "good", {"first", "second"}, GENERATE(Compression::gzip, Compression::zlib));
    const std::string packed = read_file(folder / "good");
    for (size_t at = 1; at < packed.size(); ++at) {
        write_file(folder / "bad", packed.substr(0, at));
        CHECK_ERROR(records_in(folder / "bad"), "bad", "offset", "cut short");
    }
}

TEST_CASE("a file that lies or is of another format is refused") {
    const TemporaryFolder folder;
    write_file(folder / "a", header_claiming(1 << 30) + "abc");
    CHECK_ERROR(records_in(folder / "a"), "15 of 1073741840 bytes");
    write_file(folder / "a", header_claiming(~uint64_t{0}));
    CHECK_ERROR(records_in(folder / "a"), "18446744073709551615", "2 GiB");
    write_file(folder / "a", "<html>Not found</html>");
    CHECK_ERROR(records_in(folder / "a"), "is this a TFRecord file?");
}

TEST_CASE("a corrupt record abandons its file only, and positions are restored") {
    const TemporaryFolder folder;
    write_records(folder / "a", {"a", "b", "c"});
    write_records(folder / "b.gz", {"d", "e", "f"});
    write_file(folder / "a", read_file(folder / "a").replace(17 + 12, 1, "x"));
    const auto records = data::tfrecords({folder / "a", folder / "b.gz"});
    auto cursor = records.cursor(), other = records.cursor();
    CHECK(data::text_of(*cursor.next()) == "a");
    CHECK_ERROR(cursor.next(), "offset 17");
    CHECK(data::text_of(*cursor.next()) == "d");
    other.restore(cursor.position());
    CHECK(data::text_of(*other.next()) == "e");
}

TEST_CASE("a file appears whole or not at all") {
    const TemporaryFolder folder;
    const auto path = folder / "a";
    write_records(path, {"old"});
    const auto interrupted = [&] {
        io::TFRecordWriter writer(path);
        writer.write("new");
        writer.write(ones({2}));
    };
    SECTION("an exception passes the writer") { CHECK_ERROR(interrupted(), "u8 along one axis", "f32 [2]"); }
    SECTION("it is discarded") {
        io::TFRecordWriter writer(path);
        writer.write("new");
        writer.discard();
        CHECK_ERROR(writer.close(), "discarded");
    }
    SECTION("the disk is full") {
        io::TFRecordWriter writer(path), late(path), unclosed(path);
        late.write(std::string(2000, 'x'));
        unclosed.write(std::string(2000, 'x'));
        {
            const FileSizeLimit limit(1000);
            CHECK_ERROR(writer.write(std::string(1 << 20, 'x')), "cannot write it");
            CHECK_ERROR(late.close(), "cannot write it");
            const io::TFRecordWriter destroyed = std::move(unclosed);
        }
        CHECK_ERROR(writer.write("more"), "after an error");
    }
    SECTION("the dataset fails") {
        CHECK_ERROR(data::write_tfrecords(path, data::tfrecords({path, folder / "missing"})), "missing");
        CHECK_ERROR(data::write_tfrecords(path, data::tfrecords(path).repeat()), "endless");
    }
    CHECK(records_in(path) == Texts{"old"});
    CHECK(folder.file_count() == 1);
}

TEST_CASE("a writer is closed by close, by assignment, and within a destructor that an exception runs") {
    const TemporaryFolder folder;
    io::TFRecordWriter writer(folder / "a");
    writer.write("a");
    CHECK_FALSE(std::filesystem::exists(folder / "a"));
    writer = io::TFRecordWriter(folder / "b");
    writer.write(data::bytes_of("b"));
    writer.close();
    writer.close();
    CHECK_ERROR(writer.write("late"), "is closed");
    struct LastWords {
        std::string path;
        ~LastWords() { write_records(path, {"c"}); }
    };
    CHECK_THROWS([&] {
        const LastWords words{folder / "c"};
        throw Error("stop");
    }());
    CHECK(records_in({folder / "a", folder / "b", folder / "c"}) == Texts{"a", "b", "c"});
}
