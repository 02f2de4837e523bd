// What libFuzzer calls. REEL_FUZZ_TARGET names the target.
#include "target.hpp"

#include <cstdlib>
#include <stdexcept>

namespace {

const reel::fuzz::Target& chosen() {
    static const char* const name = std::getenv("REEL_FUZZ_TARGET");
    for (const reel::fuzz::Target& target : reel::fuzz::targets())
        if (name && target.name == name) return target;
    throw std::invalid_argument("REEL_FUZZ_TARGET must name a target");
}

} // namespace

extern "C" {

size_t LLVMFuzzerMutate(char* data, size_t size, size_t capacity);

int LLVMFuzzerTestOneInput(const char* data, size_t size) {
    chosen().run({data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t capacity, unsigned seed) {
    if (chosen().mutate && seed % 8 > 0) {
        std::string input(data, size);
        chosen().mutate(input, seed);
        if (input != std::string_view(data, size) && input.size() <= capacity) return input.copy(data, capacity);
    }
    return LLVMFuzzerMutate(data, size, capacity);
}
}
