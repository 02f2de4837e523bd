// The keys of a spec's `train` section.
#pragma once

#include "run.hpp"

#include <reel/optim/adadelta.hpp>
#include <reel/optim/adagrad.hpp>
#include <reel/optim/adam.hpp>
#include <reel/optim/clip.hpp>
#include <reel/optim/rmsprop.hpp>
#include <reel/optim/sgd.hpp>

namespace reel::cli {

inline constexpr int64_t never = INT64_MAX;

inline double amount(const Node& node, double otherwise) {
    if (node.number_or(0) < 0) node.fail("must not be negative, but is ", node.shown());
    return node.number_or(otherwise);
}

/// An optimizer with Kur's names and defaults, its clipping, and the decay of its rate.
class Descent {
public:
    Descent(const Node& written, const Model& model) {
        for (const Variable& parameter : model.parameters())
            if (!parameter.is_frozen()) parameters_.push_back(parameter);
        if (parameters_.empty()) written.fail("the model has no parameters that are not frozen");
        const Node node = written.is_text() ? Node().in_place_of(written) : written,
                   stated = written.is_text() ? written : node["name"];
        const std::string name =
            stated.given() ? stated.as_choice({"adam", "adamw", "sgd", "rmsprop", "adadelta", "adagrad"}) : "adam";
        Names keys = {"name", "learning_rate", "decay", "weight_decay", "clip"};
        const auto option = [&](const char* key, double otherwise) {
            keys.emplace_back(key);
            return amount(node[key], otherwise);
        };
        rate_ = amount(node["learning_rate"], name == "adadelta"                   ? 1
                                              : name == "sgd" || name == "adagrad" ? 0.01
                                                                                   : 0.001);
        decay_ = amount(node["decay"], 0);
        const double shrink = amount(node["weight_decay"], name == "adamw" ? 0.01 : 0);
        node.blame([&] {
            if (name == "sgd") {
                keys.emplace_back("nesterov");
                const double momentum = option("momentum", 0);
                make<optim::SGD>({.lr = rate_,
                                  .momentum = momentum,
                                  .weight_decay = shrink,
                                  .nesterov = node["nesterov"].bool_or(false)});
            } else if (name == "rmsprop") {
                make<optim::RMSprop>(
                    {.lr = rate_, .alpha = option("rho", 0.9), .eps = option("epsilon", 1e-8), .weight_decay = shrink});
            } else if (name == "adadelta") {
                make<optim::Adadelta>(
                    {.lr = rate_, .rho = option("rho", 0.95), .eps = option("epsilon", 1e-8), .weight_decay = shrink});
            } else if (name == "adagrad") {
                make<optim::Adagrad>({.lr = rate_, .weight_decay = shrink, .eps = option("epsilon", 1e-10)});
            } else {
                const double first = option("beta_1", 0.9), second = option("beta_2", 0.999),
                             eps = option("epsilon", 1e-8);
                if (name == "adam")
                    make<optim::Adam>({.lr = rate_, .betas = {first, second}, .eps = eps, .weight_decay = shrink});
                if (name == "adamw")
                    make<optim::AdamW>({.lr = rate_, .betas = {first, second}, .eps = eps, .weight_decay = shrink});
            }
        });
        node.allow_keys(keys);
        const Node clip = node["clip"];
        clip.allow_keys({"norm", "abs"});
        for (const Node& bound : clip.children())
            if (bound.number_or(1) <= 0) bound.fail("must be above 0, but is ", bound.shown());
        most_norm_ = clip["norm"].number_or(0);
        most_value_ = clip["abs"].number_or(0);
    }

    /// `backward` gives the parameters their gradients.
    void step(detail::FunctionRef<> backward) const {
        optimizer->zero_grad();
        backward();
        if (most_norm_ > 0) optim::clip_grad_norm(parameters_, most_norm_);
        if (most_value_ > 0) optim::clip_grad_value(parameters_, most_value_);
        optimizer->step();
    }

