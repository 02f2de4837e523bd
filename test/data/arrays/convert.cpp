// For check.py: reads each file that is named on a line of the input, and writes it back into a folder.
#include <reel/data/arrays.hpp>

#include <iostream>

using namespace reel;

namespace {

/// "whole" is the array, and "rows" the same through its dataset.
std::map<std::string, Tensor> read_array(const std::string& path, bool is_idx) {
    const Tensor whole = is_idx ? io::read_idx(path) : io::read_npy(path);
    if (whole.rank() == 0 || whole.size(0) == 0) return {{"whole", whole}, {"rows", whole}};
    return {{"whole", whole}, {"rows", *(is_idx ? data::idx(path) : data::npy(path)).batch(whole.size(0)).begin()}};
}

} // namespace

int main(int count, char** arguments) {
    if (count != 2) return 2;
    int index = 0;
    for (std::string format, path; std::cin >> format >> std::ws && std::getline(std::cin, path); ++index) {
        const std::string out = std::string(arguments[1]) + "/" + std::to_string(index);
        try {
            const auto tensors = format == "npz" ? io::read_npz(path) : read_array(path, format == "idx");
            const bool compress = index % 2 == 1 && (format == "npz" || tensors.at("whole").numel() < 1'000'000);
            io::write_npz(out + ".npz", tensors, {.compress = compress});
            if (format != "npz") io::write_npy(out + (compress ? ".npy.gz" : ".npy"), tensors.at("whole"));
            std::cout << "ok\n";
        } catch (const Error& error) {
            std::cout << error.what() << '\n';
        }
    }
}
