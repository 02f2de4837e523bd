// For check.py: copy INPUT OUTPUT [NAME KIND]... prints the features of each record as a line of JSON, and writes them
// to OUTPUT. Without names it takes all.
#include <reel/data/tfrecord.hpp>

#include <iostream>

using namespace reel;
using data::Feature;

namespace {

/// Floats are printed as their bits.
template <class T>
void print_all(const Tensor& values) {
    using Bits = std::conditional_t<std::is_same_v<T, float>, uint32_t, T>;
    for (const T value : values.to_vector<T>()) std::cout << ", " << +std::bit_cast<Bits>(value);
}

void print(const data::Features& features) {
    const char* separator = "{";
    for (const std::string& name : features.names()) {
        const Tensor values = features[name];
        std::cout << std::exchange(separator, ", ") << '"' << name << "\": [\"" << values.dtype() << "\", "
                  << values.shape();
        values.dtype() == f32 ? print_all<float>(values) : print_all<int64_t>(values);
        std::cout << ']';
    }
    std::cout << "}\n";
}

/// The fixed ones have the defaults that check.py gives TensorFlow.
Feature feature(const std::string& name, std::string_view kind) {
    if (kind == "int64") return Feature(name, i64).with_default(-1);
    if (kind == "float") return Feature(name, f32).with_default(0.1);
    if (kind == "bytes") return Feature(name, u8).with_default("none");
    return {name, kind == "int64s" ? i64 : f32, -1};
}

} // namespace

int main(int argc, char** argv) {
    if (argc < 3) return 2;
    std::vector<Feature> features;
    for (int i = 3; i + 1 < argc; i += 2) features.push_back(feature(argv[i], argv[i + 1]));
    const auto examples = features.empty() ? data::examples(argv[1]) : data::examples(argv[1], features);
    for (const data::Features& example : examples) print(example);
    const bool zlib = std::string_view(argv[2]).ends_with(".ZLIB");
    data::write_examples(argv[2], examples, {zlib ? io::Compression::zlib : io::Compression::detect});
}
