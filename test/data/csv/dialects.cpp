// Files as people save them.
#include "tables.hpp"

#include <charconv>
#include <random>

using namespace reel;
using namespace std::string_literals;
using data::column, data::columns, data::label;

namespace {

std::string replaced(std::string text, const std::string& old, const std::string& with) {
    for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size())
        text.replace(at, old.size(), with);
    return text;
}

/// The one cell under a header, beside a column that is not read.
data::Dataset<1> cell_as(Scratch& file, const std::string& cell, DType dtype, const data::CsvOptions& options = {}) {
    return data::csv(file("x\ty\n" + cell + "\t0\n"), {column("x").as(dtype)}, options);
}

} // namespace

TEST_CASE("csv reads a table as the clean one, by name and by position") {
    Scratch file;
    const std::string header = "size,body mass,kind\n", body = "1.5,20,cat\n-0.25,3,dog\n7,40,cat\n";
    for (const std::string& top : {header, ""s}) {
        const std::string clean = top + body;
        const std::string quoted = "\"" + replaced(replaced(clean, ",", "\",\""), "\n", "\"\n\"");
        const std::vector<std::string> forms{
            clean,
            "\xEF\xBB\xBF" + clean,
            clean.substr(0, clean.size() - 1),
            replaced(clean, "\n", "\r\n"),
            replaced(clean, "\n", "\r"),
            replaced(clean, "\n", "\r\r\n"),
            replaced(clean, ",", ";"),
            replaced(clean, ",", "\t"),
            replaced(clean, ",", "|"),
            replaced(replaced(clean, ",", ";"), ".", ","),
            replaced(replaced(clean, "1.5", "\"1,5\""), "-0.25", "\"-0,25\""),
            "sep=;\r\n" + replaced(clean, ",", ";"),
            "\"sep=:\"\n" + replaced(clean, ",", ":"),
            replaced(replaced(clean, ",", " , "), "\n", " \n  "),
            quoted.substr(0, quoted.size() - 1),
            replaced(quoted.substr(0, quoted.size() - 1), ",", " , "),
            "\n\n" + replaced(clean, "\n", "\n  \n,,\n"),
            replaced(clean, "\n", ",\n"),
            replaced(clean, "\n", ",,,\n"),
            top + replaced(body, "\n", ",\n"),
            replaced(top, "\n", ",\n") + body,
            replaced(clean, "dog", "dog,"),
            "Animals\n" + clean,
            "Animals,,\n,,\n" + clean,
            "# Made: today, by me\n# a \"lone quote\n#\n" + clean,
            replaced(std::string(300, '#'), "#", "# licence\n") + clean,
            replaced(replaced(clean, "size", "SIZE "), "body mass", "Body_Mass"),
            replaced(clean, "size", "Ｓｉｚｅ"),
            replaced(replaced(clean, "20", "+20.0"), "40", "4e1"),
        };
        for (const std::string& form : forms) {
            INFO(form);
            const std::string expected = "1.5 20 0|-0.25 3 1|7 40 0|";
            CHECK(text_of_rows(data::csv(file(form), {column(0), column(1).as(i32), label(-1)})) == expected);
            if (top.empty()) continue;
            CHECK(text_of_rows(data::csv(file.gzipped(form), {columns("size", "body mass"), label("kind")})) ==
                  expected);
        }
    }
}

