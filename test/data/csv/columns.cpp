// Choosing columns, and reading them as numbers, text and labels.
#include "tables.hpp"

using namespace reel;
using data::column, data::columns, data::columns_from, data::label, data::other_columns;
using testing::equals;
using Words = std::vector<std::string>;

TEST_CASE("csv gathers columns into components") {
    Scratch file;
    const std::string path = file("id,a,b,c,y\n7,1,2,3,0\n8,4,5,6,1\n");
    for (auto [x, y] : data::csv(path, {other_columns().except("id"), column("y").as(i64)}).batch(2)) {
        CHECK_THAT(x, equals(tensor({1.f, 2.f, 3.f, 4.f, 5.f, 6.f}, {2, 3})));
        CHECK_THAT(y, equals(arange(2)));
    }
    CHECK(text_of_rows(data::csv(path, {columns("c", 1, -1)})) == "3 1 0|6 4 1|");
    CHECK(text_of_rows(data::csv(path, {columns({"c", "a"}), columns({0, 1})})) == "3 1 7 1|6 4 8 4|");
    CHECK(text_of_rows(data::csv(path, {columns(Words{"b"}), columns(std::vector{0})})) == "2 7|5 8|");
    CHECK(text_of_rows(data::csv(path, {columns_from("a").through(-2), other_columns()})) == "1 2 3 7 0|4 5 6 8 1|");
    CHECK(text_of_rows(data::csv(path, {columns_from(2).except("c")})) == "2 0|5 1|");
    CHECK(data::csv(path, {columns("a")}).element_spec()[0].shape == Shape{1});

    CHECK_ERROR(data::csv(path, {column("z")}), "line 1", "no column is called \"z\"", "\"id\", \"a\"");
    CHECK_ERROR(data::csv(path, {column(5)}), "position 5");
    CHECK_ERROR(data::csv(path, {column(-6)}), "position -6");
    CHECK_ERROR(data::csv(path, {columns_from("c").through("a")}), "no column");
    CHECK_ERROR(data::csv(path, {columns("a", "b").as_text()}), "one column");
    CHECK_ERROR(column("a").through("b"), "columns_from");
    CHECK_ERROR(data::csv(file("1,2\n3,4\n"), {column("a")}), "no header");
    CHECK_ERROR(data::csv(file("a,a\n3,4\n"), {column("a")}), "several columns");
    CHECK(text_of_rows(data::csv(file("a,A\n3,4\n"), {column("A"), column("a")})) == "4 3|");
}

TEST_CASE("csv names the components of a list made at run time") {
    Scratch file;
    const std::string path = file("Age,b,c,d\n1,2,3,4\n");
    const std::vector<data::Columns> list{column("age"), columns("b", "c"), column(3).named("y"), columns(0)};
    const data::Features row = *data::csv(path, list).begin();
    CHECK(row.names() == Words{"Age", "features", "y", "features.1"});
    CHECK_THAT(row["features"], equals(tensor({2.f, 3.f})));
    CHECK(list[1].names() == Words{"b", "c"});
    CHECK_ERROR(data::csv(path, std::vector{column(0).named("x"), column(1).named("x")}), "two components");
    CHECK_ERROR(data::csv(path, std::vector<data::Columns>()), "empty");
}

TEST_CASE("without a list, csv finds each column's type in all rows of all files") {
    Scratch file;
    std::string first = ",n,x,gaps,big,ok,word,word\n";
    for (int i = 0; i < 500; ++i) first += "0,1,2,3,16777217,yes,a,b\n";
    const auto rows = data::csv({file(first), file(",n,x,gaps,big,ok,word,word\n1,-1,0.5,NA,,FALSE,NA,\n")});
    const data::Features row = *rows.begin();
    CHECK(row.names() == Words{"0", "n", "x", "gaps", "big", "ok", "word", "word.1"});
    std::vector<DType> dtypes;
    for (const std::string& name : row.names()) dtypes.push_back(row[name].dtype());
    CHECK(dtypes == std::vector{i64, i64, f32, f32, f64, boolean, u8, u8});
    CHECK(rows_of(rows.source()).back() == "1 -1 0.5 nan nan 0 [NA] []");
    CHECK_ERROR(read_all(data::csv(file(first + "0,one,2,3,4,no,a,b\n"))), "line 502, column 2", "\"one\"");
}

TEST_CASE("csv fills missing cells, or drops their rows") {
    Scratch file;
    const std::string path = file("a,b,t\n1,NA,x\n,null,N/A\n?,2,None\n3,4,\n");
    CHECK(text_of_rows(data::csv(path, {columns("a", "b").if_missing(0)})) == "1 0|0 0|0 2|3 4|");
    CHECK(text_of_rows(data::csv(path, {columns("a", "b").if_missing({0.125, 9})})) == "1 9|0.125 9|0.125 2|3 4|");
    CHECK(text_of_rows(data::csv(path, {column("a").if_missing(NAN)})) == "1|nan|nan|3|");
    CHECK(text_of_rows(data::csv(path, {columns("a", "b")}, {.drop_incomplete = true})) == "3 4|");
    CHECK(text_of_rows(data::csv(path, {column("t").as_text().if_missing("-")})) == "[x]|[-]|[None]|[-]|");
    CHECK(text_of_rows(data::csv(path, {label("t")})) == "1|!|0|!|");
    CHECK(text_of_rows(data::csv(path, {label("t").if_missing(-1)})) == "1|-1|0|-1|");
    CHECK(text_of_rows(data::csv(path, {label("t").if_missing("other")})) == "2|1|0|1|");
    CHECK(text_of_rows(data::csv(path, {label("t", {"N/A", "None", "x"})})) == "2|0|1|!|");
    CHECK(text_of_rows(data::csv(file("a\n-999\n1\nNA\n"), {column("a").if_missing(0)}, {.missing = {"-999"}})) ==
          "0|1|!|");

    CHECK_ERROR(data::csv(path, {column("a").as(u8).if_missing(-1)}), "\"-1\"", "u8");
    CHECK_ERROR(data::csv(path, {column("a").as(i64).if_missing(NAN)}), "\"nan\"", "i64");
    CHECK_ERROR(data::csv(path, {columns("a", "b").if_missing({1, 2, 3})}), "3 defaults for 2 columns");
    CHECK_ERROR(data::csv(path, {label("t", {"x"}).if_missing("y")}), "not in the vocabulary");
}

