// The program that tools/conformance runs.
#include "device.hpp"
#include "export.hpp"
#include "properties.hpp"

#include <iostream>

namespace reel::testing {
namespace {

constexpr const char* usage = R"(usage: op-table rows                          describe every row
       op-table samples ROW SEED FIRST END    write samples of row number ROW, with reel's results
       op-table properties ROW                run the checks that need no PyTorch
       op-table gpu-samples ...               as samples, with the GPU's results
       op-table gpu SAMPLES ROW...            compare the GPU with the CPU; a line for each row that agrees
       op-table gpu-uncached ...              the same with no memory cached, for a memory checker
)";

int run(const std::vector<std::string>& words) {
    if (words.size() == 1 && words[0] == "rows") {
        for (const Row& row : table()) write_row(std::cout, row);
    } else if (words.size() == 5 && (words[0] == "samples" || words[0] == "gpu-samples")) {
        const Row& row = table().at(std::stoul(words[1]));
        for (int64_t index = std::stoll(words[3]); index < std::stoll(words[4]); ++index)
            write_sample(std::cout, words[0] == "samples" ? row : on_gpu(row), std::stoull(words[2]), index);
    } else if (words.size() == 2 && words[0] == "properties") {
        for (const auto check : property_checks) check(table().at(std::stoul(words[1])));
    } else if (words.size() > 2 && (words[0] == "gpu" || words[0] == "gpu-uncached")) {
        if (words[0] != "gpu") cuda::stop_caching_memory();
        for (size_t i = 2; i < words.size(); ++i) {
            check_against_cpu(table().at(std::stoul(words[i])), std::stoi(words[1]));
            std::cout << "agrees\n" << std::flush;
        }
    } else {
        std::cerr << usage;
        return 2;
    }
    return 0;
}

} // namespace
} // namespace reel::testing

int main(int argc, char** argv) try {
    return reel::testing::run({argv + 1, argv + argc});
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
