// Files of tensors.
#pragma once

#include "inputs.hpp"

namespace reel::fuzz {

inline std::map<std::string, Tensor> some_tensors() {
    const Tensor x = reshape(arange(24), {2, 3, 4});
    return {{"a", x},     {"b", x.to(f32)[0]}, {"c", x.to(f64)},       {"d", x.to(u8)},
            {"e", x > 5}, {"f", x.to(i32)},    {"g", zeros({2, 0, 3})}};
}

/// The rows after the first, by way of a saved position.
template <size_t N>
void drain_after_restoring(const data::Dataset<N>& rows) {
    data::Cursor first(rows), second(rows);
    static_cast<void>(first.next());
    second.restore(first.position());
    drain(second);
}

inline const Target idx{
    "idx",
    [](unsigned choice, const std::string& content) {
        const std::string path = file_with(choice, content);
        choice % 2 ? drain_after_restoring(data::idx(path)) : use(io::read_idx(path));
    },
    [](const std::string&) {
        using namespace std::string_literals;
        Seeds seeds;
        for (const auto& [type, size] : {std::pair{'\x08', 1}, {'\x09', 1}, {'\x0B', 2}, {'\x0D', 4}, {'\x0E', 8}})
            add(seeds, {0, 1, 128, 129}, "\0\0"s + type + "\2\0\0\0\3\0\0\0\2"s + std::string(6 * size, '\1'));
        return seeds;
    },
};

inline const Target npy{
    "npy",
    [](unsigned choice, const std::string& content) {
        const std::string path = file_with(choice, content);
        choice % 2 ? drain_after_restoring(data::npy(path)) : use(io::read_npy(path));
    },
    [](const std::string& path) {
        Seeds seeds;
        for (const auto& [name, x] : some_tensors()) {
            io::write_npy(path, x);
            std::string content = content_of(path);
            add(seeds, {0, 1, 128}, content);
            add(seeds, {0, 1}, content.replace(content.find("False"), 5, "True "));
        }
        io::write_npy(path + ".gz", arange(100));
        add(seeds, {0, 1}, content_of(path + ".gz"));
        unlink((path + ".gz").c_str());
        return seeds;
    },
};

inline const Target npz{
    "npz",
    [](unsigned choice, const std::string& content) {
        const std::string path = file_with(choice, content);
        static_cast<void>(io::npz_names(path));
        if (choice % 2) return drain_after_restoring(data::npz(path));
        use(choice & 2 ? io::read_npz(path, {"b"}) : io::read_npz(path));
    },
    [](const std::string& path) {
        Seeds seeds;
        for (const bool compress : {false, true}) {
            io::write_npz(path, {{"a", arange(3)}, {"b", ones({3, 2}) > 0}}, {compress});
            add(seeds, {0, 1, 2, 128}, content_of(path));
        }
        return seeds;
    },
};

inline nn::Sequential small_model() { return {nn::Dense(2, 2), nn::BatchNorm1d(2)}; }

inline const Target safetensors{
    "safetensors",
    [](unsigned choice, const std::string& content) {
        if (choice % 2) return static_cast<void>(io::load(file_with(content), small_model()));
        use(io::read_safetensors(file_with(content)));
    },
    [](const std::string& path) {
        Seeds seeds;
        for (const auto& [name, x] : some_tensors()) {
            io::write_safetensors(path, {{name, x}, {"\"\xC3\xA9\n", tensor(1).to(f16)}});
            add(seeds, {0}, content_of(path));
        }
        io::save(path, small_model(), {.dtype = bf16});
        add(seeds, {0, 1}, content_of(path));
        return seeds;
    },
};

} // namespace reel::fuzz
