// The files of a training run: its weights, its checkpoint and its log.
#pragma once

#include "expression.hpp"
#include "plan.hpp"
#include "ranks.hpp"
#include "record.hpp"

#include <reel/io/checkpoint.hpp>
#include <reel/io/safetensors.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/summary/writer.hpp>

#include <filesystem>
#include <iostream>

namespace reel::cli {

class RunFiles {
public:
    RunFiles(const Options& options, const Node& spec, const Model& model)
        : train(spec, "train"), validate(spec, "validate"), rule(spec["train"]["checkpoint"]),
          log_rule(spec["train"]["log"]), model_(model), model_text_(to_json(spec["model"])) {
        const std::string usual = std::filesystem::path(options.spec).stem().string() + ".checkpoint";
        checkpoint_file_ = rule.file.given() ? rule.file : Node(usual).in_place_of(rule.file);
        std::map<std::filesystem::path, const char*> written;
        for (const auto& [file, holds] : {std::pair{checkpoint_file_, "the checkpoint"},
                                          {validate.best, "the weights that validate best"},
                                          {train.best, "the weights that train best"},
                                          {train.last, "the last weights"}}) {
            if (!file.given()) continue;
            const auto path = file.blame([&, &file = file] { return real_path(prepared(file)); });
            if (const auto [other, is_new] = written.try_emplace(path, holds); !is_new)
                file.fail("is also the path of ", other->second, ", and one would replace the other");
        }
        if (written.size() == 1 && !spec["train"]["checkpoint"].given())
            warn(spec["train"].message("the trained weights will not be kept; name a file with `weights:`"));
        checkpoint_path = checkpoint_file_.as_path();
        if (log_rule.folder.given()) history_path_ = log_rule.folder.as_path() + "/history.safetensors";
    }

    /// Goes on from the checkpoint of a run that did not finish. Otherwise begins with the initial weights.
    void begin(optim::Optimizer& optimizer, data::Cursor<data::by_name>& cursor, bool restart) {
        checkpoint_ = {
            {"model", model_}, {"optimizer", optimizer}, {"data", cursor}, {"history", history}, {"run", run}};
        if (!restart && resume()) {
            std::cout << "Going on from " << checkpoint_path << ", after " << grouped(history.counts.batches)
                      << " batches\n";
        } else {
            if (train.initial.given() &&
                (train.must_exist || as_on_rank_0([&] { return std::filesystem::exists(train.initial.as_path()); }))) {
                load_weights(train.initial, model_);
                std::cout << "Beginning with the weights in " << train.initial.as_path() << '\n';
            }
            history = as_on_rank_0([&] { return logged_history(); });
            run = {history.counts, history.counts, history.counts, 0, false, model_text_};
        }
        if (log_rule.folder.given())
            log_rule.folder.blame(
                [&] { log.emplace(log_rule.folder.as_path(), summary::WriterOptions{log_rule.flush_seconds}); });
    }

    void save_weights(const Node& file) const {
        if (!file.given()) return;
        require_finite();
        file.blame([&] { io::save(file.as_path(), model_); });
        info("saved the weights in ", file.as_path());
    }

    void save_history() {
        if (!log) return;
        log->flush();
        io::Checkpoint{{"history", history}}.save(history_path_);
    }

    void save_checkpoint() {
        require_finite();
        run.at_checkpoint = history.counts;
        checkpoint_file_.blame([&] { checkpoint_.save(checkpoint_path); });
        info("saved a checkpoint in ", checkpoint_path);
    }

    /// A checkpoint that the spec did not ask for is no longer needed.
    void finish() {
        run.finished = true;
        if (std::min({rule.epochs, rule.batches, rule.samples}) < never || std::isfinite(rule.seconds))
            return save_checkpoint();
        if (own_rank() == 0) std::filesystem::remove(checkpoint_path);
    }

    const WeightFiles train, validate;
    const CheckpointRule rule;
    const LogRule log_rule;
    std::string checkpoint_path;
    History history;
    RunState run;
    std::optional<summary::Writer> log;

private:
    static std::filesystem::path real_path(const std::string& path) {
        return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
    }

    bool has_unfinished_run() const {
        if (!std::filesystem::exists(checkpoint_path)) return false;
        const std::map<std::string, Tensor> saved = io::read_safetensors(checkpoint_path);
        if (!saved.contains("run.finished")) throw Error("it is no checkpoint");
        if (saved.at("run.finished").item<int64_t>() != 0) return false;
        const auto text = saved.at("run.model").to_vector<std::uint8_t>();
        if (std::string(text.begin(), text.end()) != model_text_) throw Error("it is of another model");
        return true;
    }

    bool resume() {
        try {
            if (!as_on_rank_0([&] { return has_unfinished_run(); })) return false;
            checkpoint_.load(checkpoint_path);
        } catch (const std::exception& error) {
            checkpoint_file_.fail("cannot go on from ", checkpoint_path, ": ", error.what(),
                                  ". --restart begins anew, and replaces it");
        }
        // Better weights may have been saved between the checkpoint and a kill.
        const History logged = as_on_rank_0([&] { return logged_history(); });
        history.best_train = std::min(history.best_train, logged.best_train);
        history.best_validation = std::min(history.best_validation, logged.best_validation);
        return true;
    }

    History logged_history() const {
        if (history_path_.empty() || !std::filesystem::exists(history_path_)) return {};
        const auto saved = log_rule.folder.blame([&] { return io::read_safetensors(history_path_); });
        // Not through a Checkpoint, which would bring back the random state too.
        const auto number = [&](const char* name) {
            if (!saved.contains(joined("history.", name))) log_rule.folder.fail(history_path_, " has no ", name);
            return saved.at(joined("history.", name)).to(f64).item<double>();
        };
        const auto count = [&](const char* name) { return static_cast<int64_t>(number(name)); };
        const auto best = [&](const char* name, const Node& file) {
            return file.given() && std::filesystem::exists(file.as_path()) ? number(name) : HUGE_VAL;
        };
        return {{count("counts.epochs"), count("counts.batches"), count("counts.samples"),
                 number("counts.train_seconds"), number("counts.validate_seconds")},
                best("best_train", train.best),
                best("best_validation", validate.best)};
    }

    void require_finite() const {
        for (const auto& [name, parameter] : model_.named_parameters())
            if (!std::isfinite(sum(parameter.value()).item<double>()))
                throw Error(name + " is no longer finite, so it is not saved; try a lower learning_rate, or `clip`");
    }

    const Model& model_;
    std::string model_text_, history_path_;
    Node checkpoint_file_;
    io::Checkpoint checkpoint_;
};

} // namespace reel::cli
