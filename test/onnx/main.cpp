#include "cases.hpp"

#include <iostream>

int main(int argc, char** argv) try {
    if (argc != 4) throw std::invalid_argument("usage: onnx-cases FOLDER WORKLOADS.json SAMPLES");
    reel::testing::write_workloads(argv[1], argv[2]);
    reel::testing::write_models(argv[1]);
    reel::testing::write_rows(argv[1], std::stoi(argv[3]));
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
