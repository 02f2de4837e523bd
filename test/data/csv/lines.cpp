#include "tables.hpp"

using namespace reel;
using namespace std::string_literals;

TEST_CASE("text_lines gives the same lines however they end") {
    Scratch file;
    for (const std::string content :
         {"a \n\nb c\n", "a \n\nb c", "a \r\n\r\nb c\r\n", "a \r\rb c\r", "a \r\n\nb c\r", "\uFEFFa \n\nb c\n"}) {
        CHECK(text_of_rows(data::text_lines(file(content))) == "[a ]|[]|[b c]|");
        CHECK(text_of_rows(data::text_lines(file.gzipped(content))) == "[a ]|[]|[b c]|");
    }
    CHECK(text_of_rows(data::text_lines({file(""), file("\n"), file("\xEF\xBB\xBF"), file("x")})) == "[]|[x]|");
    CHECK(text_of_rows(data::text_lines({file("h\n1\n"), file("h"), file("h\n2")}, {.skip_lines = 1})) == "[1]|[2]|");
}

TEST_CASE("text_lines joins what the end of a block cuts") {
    Scratch file;
    for (const size_t length : {131'069, 131'070, 131'071, 131'072, 131'073, 700'000})
        for (const char* end : {"\n", "\r\n", "\r"}) {
            const std::string line(length, 'x');
            const std::vector<std::string> expected{"[" + line + "]", "[y]"};
            CHECK((rows_of(data::text_lines(file(line + end + "y" + end)).source()) == expected));
        }
}

TEST_CASE("text_lines refuses what is not UTF-8 text, and goes on with the next file") {
    Scratch file;
    for (const std::string& wide : {"\xFF\xFEx\0\n\0"s, "\xFE\xFF\0x\0\n"s, "x\0\n\0"s, "\0x\0\n"s})
        CHECK_ERROR(read_all(data::text_lines(file(wide))), "table", "UTF-16", "UTF-8");
    const auto limited = data::text_lines({file("abc\nabcd\nx\n"), file("y")}, {.max_line_bytes = 3});
    CHECK_ERROR(read_all(limited), "line 2", "more than 3 bytes", "max_line_bytes");
    CHECK(text_of_rows(limited) == "[abc]|!|[y]|");
    const std::string packed = read_file(file.gzipped("one\ntwo\n"));
    CHECK_ERROR(read_all(data::text_lines(file(packed.substr(0, packed.size() - 3)))), "cut short");
    CHECK_ERROR(data::text_lines(file(""), {.skip_lines = -1}), "skip_lines");
}

TEST_CASE("a position among lines can be restored") {
    Scratch file;
    const auto lines = data::text_lines({file.gzipped("h\na\nb\nc\n"), file("h\nd\n")}, {.skip_lines = 1});
    auto cursor = lines.cursor(), later = lines.cursor();
    for (Tensor line : cursor)
        if (data::text_of(line) == "b") break;
    later.restore(cursor.position());
    std::string rest;
    for (Tensor line : later) rest += data::text_of(line);
    CHECK(rest == "cd");
}
