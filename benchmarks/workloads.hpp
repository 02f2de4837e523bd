// The models and random batches of an entry of peers/workloads.json.
#pragma once

#include "../samples/models/char_lstm.hpp"
#include "../samples/models/gpt.hpp"
#include "../samples/models/lenet.hpp"
#include "../samples/models/resnet.hpp"

#include <reel/reel.hpp>

#include <nlohmann/json.hpp>

namespace workloads {

using namespace reel;
using Json = nlohmann::ordered_json;

/// Distinct random batches that a run rotates through.
inline constexpr int pool = 8;

struct Workload {
    nn::Sequential model;
    std::vector<std::pair<Tensor, Tensor>> batches;
    bool regression = false;

    void move_to(Device device) {
        model.to(device);
        for (auto& [x, y] : batches) {
            x = x.to(device);
            y = y.to(device);
        }
    }
    Tensor loss(const Tensor& x, const Tensor& y) const {
        return regression ? mse_loss(model(x), y) : cross_entropy(model(x), y);
    }
    Tensor loss_at(int64_t step) const { return loss(batches[step % pool].first, batches[step % pool].second); }
};

inline std::string one_of(const Json& spec, const std::string& key, const std::string& first,
                          const std::string& second) {
    auto value = spec.at(key).get<std::string>();
    if (value != first && value != second) throw Error(key + " is \"" + value + "\", not " + first + " or " + second);
    return value;
}

inline Workload build_mlp(const Json& spec) {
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
inline Workload classifier(const Json& spec, const nn::Sequential& model, const Shape& image) {
    const auto batch = spec.at("batch").get<int64_t>();
    Workload workload{model, {}};
    for (int i = 0; i < pool; ++i)
        workload.batches.emplace_back(movedim(randn(image.inserted(0, batch)), 3, 1), randint(10, {batch}));
    return workload;
}

inline Workload build_lenet(const Json& spec) {
    return classifier(spec, models::lenet({spec.at("channels"), spec.at("hidden")}), {28, 28, 1});
}

inline Workload build_resnet(const Json& spec) {
    return classifier(spec, models::resnet(spec.at("widths")), {32, 32, 3});
}

inline Workload language_model(const Json& spec, const nn::Sequential& model) {
    const int64_t batch = spec.at("batch"), steps = spec.at("steps"), vocabulary = spec.at("vocab");
    Workload workload{model, {}};
    for (int i = 0; i < pool; ++i)
        workload.batches.emplace_back(randint(vocabulary, {batch, steps}), randint(vocabulary, {batch * steps}));
    return workload;
}

inline Workload build_lstm(const Json& spec) {
    return language_model(spec, models::CharLstm(spec.at("vocab"), spec.at("embed"), spec.at("hidden")));
}

inline Workload build_gpt(const Json& spec) {
    return language_model(
        spec, models::Gpt(spec.at("vocab"), spec.at("steps"), spec.at("width"), spec.at("heads"), spec.at("layers")));
}

inline Workload build(const Json& spec) {
    const auto kind = spec.at("kind").get<std::string>();
    if (kind == "mlp") return build_mlp(spec);
    if (kind == "lenet") return build_lenet(spec);
    if (kind == "resnet") return build_resnet(spec);
    if (kind == "lstm") return build_lstm(spec);
    if (kind == "gpt") return build_gpt(spec);
    throw Error("no workload is of the kind " + kind);
}

} // namespace workloads