TEST_CASE("csv gives labels the same indices in training and test files") {
    Scratch file;
    const std::string train = file("x,y,kind\n1,2,dog\n3,4,cat\n5,6,emu\n"),
                      test = file("kind,y,x\nEmu.,8,7\nfox,0,0\n");
    const data::Columns components[] = {other_columns(), label("kind")};
    CHECK(components[1].vocabulary().empty());
    CHECK(text_of_rows(data::csv(train, components)) == "1 2 1|3 4 0|5 6 2|");
    CHECK(components[1].vocabulary() == Words{"cat", "dog", "emu"});
    CHECK(text_of_rows(data::csv(test, components)) == "7 8 2|!|");
    CHECK_ERROR(read_all(data::csv(test, components)), "line 3, column 1", "\"fox\"", "\"cat\", \"dog\", \"emu\"");
    CHECK(text_of_rows(data::csv(test, components, {.exact_labels = true})) == "!|!|");

    CHECK(text_of_rows(data::csv(train, {label("kind", {"emu", "dog", "cat"}).as(u8)})) == "1|2|0|");
    CHECK(text_of_rows(data::csv(file("n\n10\n9\n-1\n"), {label("n")})) == "2|1|0|");
    CHECK(text_of_rows(data::csv(file("p,q\nb,c\na,b\n"), {columns("p", "q").as_labels()})) == "1 2|0 1|");
    CHECK_ERROR(data::csv(train, {label("kind", {"a", "a"})}), "comes twice");
    CHECK_ERROR(data::csv(train, {label("kind").as(boolean)}), "3 labels are too many");
    const std::string mixed = file("k\ncat\nCat\n");
    CHECK_ERROR(data::csv(mixed, {label("k")}), "line 3", "\"Cat\"", "\"cat\"", "exact_labels");
    CHECK(text_of_rows(data::csv(mixed, {label("k")}, {.exact_labels = true})) == "1|0|");
}

TEST_CASE("a whole number is one label with or without a point") {
    Scratch file;
    CHECK(text_of_rows(data::csv(file("k\n10.0\n-1.00\n1.05\n"), {label("k", {"-1", "1", "10"})})) == "2|0|!|");
    CHECK_ERROR(data::csv(file("k\n1\n2\n1.0\n"), {label("k")}), "line 4", "\"1.0\"", "\"1\"");
    CHECK(text_of_rows(data::csv(file("k\n1.1\n1.10\n"), {label("k")})) == "0|1|");
}

TEST_CASE("csv matches each file by its own header") {
    Scratch file;
    const std::string first = file("a,b,y\n1,2,p\n"), second = file.gzipped("Y;more;B;A\nq;0;4,5;3\n");
    CHECK(text_of_rows(data::csv({first, second}, {other_columns(), label("y")})) == "1 2 0|3 4.5 1|");
    CHECK(text_of_rows(data::csv({first, second}, {other_columns(), label(-1)})) == "1 2 0|3 4.5 1|");
    CHECK(text_of_rows(data::csv({first, file("5,6,p\n"), file("u,v,w\n7,8,p\n")}, {columns(0, 1)})) == "1 2|5 6|7 8|");
    CHECK(text_of_rows(data::csv({first, file("a,c,y\n5,6,p\n"), first}, {column("b")})) == "2|!|2|");
    CHECK_ERROR(read_all(data::csv({first, file("b,c,y\n5,6,p\n")}, {column(0)})), "line 1", "\"a\"", first.c_str());
    CHECK_ERROR(read_all(data::csv({file("1,2\n"), file("1,2,3\n")}, {other_columns()})), "3 columns");

    const std::string folder = std::filesystem::path(file("")).parent_path();
    const data::Columns kinds = label("y");
    const auto endless = data::csv(data::list_files(folder + "/table[01].csv").repeat(), {other_columns(), kinds});
    CHECK(kinds.vocabulary() == Words{"p", "q"});
    for (const std::string& row : rows_of(endless.take(8).source())) CHECK((row == "1 2 0" || row == "3 4.5 1"));
}

TEST_CASE("a position in a csv file can be restored, after bad and dropped rows too") {
    Scratch file;
    const auto rows = data::csv({file.gzipped("x,y\n1,0\nbad,0\n,0\n\n2,0\n3,0\n"), file("y,x\n0,4\n")}, {column("x")},
                                {.drop_incomplete = true});
    auto cursor = rows.cursor(), later = rows.cursor();
    CHECK(cursor.next()->item<int>() == 1);
    CHECK_ERROR(cursor.next(), "\"bad\"");
    CHECK(cursor.next()->item<int>() == 2);
    later.restore(cursor.position());
    std::vector<int> rest;
    for (Tensor x : later) rest.push_back(x.item<int>());
    CHECK(rest == std::vector{3, 4});
}
