// The three pipelines of peers/input_peer.py, stage by stage. It prints samples a second over whole passes.
#include "readers/rate.hpp"

#include <reel/reel.hpp>

#include <CLI/CLI.hpp>

using namespace reel;

namespace {

constexpr int64_t record_bytes = 1 + 3 * 32 * 32;

std::tuple<Tensor, Tensor> decode(Tensor record) {
    const Tensor raw = data::decode_raw(record, u8);
    const Tensor planes = reshape(slice(raw, 0, 1, record_bytes), {3, 32, 32});
    return {permute(planes, {1, 2, 0}).to(f32), slice(raw, 0, 0, 1)};
}

std::tuple<Tensor, Tensor> decode_and_augment(Tensor record) {
    const auto [pixels, label] = decode(record);
    return {image::random_flip_left_right(image::random_crop(image::pad(pixels, 4), 32, 32)) / 255, label};
}

} // namespace

int main(int argc, char** argv) try {
    std::string folder;
    int threads = get_num_threads();
    CLI::App options("Times three input pipelines.");
    options.add_option("--data", folder, "The folder that holds mnist/ and cifar10/")->required();
    options.add_option("--threads", threads)->capture_default_str();
    CLI11_PARSE(options, argc, argv);
    set_num_threads(threads);

    const data::MapOptions all{.parallel = data::autotune};
    const auto to_float = [](Tensor x, Tensor y) { return std::tuple{x.to(f32) / 255, y}; };
    report_rate("mnist", data::mnist(folder + "/mnist").train.shuffle(60'000).batch(64).map(to_float, all).prefetch());

    const auto files = data::list_files(folder + "/cifar10/data_batch_*.bin", {.shuffle = false});
    const auto records = data::fixed_length_records(files, record_bytes);
    report_rate("records", records.map(decode, all).batch(100).prefetch());
    report_rate("augment", records.shuffle(2000).map(decode_and_augment, all).batch(100).prefetch());
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
