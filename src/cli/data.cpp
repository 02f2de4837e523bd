#include "data.hpp"

#include "commands.hpp"
#include "console.hpp"

#include <reel/data/records.hpp>
#include <reel/data/tensors.hpp>
#include <reel/io/idx.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/grids.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/shape.hpp>

#include <filesystem>

namespace reel::cli {
namespace {

constexpr int64_t classes = 10;

/// Bytes with their channels last, and the numbers of their classes.
struct Pictures {
    Tensor images, labels;
};

/// The file at `path`, or the one in that folder which `url` names.
std::string local_path(const Node& package) {
    if (package["checksum"].given()) package["checksum"].fail("checksums are not supported; set it to null");
    const std::filesystem::path path = package["path"].as_path();
    const auto inside = path / std::filesystem::path(package["url"].text_or("")).filename();
    return exists(inside) ? inside : path;
}

Pictures read_mnist(const Node& node) {
    node.allow_keys({"images", "labels"});
    const auto read = [](const Node& package) {
        package.allow_keys({"url", "path", "checksum"});
        return package.blame([&] { return io::read_idx(local_path(package)); });
    };
    return {unsqueeze(read(node["images"]), -1), read(node["labels"])};
}

Pictures read_cifar(const Node& node) {
    node.allow_keys({"url", "path", "checksum", "parts"});
    Names files;
    if (!node["parts"].given()) node["parts"].fail("is missing; it lists some of 1 to 5 and test");
    for (const Node& part : node["parts"].items()) {
        const std::string name = part.as_choice({"1", "2", "3", "4", "5", "test"});
        files.push_back(joined(local_path(node), name == "test" ? "/test_batch" : "/data_batch_" + name, ".bin"));
    }
    std::vector<Tensor> blocks;
    for (const Tensor& block : data::fixed_length_records(files, 3073).batch(10'000)) blocks.push_back(block);
    const Tensor records = cat(blocks);
    return {permute(reshape(slice(records, 1, 1, 3073), {-1, 3, 32, 32}), {0, 2, 3, 1}), select(records, 1, 0)};
}

Pictures read_section(const Node& section) {
    const std::vector<Node> suppliers = section["data"].items();
    if (suppliers.empty()) section["data"].fail("is missing; it is a list of suppliers");
    std::vector<Tensor> images, labels;
    for (const Node& supplier : suppliers) {
        supplier.allow_keys({"mnist", "cifar"});
        if (supplier.children().size() != 1) supplier.fail("each entry names one supplier");
        const Node& node = supplier.children()[0];
        const Pictures read = node.blame([&] { return node.key == "mnist" ? read_mnist(node) : read_cifar(node); });
        info(node.message(joined("images ", read.images.shape())));
        images.push_back(read.images);
        labels.push_back(read.labels);
    }
    return section["data"].blame([&] { return Pictures{cat(images), cat(labels)}; });
}

/// As in Kur: one number for grey images, and one for each pixel and channel for others.
Tensor centre_of(const Tensor& images) {
    const Tensor means = sum(images, 0).to(f64) / (255 * images.size(0));
    return (images.size(-1) == 1 ? mean(means) : means).to(f32);
}

} // namespace

struct Data::State {
    Node spec;
    Tensor centre = {};
};

Data::Data(const Node& spec) : state_(std::make_shared<State>(State{spec})) {}

std::vector<DataSet> Data::open(const std::string& name) {
    const Node section = state_->spec[name], provider = section["provider"];
    provider.allow_keys({"batch_size", "num_batches", "randomize"});
    const Pictures all = read_section(section);
    if (!state_->centre.defined())
        state_->centre = centre_of(name == "train" ? all.images : read_section(state_->spec["train"]).images);

    const int64_t count = all.images.size(0), size = provider["batch_size"].integer_or(32, 1, INT32_MAX);
    const int64_t batches = std::min(provider["num_batches"].integer_or(count, 1), detail::ceil_div(count, size));
    if (count == 0) section["data"].fail("has no samples");
    const Tensor images = contiguous(all.images / 255 - state_->centre),
                 labels = one_hot(all.labels.to(i64), classes).to(f32);
    auto samples =
        section["data"].blame([&] { return data::from_tensor_slices({{"images", images}, {"labels", labels}}); });
    if ((name == "train" || name == "validate") && provider["randomize"].bool_or(true))
        samples = samples.shuffle(count);
    const std::vector<Source> sources = {{"images", f32, images.shape().erased(0)}, {"labels", f32, {classes}}};
    return {{{}, samples.batch(size).take(batches), sources, batches, std::min(count, batches * size)}};
}

void run_data(const Options& options, const DataOptions&) { throw Error(options.spec + ": cannot show data"); }

} // namespace reel::cli