TEST_CASE("csv finds the header among other lines") {
    Scratch file;
    const auto all = [&](const std::string& content, const data::CsvOptions& options = {}) {
        return text_of_rows(data::csv(file(content), {data::other_columns()}, options));
    };
    CHECK(all("Report, March\nRows,2\n\na,b,c\n1,2,3\n4,5,6\n") == "1 2 3|4 5 6|");
    CHECK(all("Left,Right,\na,b,c\n1,2,3\n") == "1 2 3|");
    CHECK(all("label,1x1,1x2\n1,2,3\n") == "1 2 3|");
    CHECK(all("x\n1\n2\n") == "1|2|");
    CHECK(all("1\n2\n") == "1|2|");
    CHECK(all("5,1;3,5\n4,9;3,0\n") == "5.1 3.5|4.9 3|");
    CHECK(all(" 1  2\t3\n4 5 6 \n", {.separator = ' '}) == "1 2 3|4 5 6|");
    CHECK(all("1,2\n% no\n3,4\n", {.comment = '%'}) == "1 2|3 4|");
    CHECK(all("9,9\n8,8\n1,2\n", {.header = true, .skip_lines = 1}) == "1 2|");
    CHECK(text_of_rows(data::csv(file("# a,b\n1,2\n"), {column("a")})) == "1|");
    CHECK(text_of_rows(data::csv(file("#,b\n1,2\n"), {column("#")})) == "1|");
    CHECK(text_of_rows(data::csv(file("id,2019,2020\n1,2,3\n"), {column("2020")})) == "3|");
    CHECK(text_of_rows(data::csv(file("a,b\n"), {column("b")})).empty());
    CHECK(text_of_rows(data::csv(file(",who\n0,Al\n1,Bo\n"))) == "0 [Al]|1 [Bo]|");
    CHECK(text_of_rows(data::csv(file("day,who\n2024-01-02,Al\n"))) == "[2024-01-02] [Al]|");
    CHECK(text_of_rows(data::csv(file("ham,hi\nspam,buy\nham,bye\n"), {label(0)})) == "0|1|0|");
}

TEST_CASE("csv never takes a spoilt first row for a title or a header") {
    Scratch file;
    for (const std::string first : {"1,2", "1", "1,x,3", "NA,NA,NA", "1;2;3", "1,2,3,4", "\"1,2,3"}) {
        INFO(first);
        CHECK(text_of_rows(data::csv(file(first + "\n4,5,6\n7,8,9\n"), {columns(0, 1, 2)})) == "!|4 5 6|7 8 9|");
    }
    for (const std::string unclear :
         {"Ann,Paris\nBob,Rome\n", "0,1,2\n0.5,3,1\n", "land,2019,2020,2021\nPeru,1,5,3\n", ",who\n5,Al\n6,Bo\n",
          "x,cat\n1,dog\n2,cat\n", "5kg,a\n1,b\n2,c\n", "a,b,1\n1,2,3\n4,5,6\n"}) {
        INFO(unclear);
        CHECK_ERROR(data::csv(file(unclear)), "line 1", "header or data", "set header");
        CHECK(rows_of(data::csv(file(unclear), {.header = false}).source()).size() ==
              rows_of(data::csv(file(unclear), {.header = true}).source()).size() + 1);
    }
    CHECK_ERROR(read_all(data::csv(file("Sizes, cm\n1,2,3\n4,5,6\n"))), "line 2", "skip_lines");
    CHECK_ERROR(data::csv(file("price\n5,1\n3,2\n")), "line 1", "title", "separator");
    CHECK(text_of_rows(data::csv(file("price\n5,1\n3,2\n"), {.separator = ';'})) == "5.1|3.2|");
}

TEST_CASE("csv keeps what stands in quotes") {
    Scratch file;
    const std::string content =
        "n,t\r\n1,\"a,b\"\r\n2,\" \"\"c\"\" \"\r\n3,\"d\r\n\r\ne\"\r\n4, 5\" nail \r\n5,\"\"\r\nx,y";
    const auto rows = data::csv(file(content), {column("n"), column("t").as_text()});
    CHECK(text_of_rows(rows) == "1 [a,b]|2 [ \"c\" ]|3 [d\n\ne]|4 [5\" nail]|5 []|!|");
    CHECK_ERROR(read_all(rows), "line 9, column 1 (\"n\")");
    CHECK(text_of_rows(data::csv(file("1\t\"a\n2\t\"b\" c\n"), {.quotes = false})) == "1 [\"a]|2 [\"b\" c]|");
    CHECK(text_of_rows(data::csv(file("x\n1\n\"\"\n\n2\n"), {column("x").if_missing(9)})) == "1|9|2|");
}

