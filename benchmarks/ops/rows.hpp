// Times single ops beside libtorch. Each .cpp file in this folder is a family of ops, and is compiled twice, once for
// each library. `./dev bench-ops --help` tells how to run them. A row is a name, its cases and its call:
//
//     {"exp", unary(), OP(exp(a))},
//     {"div", binary(any_sign, above_zero), OP(a / b)},
//     {"max", along_axes(), OP(EITHER(max(a, axis), amax(a, axis)))},      // reel's spelling, then libtorch's
//     {"bitwise_and", binary(), OP(a & b), {.dtypes = "i64 i32"}},
//     {"rand", no_inputs, OP(rand(shape, dtype)), {.same_values = false}},
//
// The call sees the tensors `a`, `b`, `c` and `d`, and `axis`, `shape` and `dtype`. It must use every input that is
// differentiable, and return one tensor; wrap a view in `contiguous`. The row is timed on each case, at three scales,
// in each dtype, forward and, if it has a gradient, backward. cases.hpp has the common cases; for others, write a
// function from a Scale to a list of cases, as matmul.cpp does. List a new file in meson.build.
#pragma once

#include "trial.hpp"

#include <iostream>

#define OP(...)                                                                                                        \
    [](const bench::Arguments& arguments) -> Tensor {                                                                  \
        [[maybe_unused]] const auto& [a, b, c, d, axis, shape, dtype] = arguments;                                     \
        return __VA_ARGS__;                                                                                            \
    }

namespace bench {

struct RowOptions {
    /// Those that are timed unless --dtype names others.
    const char* dtypes = "f32 f64";
    /// Whether the libraries must agree on more than the result's shape and dtype.
    bool same_values = true;
};

struct Row {
    const char* name;
    Cases cases;
    Function function;
    RowOptions options = {};
};

/// Prints every case of every row, as a line of JSON, and returns them in that order.
inline std::vector<std::pair<Function, Case>> list_cases(const std::vector<Row>& rows, uint64_t seed) {
    std::vector<std::pair<Function, Case>> listed;
    for (size_t level = 0; level < Scale::names.size(); ++level)
        for (const Row& row : rows)
            for (const Case& each : row.cases({level, seed})) {
                std::string shapes = each.inputs.empty() ? text_of(each.shape) : "";
                for (const Input& input : each.inputs)
                    shapes += (shapes.empty() ? "" : " ") + text_of(input.shape) + (input.transposed ? "T" : "");
                std::cout << (listed.empty() ? "[" : ", ") << R"({"op": ")" << row.name << R"(", "case": ")"
                          << each.label << R"(", "size": ")" << Scale::names[level] << R"(", "shapes": ")" << shapes
                          << R"(", "dtypes": ")" << row.options.dtypes << R"(", "same_values": )"
                          << row.options.same_values << '}';
                listed.emplace_back(row.function, each);
            }
    std::cout << "]\n";
    return listed;
}

/// Answers the driver, line by line: first "SEED THREADS", then "prepare CASE DTYPE PASS" and "time SECONDS".
inline void serve(const std::vector<Row>& rows) {
    uint64_t seed = 0;
    int threads = 1;
    std::cin >> seed >> threads;
    library::set_num_threads(threads);
    const auto cases = list_cases(rows, seed);
    std::optional<Trial> trial;
    for (std::string command; std::cin >> command;) {
        if (double seconds = 0; command == "time" && std::cin >> seconds) {
            std::cout << trial.value().time(seconds) << '\n';
            continue;
        }
        size_t index = 0;
        std::string dtype, pass;
        std::cin >> index >> dtype >> pass;
        try {
            trial.emplace(cases.at(index).first, cases.at(index).second, dtypes.at(dtype), pass);
            std::cout << trial->description() << '\n';
        } catch (const std::exception& error) {
            const std::string message = error.what();
            std::cout << "error " << message.substr(0, message.find('\n')) << '\n';
        }
    }
}

} // namespace bench

using namespace bench;
using namespace library;
