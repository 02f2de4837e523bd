// Kur's layers, made of the library's. Between layers, channels are last.
#pragma once

#include "model.hpp"

#include <reel/nn/dropout.hpp>
#include <reel/nn/embedding.hpp>
#include <reel/nn/norms.hpp>
#include <reel/nn/recurrent.hpp>
#include <reel/nn/sequential.hpp>
#include <reel/ops/activations.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/index.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/shape.hpp>
#include <reel/ops/softmax.hpp>

namespace reel::cli::layers {

struct Layer {
    std::function<Tensor(const Tensors&)> call;
    nn::Module module = {};
};

inline constexpr int64_t largest = 1 << 24;

template <class F>
Layer unary(const F& f, const nn::Module& module = {}) {
    return {[f](const Tensors& x) { return f(x[0]); }, module};
}

/// The main argument, of `dense: 10` or of `dense: {size: 10}`. `keys` begins with its name.
inline Node main_argument(const Node& node, const Names& keys, const Names& lacking = {}) {
    if (!node.is_map()) return node;
    node.allow_keys(keys, lacking);
    return node[keys[0]];
}

inline Node option(const Node& node, const char* key) { return node.is_map() ? node[key] : Node().in_place_of(node); }

inline Shape sizes(const Node& node, int64_t least = 1) {
    Shape result;
    for (const Node& item : node.is_list() ? node.items() : std::vector{node})
        result.push_back(item.as_integer(least, largest));
    if (result.empty()) node.fail("is an empty list");
    return result;
}

/// Kur's axes do not count the batch, unless they count from the end.
inline int64_t axis_after_batch(const Node& node, int rank) {
    const int64_t axis = node.as_integer(-rank, rank - 1);
    return axis < 0 ? axis : axis + 1;
}

/// As real numbers, and a column of a table as a vector of one.
inline Tensor features(const Tensor& x) { return (x.rank() == 1 ? unsqueeze(x, 1) : x).to(f32); }

inline std::string activation_name(const Node& node) {
    if (!node.given()) return "none";
    return main_argument(node, {"name", "alpha"})
        .as_choice({"relu", "tanh", "sigmoid", "softmax", "none", "leakyrelu", "elu", "gelu", "silu"});
}

inline Layer activation(const Node& node, const Tensor& example) {
    const std::string kind = activation_name(node);
    const Node alpha = option(node, "alpha");
    if (alpha.given() && kind != "leakyrelu" && kind != "elu") alpha.fail("is only for leakyrelu and elu");
    if (kind == "softmax" && features(example).size(-1) == 1)
        node.fail("softmax over one value is always 1; for yes or no, use sigmoid and binary_crossentropy");
    return unary([kind, slope = alpha.number_or(kind == "elu" ? 1 : 0.3)](const Tensor& x) {
        if (kind == "none") return x;
        const Tensor y = x.to(f32);
        if (kind == "relu") return relu(y);
        if (kind == "tanh") return tanh(y);
        if (kind == "sigmoid") return sigmoid(y);
        if (kind == "softmax") return softmax(features(y), -1);
        if (kind == "leakyrelu") return leaky_relu(y, slope);
        return kind == "elu" ? elu(y, slope) : kind == "gelu" ? gelu(y) : silu(y);
    });
}

inline Layer dense(const Node& node, const Tensor& example) {
    const Shape widths = sizes(main_argument(node, {"size", "flatten"}, {"highway", "bias"}));
    const bool flat = option(node, "flatten").bool_or(false);
    const auto input = [flat](const Tensor& x) { return flat ? flatten(features(x), 1) : features(x); };
    int64_t width = input(example).size(-1);
    if (widths.rank() == 1) {
        const nn::Dense layer(width, widths[0]);
        return unary([=](const Tensor& x) { return layer(input(x)); }, layer);
    }
    nn::Sequential series;
    for (const int64_t next : widths) series.append(nn::Dense(std::exchange(width, next), next));
    return unary([=](const Tensor& x) { return series(input(x)); }, series);
}

inline Layer batch_normalization(const Node& node, const Tensor& example) {
    const Node stated = main_argument(node, {"axis"});
    const int rank = features(example).rank();
    const int64_t axis = stated.integer_or(-1, 1 - rank, rank - 1);
    if (axis == 0) stated.fail("axis 0 is the batch");
    const auto use = [&](const auto& layer) {
        return unary([=](const Tensor& x) { return movedim(layer(movedim(features(x), axis, 1)), 1, axis); }, layer);
    };
    const int64_t channels = features(example).size(axis);
    return rank <= 3 ? use(nn::BatchNorm1d(channels)) : use(nn::BatchNorm2d(channels));
}

inline Layer dropout(const Node& node, const Tensor&) {
    const Node fraction = main_argument(node, {"fraction", "independent"}), independent = option(node, "independent");
    if (!independent.bool_or(true)) independent.fail("one mask for all steps is a feature of Kur's that reel lacks");
    if (fraction.as_number() < 0 || fraction.as_number() >= 1)
        fraction.fail("must be at least 0 and below 1, but is ", fraction.shown());
    const nn::Dropout layer(fraction.as_number());
    return unary([=](const Tensor& x) { return layer(x.to(f32)); }, layer);
}

inline Layer embedding(const Node& node, const Tensor&) {
    node.allow_keys({"vocab_size", "size"});
    const int64_t words = node["vocab_size"].as_integer(1, INT32_MAX);
    const nn::Embedding layer(words, node["size"].as_integer(1, largest));
    return unary([=](const Tensor& x) { return node.blame([&] { return layer(x.to(i64)); }); }, layer);
}

inline std::string merge_mode(const Node& node, const char* otherwise) {
    return node.given() ? node.as_choice({"concat", "add", "multiply", "average"}) : otherwise;
}

inline Tensor merged(const std::string& mode, Tensors parts, int64_t axis = -1) {
    for (Tensor& part : parts) part = features(part);
    if (mode == "concat") return cat(parts, axis);
    Tensor result = parts[0];
    for (size_t i = 1; i < parts.size(); ++i) {
        if (parts[i].shape() != result.shape())
            throw Error(joined("`", mode, "` needs inputs of one shape, but they are ",
                               batched(result.shape().erased(0)), " and ", batched(parts[i].shape().erased(0))));
        result = mode == "multiply" ? result * parts[i] : result + parts[i];
    }
    return mode == "average" ? result / std::ssize(parts) : result;
}

inline Layer merge(const Node& node, const Tensor& example) {
    const std::string mode = merge_mode(main_argument(node, {"mode", "axis"}), "concat");
    const int rank = features(example).rank();
    const int64_t axis = option(node, "axis").integer_or(-1, 1 - rank, rank - 1);
    if (axis == 0) node["axis"].fail("axis 0 is the batch");
    return {[=](const Tensors& parts) { return merged(mode, parts, axis); }};
}

inline Layer recurrent(const Node& node, const Tensor& example) {
    node.allow_keys({"size", "type", "sequence", "bidirectional", "merge", "outer_activation"});
    if (const Node outer = node["outer_activation"]; outer.given())
        outer.as_choice({"tanh"}, {"relu", "sigmoid", "softmax", "none"});
    if (example.rank() != 3)
        node.fail("needs an input of [batch, steps, features], but it is ", batched(example.shape().erased(0)));
    const bool sequence = node["sequence"].bool_or(true), both = node["bidirectional"].bool_or(false);
    if (!both && node["merge"].given()) node["merge"].fail("is only for `bidirectional: yes`");
    const std::string mode = merge_mode(node["merge"], "average");
    const int64_t size = node["size"].as_integer(1, largest);
    const auto result = [=](const Tensor& steps, const Tensor& last) {
        if (sequence) return both && mode != "concat" ? merged(mode, split(steps, size, -1)) : steps;
        return both ? merged(mode, {last[0], last[1]}) : last[0];
    };
    if (node["type"].given() && node["type"].as_choice({"gru", "lstm"}) == "lstm") {
        const nn::LSTM layer(example.size(2), size, {.batch_first = true, .bidirectional = both});
        return unary(
            [=](const Tensor& x) {
                const auto [steps, state] = layer(x.to(f32));
                return result(steps, state.h);
            },
            layer);
    }
    const nn::GRU layer(example.size(2), size, {.batch_first = true, .bidirectional = both});
    return unary(
        [=](const Tensor& x) {
            const auto [steps, last] = layer(x.to(f32));
            return result(steps, last);
        },
        layer);
}

} // namespace reel::cli::layers