TEST_CASE("a bad row of a csv file costs only that row, and its error says where it is") {
    Scratch file;
    const std::vector<std::array<const char*, 3>> cases{
        {"3,4", "line 3, column 3 (\"c\")", "2 cells"},
        {"3,4,5,6", "line 3, column 4", "4 cells"},
        {"3,,5", "line 3, column 2 (\"b\")", "if_missing"},
        {"3,n/a,5", "line 3, column 2 (\"b\")", "missing (\"n/a\")"},
        {"3,4 kg,5", "line 3, column 2 (\"b\")", "\"4 kg\" is not a number"},
        {"3,\"4,5", "line 3, column 2 (\"b\")", "quote"},
        {"3,\"4\"4,5", "line 3, column 2 (\"b\")", "quote"},
        {"# note", "line 3, column 2", "set comment"},
        {"a,b,c", "line 3, column 1 (\"a\")", "not a number"},
    };
    for (const auto& [row, place, cause] : cases)
        for (const char* last : {"7,8,9\n", "\"7\",8,9\n"}) {
            const auto rows = data::csv(file("a,b,c\n0,1,2\n"s + row + "\n" + last), {columns("a", "b", "c")});
            CHECK(text_of_rows(rows) == "0 1 2|!|7 8 9|");
            CHECK_ERROR(read_all(rows), "csv: ", ".csv: ", place, cause);
        }
    // The thousand would move 000 into column b.
    CHECK(text_of_rows(data::csv(file("a,b,note\n1,2,\n1,000,5,\n3,4,x\n"), {column("b")})) == "2|!|4|");
    CHECK(text_of_rows(data::csv(file("a,b\nx,1\ny,2\nTotal,3\n,\n"), {column("b")})) == "1|2|!|");
    CHECK(text_of_rows(data::csv(file("a,b\nx,1\nTotal,3\ny,2\n"), {column("b")})) == "1|3|2|");
}

TEST_CASE("csv reads numbers as people write them") {
    Scratch file;
    const std::vector<std::tuple<const char*, DType, const char*>> cases{
        {"+3", u8, "3|"},
        {"3.00", i32, "3|"},
        {"3.", i64, "3|"},
        {"-1E2", i32, "-100|"},
        {"-0", u8, "0|"},
        {".5", f32, "0.5|"},
        {"-inf", f32, "-inf|"},
        {"NaN", f64, "nan|"},
        {"1e-60", f32, "0|"},
        {"1e-400", f64, "0|"},
        {"TRUE", boolean, "1|"},
        {"no", f32, "0|"},
        {"1.0", boolean, "1|"},
        {"1,5e2", f32, "150|"},
        {"0,125", f32, "0.125|"},
        {"1,234.5", f32, "1234.5|"},
        {"1.234,5", f32, "1234.5|"},
        {"1,234,567", i32, "1234567|"},
        {"1 234", i32, "1234|"},
        {"1'234.5", f64, "1234.5|"},
    };
    for (const auto& [cell, dtype, expected] : cases) {
        INFO(cell);
        CHECK(text_of_rows(cell_as(file, cell, dtype)) == expected);
    }
    for (const char* cell : {"-", ".", "+-1", "--1", "1e", "0x10", "1.2.3", "12,34.5", "1 2", "5%", "$5", "1_000"})
        for (const DType dtype : {f32, i64}) CHECK_ERROR(read_all(cell_as(file, cell, dtype)), cell, "not a number");
    const std::vector<std::pair<const char*, DType>> too_large{
        {"256", u8},   {"-1", u8},     {"2147483648", i32}, {"9223372036854775808", i64},  {"1e19", i64},
        {"1e39", f32}, {"1e309", f64}, {"2", boolean},      {"-9223372036854775809", i64}, {"inf", i32}};
    for (const auto& [cell, dtype] : too_large) CHECK_ERROR(read_all(cell_as(file, cell, dtype)), cell, "range");
    CHECK_ERROR(read_all(cell_as(file, "3.5", i64)), "not a whole number");
    CHECK_ERROR(read_all(cell_as(file, "NaN", i64)), "missing");
    for (Tensor value : cell_as(file, "-9223372036854775808", i64)) CHECK(value.item<int64_t>() == INT64_MIN);
    for (Tensor value : cell_as(file, "9007199254740993.0", i64)) CHECK(value.item<int64_t>() == 9007199254740993);
}

