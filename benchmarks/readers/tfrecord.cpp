// Reads the files that tfrecord_peer.py makes, and prints the same lines.
#include "rate.hpp"

#include <reel/data/tfrecord.hpp>

#include <CLI/CLI.hpp>

using namespace reel;
using data::Feature;

int main(int argc, char** argv) {
    CLI::App app("Times the reading of TFRecord files, in batched samples a second");
    std::string data_folder, scratch;
    app.add_option("--data", data_folder, "Unused: the peer makes the files from it");
    app.add_option("--scratch", scratch, "Where tfrecord_peer.py put its files")->required();
    CLI11_PARSE(app, argc, argv);

    std::vector<Feature> columns = {{"quality", i64}};
    for (int i = 0; i < 11; ++i) columns.emplace_back("measure_" + std::to_string(i), f32);
    const auto parse = [&](Tensor records) { return data::parse_example(records, columns); };
    const auto batches = data::tfrecords(scratch + "/wine.tfrecord").padded_batch(256);
    report_rate("tfrecord", batches.map(parse, {.parallel = data::autotune}));

    const auto images =
        data::examples(scratch + "/cifar.tfrecord", Feature("image", u8, {3, 32, 32}), Feature("label", i64));
    report_rate("tfrecord-images", images.batch(256));
}
