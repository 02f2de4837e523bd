// Prints what the readers make of a file, for check.py: a line of JSON for each row.
//   dump lines FILE
//   dump csv FILE [KIND:COLUMN...]    KIND is f64, i64, text or label; COLUMN is a name, or # and a position
#include <reel/data/csv.hpp>
#include <reel/data/text_lines.hpp>

#include <nlohmann/json.hpp>

#include <iostream>

using namespace reel;
using Json = nlohmann::ordered_json;

namespace {

data::Columns component_of(const std::string& argument) {
    const std::string kind = argument.substr(0, argument.find(':')), name = argument.substr(kind.size() + 1);
    const data::Columns column = name.starts_with('#') ? data::column(std::stoi(name.substr(1))) : data::column(name);
    if (kind == "text") return column.as_text();
    if (kind == "label") return column.as_labels().if_missing(-1);
    return column.as(kind == "i64" ? i64 : f64).if_missing(-1);
}

/// NaN is printed as null.
Json json_of(const Tensor& value) {
    if (value.rank() == 1) return data::text_of(value);
    if (value.dtype() == boolean) return value.item<bool>();
    return is_floating(value.dtype()) ? Json(value.item<double>()) : Json(value.item<int64_t>());
}

void print_rows(const data::Dataset<data::by_name>& rows) {
    for (const data::Features& row : rows) {
        Json cells;
        for (const std::string& name : row.names()) cells[name] = json_of(row[name]);
        std::cout << cells << '\n';
    }
}

} // namespace

int main(int argc, char** argv) try {
    if (argc < 3) throw Error("usage: dump lines|csv FILE [KIND:COLUMN...]");
    std::vector<data::Columns> components;
    for (int i = 3; i < argc; ++i) components.push_back(component_of(argv[i]));
    if (std::string_view(argv[1]) == "lines")
        for (Tensor line : data::text_lines(argv[2])) std::cout << json_of(line) << '\n';
    else
        print_rows(components.empty() ? data::csv(argv[2]) : data::csv(argv[2], components));
} catch (const Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
