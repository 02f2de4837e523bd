// Decodes CIFAR-10's binary files by hand, on background threads. data::cifar10 does the same in one call.
#include <reel/reel.hpp>

#include <CLI/CLI.hpp>

#include <iostream>

using namespace reel;

int main(int argc, char** argv) try {
    std::string folder = "data/cifar10";
    CLI::App options("Reads CIFAR-10's training files as records of fixed length, and shows the first batch.");
    options.add_option("--data,folder", folder, "The folder of the binary release")->capture_default_str();
    CLI11_PARSE(options, argc, argv);

    const auto decode = [](Tensor record) {
        const Tensor bytes = data::decode_raw(record, u8);
        const Tensor planes = reshape(slice(bytes, 0, 1, 3073), {3, 32, 32});
        return std::tuple{slice(bytes, 0, 0, 1), permute(planes, {1, 2, 0}).to(f32)};
    };
    const auto files = data::list_files(folder + "/data_batch_*.bin", {.shuffle = false});
    const auto batches = data::fixed_length_records(files, 3073).map(decode, {.parallel = 4}).batch(100).prefetch(2);

    for (auto [labels, images] : batches.take(1)) {
        std::cout << "labels: " << labels.shape() << ' ' << labels.dtype() << "\nimages: " << images.shape() << ' '
                  << images.dtype() << "\nfirst labels:";
        for (const int label : labels[Slice(0, 10)].to_vector<int>()) std::cout << ' ' << label;
        std::cout << "\nfirst pixel:";
        for (const int value : images[{0, 0, 0}].to_vector<int>()) std::cout << ' ' << value;
        std::cout << "\nsum of the images: " << sum(images.to(f64)).item<int64_t>() << "\n\n";
    }
    describe(batches);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