    bool decays() const { return decay_ > 0; }
    void set_rate(int64_t steps_taken) const {
        optimizer->set_lr(rate_ / (1 + decay_ * static_cast<double>(steps_taken)));
    }

    std::shared_ptr<optim::Optimizer> optimizer;

private:
    template <class Kind>
    void make(const typename Kind::Options& options) {
        optimizer = std::make_shared<Kind>(parameters_, options);
    }

    std::vector<Variable> parameters_;
    double rate_, decay_, most_norm_, most_value_;
};

struct StopRule {
    explicit StopRule(const Node& train) {
        const Node old = train["epochs"], rule = train["stop_when"];
        rule.allow_keys({"epochs", "elapsed", "mode"});
        if (old.is_map()) old.allow_keys({"number", "mode"});
        if (old.given() && rule["epochs"].given())
            old.fail("is also given as stop_when.epochs, at ", rule["epochs"].place.text());
        const Node count = old.is_map() ? old["number"] : old.given() ? old : rule["epochs"];
        const Node mode = old.is_map() && old["mode"].given() ? old["mode"] : rule["mode"];
        if (count.text_or("infinite") != "infinite" && count.as_text() != "inf")
            epochs = count.as_integer(0, INT32_MAX);
        total = mode.given() && mode.as_choice({"additional", "total"}) == "total";
        if (total && !train["log"].given())
            mode.fail("`total` counts earlier runs in the log, but there is no train.log");

        const Node elapsed = rule["elapsed"];
        if (!elapsed.is_map()) {
            seconds = 60 * amount(elapsed, HUGE_VAL);
            return;
        }
        elapsed.allow_keys({"days", "hours", "minutes", "clock"});
        seconds =
            60 * (amount(elapsed["minutes"], 0) + 60 * (amount(elapsed["hours"], 0) + 24 * amount(elapsed["days"], 0)));
        if (seconds == 0) elapsed.fail("needs days, hours or minutes");
        if (elapsed["clock"].given()) clock = elapsed["clock"].as_choice({"all", "train", "validate", "batch"});
    }

    int64_t epochs = never;
    double seconds = HUGE_VAL;
    std::string clock = "all";
    /// Whether earlier runs count.
    bool total = false;
};

/// The first count that is reached saves a checkpoint, and all begin again.
struct CheckpointRule {
    explicit CheckpointRule(const Node& node) : file(node.is_map() ? node["path"] : node) {
        if (node.is_map()) {
            node.allow_keys({"path", "epochs", "batches", "samples", "minutes", "validation"});
            epochs = node["epochs"].integer_or(never, 1);
            batches = node["batches"].integer_or(never, 1);
            samples = node["samples"].integer_or(never, 1);
            seconds = 60 * amount(node["minutes"], HUGE_VAL);
            const Node validation = node["validation"];
            validation_batches = validation.is_number() ? validation.as_integer(0) : validation.bool_or(false) ? -1 : 0;
        }
        if (node.given() && std::min({epochs, batches, samples}) == never && std::isinf(seconds)) epochs = 1;
    }

    Node file;
    int64_t epochs = never, batches = never, samples = never;
    double seconds = HUGE_VAL;
    /// Negative for all.
    int64_t validation_batches = 0;
};

struct LogRule {
    explicit LogRule(const Node& node) : folder(node.is_map() ? node["path"] : node) {
        if (!node.is_map()) return;
        node.allow_keys({"name", "path", "keep_batch", "rate"});
        if (node["name"].given()) node["name"].as_choice({"tensorboard", "binary"});
        folder.as_path();
        keep_batch = node["keep_batch"].bool_or(true);
        flush_seconds = amount(node["rate"], flush_seconds);
    }

    Node folder;
    bool keep_batch = true;
    double flush_seconds = 1;
};

} // namespace reel::cli
