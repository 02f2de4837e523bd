// Times one whole training step (forward, backward, Adam) on the workloads that the peers run, and prints their JSON.
#include "../samples/models/char_lstm.hpp"
#include "../samples/models/gpt.hpp"
#include "../samples/models/lenet.hpp"
#include "../samples/models/resnet.hpp"
#include "timing.hpp"

#include <reel/reel.hpp>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <cmath>
#include <fstream>

using namespace reel;
using Json = nlohmann::ordered_json;

namespace {

/// Distinct random batches that a run rotates through.
constexpr int pool = 8;

struct Workload {
    nn::Sequential model;
    std::vector<std::pair<Tensor, Tensor>> batches;
    bool regression = false;
};

std::string one_of(const Json& spec, const std::string& key, const std::string& first, const std::string& second) {
    auto value = spec.at(key).get<std::string>();
    if (value != first && value != second) throw Error(key + " is \"" + value + "\", not " + first + " or " + second);
    return value;
}

Workload build_mlp(const Json& spec) {
    const auto sizes = spec.at("sizes").get<std::vector<int64_t>>();
    const auto batch = spec.at("batch").get<int64_t>();
    if (sizes.size() < 2) throw Error("sizes needs an input and an output size");
    const bool rectified = one_of(spec, "act", "relu", "tanh") == "relu";

    Workload workload;
    workload.regression = one_of(spec, "loss", "mse", "xent") == "mse";
    for (size_t i = 1; i < sizes.size(); ++i) {
        workload.model.append(nn::Dense(sizes[i - 1], sizes[i]));
        if (i + 1 < sizes.size()) rectified ? workload.model.append(nn::ReLU()) : workload.model.append(nn::Tanh());
    }
    for (int i = 0; i < pool; ++i)
        workload.batches.emplace_back(randn({batch, sizes.front()}), workload.regression
                                                                         ? randn({batch, sizes.back()})
                                                                         : randint(sizes.back(), {batch}));
    return workload;
}

/// `image` is [height, width, channels]: the batches are channels-last in memory, as the peers' are.
Workload classifier(const Json& spec, const nn::Sequential& model, const Shape& image) {
    const auto batch = spec.at("batch").get<int64_t>();
    Workload workload{model, {}};
    for (int i = 0; i < pool; ++i)
        workload.batches.emplace_back(movedim(randn(image.inserted(0, batch)), 3, 1), randint(10, {batch}));
    return workload;
}

Workload build_lenet(const Json& spec) {
    return classifier(spec, models::lenet({spec.at("channels"), spec.at("hidden")}), {28, 28, 1});
}

Workload build_resnet(const Json& spec) { return classifier(spec, models::resnet(spec.at("widths")), {32, 32, 3}); }

Workload language_model(const Json& spec, const nn::Sequential& model) {
    const int64_t batch = spec.at("batch"), steps = spec.at("steps"), vocabulary = spec.at("vocab");
    Workload workload{model, {}};
    for (int i = 0; i < pool; ++i)
        workload.batches.emplace_back(randint(vocabulary, {batch, steps}), randint(vocabulary, {batch * steps}));
    return workload;
}

Workload build_lstm(const Json& spec) {
    return language_model(spec, models::CharLstm(spec.at("vocab"), spec.at("embed"), spec.at("hidden")));
}

Workload build_gpt(const Json& spec) {
    return language_model(
        spec, models::Gpt(spec.at("vocab"), spec.at("steps"), spec.at("width"), spec.at("heads"), spec.at("layers")));
}

Workload build(const Json& spec) {
    const auto kind = spec.at("kind").get<std::string>();
    if (kind == "mlp") return build_mlp(spec);
    if (kind == "lenet") return build_lenet(spec);
    if (kind == "resnet") return build_resnet(spec);
    if (kind == "lstm") return build_lstm(spec);
    if (kind == "gpt") return build_gpt(spec);
    throw Error("no workload is of the kind " + kind);
}

double rounded(double value, double scale) { return std::round(value * scale) / scale; }

void report(const std::string& name, Workload workload, double seconds, Device device) {
    workload.model.to(device);
    for (auto& [x, y] : workload.batches) {
        x = x.to(device);
        y = y.to(device);
    }
    optim::Adam adam(workload.model.parameters());
    Tensor loss;
    const auto step = [&](int64_t i) {
        const auto& [x, y] = workload.batches[i % pool];
        adam.zero_grad();
        loss = workload.regression ? mse_loss(workload.model(x), y) : cross_entropy(workload.model(x), y);
        loss.backward();
        adam.step();
    };
    const double first = timing::block(1, step), steady = timing::per_call(seconds, step);
    std::cout << "{\"peer\": \"reel-eager\", \"workload\": " << Json(name)
              << ", \"step_us\": " << Json(rounded(steady * 1e6, 10))
              << ", \"first_step_s\": " << Json(rounded(first, 1e3))
              << ", \"loss\": " << Json(rounded(loss.item<double>(), 1e4)) << "}\n"
              << std::flush;
}

} // namespace

int main(int argc, char** argv) {
    std::vector<std::string> names;
    std::string file = REEL_WORKLOADS, mode = "eager", device_name = "cpu", precision = "f32";
    double seconds = 2;
    CLI::App app("Times a training step of reel.");
    app.add_option("names", names, "workloads to run (default: all)");
    app.add_option("--workloads", file, "the models, as in benchmarks/peers/workloads.json")->check(CLI::ExistingFile);
    app.add_option("--mode", mode)->check(CLI::IsMember({"eager"}));
    app.add_option("--seconds", seconds, "length of one timing")->check(CLI::Range(0.001, 3600.0));
    app.add_option("--device", device_name)->check(CLI::IsMember({"cpu", "cuda"}));
    app.add_option("--precision", precision, "of products on a GPU")->check(CLI::IsMember({"f32", "tf32", "bf16"}));
    CLI11_PARSE(app, argc, argv);
    const Device device = device_name == "cuda" ? Device::cuda() : Device::cpu();
    if (device.is_cuda()) timing::finish = [] { cuda::synchronize(); };
    if (precision != "f32") cuda::set_precision(precision == "tf32" ? cuda::Precision::tf32 : cuda::Precision::bf16);

    std::string where = file;
    try {
        const Json table = Json::parse(std::ifstream(file));
        if (!table.is_object()) throw Error("must hold an object of workloads by name");
        if (names.empty())
            for (const auto& entry : table.items()) names.push_back(entry.key());
        for (const std::string& name : names) {
            where = name;
            if (!table.contains(name)) throw Error("is not in " + file);
            manual_seed(0);
            report(name, build(table[name]), seconds, device);
        }
    } catch (const std::exception& error) {
        std::cerr << where << ": " << error.what() << '\n';
        return 1;
    }
}