TEST_CASE("csv tells thousands from decimals, or refuses") {
    Scratch file;
    const auto first = [&](const std::string& rows, char decimal = '\0') {
        return text_of_rows(data::csv(file("a;b\n" + rows), {column("a")}, {.decimal = decimal}));
    };
    CHECK(first("1,234;0\n2,5;0\n") == "1.234|2.5|");
    CHECK(first("1,234;0\n2.5;0\n") == "1234|2.5|");
    CHECK(first("1,234;0\n1,234,567;0\n") == "1234|1234567|");
    CHECK(first("1.234;0\n2.5;0\n") == "1.234|2.5|");
    CHECK(first("1.234;0\n2,5;0\n") == "!|2.5|");
    CHECK(first("1.234;0\n1,234;0\n25;0\n") == "!|!|25|");
    CHECK(first("1.234;0\n1,234;0\n2.5;0\n", ',') == "1234|1.234|!|");
    CHECK(first("1.234;0\n1,234;0\n2,5;0\n", '.') == "1.234|1234|!|");
    CHECK_ERROR(read_all(cell_as(file, "1,234", f32)), "line 2, column 1", "thousands", "set decimal");
}

TEST_CASE("csv rounds decimals to the nearest, in a file of many blocks") {
    Scratch file;
    std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed): the test must repeat
    std::vector<std::string> cells(30'000);
    std::string content = "x,note\n";
    for (std::string& cell : cells) {
        cell = std::to_string(random() >> (random() % 64));
        cell.insert(random() % cell.size() + 1, ".");
        content += cell + (random() % 4 ? ",a\r\n" : ",\"b\r\nc\"\r\n");
    }
    size_t row = 0, wrong = 0;
    for (auto [single, wide] : data::csv(file.gzipped(content), {column("x"), column("x").as(f64)})) {
        const char* const cell = cells.at(row++).c_str();
        wrong +=
            single.item<float>() != std::strtof(cell, nullptr) || wide.item<double>() != std::strtod(cell, nullptr);
    }
    CHECK(row == cells.size());
    CHECK(wrong == 0);
}

TEST_CASE("csv refuses files that are no tables") {
    Scratch file;
    CHECK_ERROR(data::csv(file("")), "has no rows");
    CHECK_ERROR(data::csv(file("\xFF\xFE"
                               "1\0,\0"s)),
                "UTF-16");
    CHECK_ERROR(data::csv(file("PK\3\4...")), "spreadsheet");
    for (const std::string& binary : {"\x89PNG\r\n\x1A\n\0\0\0\rIHDR\0\0\0\1"s, "\0\0\x08\1\0\0\0\2\7,\3"s})
        CHECK_ERROR(data::csv(file(binary)), "binary", "NUL byte at offset");
    CHECK(data::csv(file("name,x\na\0b,1\n"s), {column("x")}).cursor().next()->item<float>() == 1);
    CHECK_ERROR(data::csv(file("<html>\n<p>Not found</p>\n"), {column("x")}), "no column is called \"x\"", "<html>");
    CHECK_ERROR(data::csv(file("1,2\n1,22222\n"), {.max_line_bytes = 5}), "line 2", "max_line_bytes");
    CHECK_ERROR(data::csv(file(std::string(1'100'000, ',') + "1")), "line 1", "cells");
    CHECK_ERROR(data::csv("no such file"), "no such file", "cannot open");
}
