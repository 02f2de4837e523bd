// The targets are headers of one file, so that the library's are compiled once.
#include "arrays.hpp"
#include "graphs.hpp"
#include "records.hpp"
#include "specs.hpp"
#include "state.hpp"

namespace reel::fuzz {

const std::vector<Target>& targets() {
    static const std::vector all = {idx,     npy, npz,      safetensors, checkpoint, tfrecord,
                                    example, csv, position, graph,       spec};
    return all;
}

std::string Target::run(std::string_view input) const try {
    // So that an input does the same each time.
    set_num_threads(1);
    manual_seed(0);
    if (!input.empty()) read(static_cast<unsigned char>(input[0]), std::string(input.substr(1)));
    return {};
} catch (const Error& error) {
    return error.what();
}

} // namespace reel::fuzz
