#include "saving.hpp"
#include "scorer.hpp"

#include <reel/maybe_distributed.hpp>

namespace reel::cli {
namespace {

class Trainer {
public:
    Trainer(const Options& options, const Node& spec, const Model& model, Data& data, const DataSet& set, Device device)
        : section_(spec["train"]), model_(model), set_(set), objective_(spec, "train", model, set.sources),
          descent_(section_["optimizer"], model), stop_(section_), hooks_(spec, "validate"),
          files_(options, spec, model), cursor_(batches_on(device, set).cursor()), parallel_(model),
          losses_at_once_(device.is_cuda() || rank_count() > 1 ? 64 : 1) {
        if (spec["validate"].given())
            for (const DataSet& held_out : data.open("validate"))
                validators_.emplace_back(spec, "validate", model, held_out, device);
        if (validators_.empty() && (stop_.clock == "validate" || files_.rule.validation_batches != 0))
            section_.fail("counts on validation, but the spec has no `validate` section");
    }

    bool run(bool restart) {
        // A checkpoint has a momentum and a rate of its own, but the spec's hold.
        const std::optional<double> momentum = descent_.optimizer->momentum();
        files_.begin(*descent_.optimizer, cursor_, restart);
        if (momentum && momentum != descent_.optimizer->momentum()) descent_.optimizer->set_momentum(*momentum);
        descent_.set_rate(counts_.batches - files_.run.at_start.batches);
        const Counts origin = stop_.total ? Counts() : files_.run.at_start;
        last_epoch_ = stop_.epochs == never ? never : origin.epochs + stop_.epochs;
        last_second_ = origin.seconds(stop_.clock) + stop_.seconds;
        if (last_epoch_ == never && std::isinf(last_second_))
            std::cout << "The spec has no `epochs` or `stop_when`: Ctrl-C ends the training\n";
        if (files_.validate.best.given() && std::isfinite(files_.history.best_validation))
            std::cout << "The best validation loss so far is " << fixed(files_.history.best_validation, 4) << '\n';
        if (is_over() && counts_.batches == files_.run.at_start.batches) {
            std::cout << "Nothing to do: " << counts_.epochs << " epochs have been trained\n";
            return true;
        }

        const bool resumed = counts_.batches > files_.run.at_start.batches;
        const History before = resumed ? History() : files_.history;
        if (rank_count() > 1 && !section_["checkpoint"].given())
            warn("after Ctrl-C, mpirun kills the ranks in a quarter of a second, which may be too soon for a "
                 "checkpoint; send it SIGUSR1 instead, or give the spec a `checkpoint`");
        Interrupt::watch();
        std::cout.flush();
        while (!is_over() && !interrupted_) {
            train_epoch();
            if (!interrupted_) end_epoch();
        }
        const bool finished = !interrupted_;
        if (!finished) files_.save_checkpoint();
        files_.save_weights(files_.train.last);
        files_.save_history();
        if (finished) {
            files_.finish();
            say_if_unbeaten(files_.validate.best, before.best_validation, files_.history.best_validation);
            say_if_unbeaten(files_.train.best, before.best_train, files_.history.best_train);
        }
        if (!finished) std::cout << "Interrupted. The same command goes on from " << files_.checkpoint_path << '\n';
        std::cout.flush();
        return finished;
    }

private:
    /// The file may be of another model or other data, and `reel test` would load it.
    static void say_if_unbeaten(const Node& file, double before, double after) {
        if (file.given() && std::isfinite(before) && after == before)
            std::cout << file.as_path() << " is unchanged: its loss of " << fixed(before, 4)
                      << ", from an earlier run, is still the best. Delete it to forget that run\n";
    }

    bool out_of_time() const { return counts_.seconds(stop_.clock) >= last_second_; }
    bool is_over() const {
        return counts_.epochs >= last_epoch_ || (out_of_time() && counts_.batches == files_.run.at_epoch.batches);
    }
    std::string epoch_title() const {
        return joined("Epoch ", counts_.epochs + 1, last_epoch_ == never ? "" : joined('/', last_epoch_));
    }
    int64_t epoch_samples() const { return counts_.samples - files_.run.at_epoch.samples; }
    double epoch_loss() const { return files_.run.loss_sum / static_cast<double>(epoch_samples()); }

    void train_epoch() {
        Progress progress(epoch_title(), set_.batch_count);
        model_.begin_training();
        for (double time = now(); !interrupted_ && !out_of_time();) {
            const std::optional<data::Features> batch = cursor_.next();
            if (!batch) break;
            const Tensors fed = objective_.feed(*batch);
            const int64_t own_samples = fed[0].size(0);
            if (model_.needs_two_samples && on_any_rank(own_samples == 1)) {
                if (!std::exchange(warned_, true))
                    warn("a batch of one sample", for_a_rank(), " is left out, since batch_normalization needs two");
                continue;
            }
            if (descent_.decays()) descent_.set_rate(counts_.batches - files_.run.at_start.batches);
            const Tensor loss = own_samples > 0 ? section_.blame([&] { return step_(fed); }) : sit_out();
            const double before = std::exchange(time, now());
            // Rank 0's clock is that of all.
            const std::vector<double> all =
                summed({static_cast<double>(own_samples), own_rank() == 0 ? time - before : 0,
                        Interrupt::requested() ? 1. : 0.});
            unread_.push_back({loss, static_cast<double>(own_samples), all[0]});
            ++counts_.batches;
            counts_.samples += static_cast<int64_t>(all[0]);
            counts_.train_seconds += all[1];
            interrupted_ = all[2] > 0;
            if (unread_.size() >= losses_at_once_) read_losses();
            if (progress.due()) {
                read_losses();
                progress.show(counts_.batches - files_.run.at_epoch.batches, "loss " + fixed(epoch_loss(), 4));
            }
            if (checkpoint_if_due()) time = now();
        }
        read_losses();
    }

    static const char* for_a_rank() { return rank_count() > 1 ? " for a rank" : ""; }

    Tensor sit_out() {
        descent_.step([&] { parallel_.sit_out(); });
        return tensor(0.);
    }

    void read_losses() {
        std::vector<double> losses;
        losses.reserve(unread_.size());
        for (const auto& [loss, own, all] : unread_) losses.push_back(loss.item<double>() * (own / all));
        losses = summed(std::move(losses));
        int64_t batch = counts_.batches - std::ssize(unread_);
        for (size_t i = 0; i < losses.size(); ++i) {
            const double loss = losses[i];
            ++batch;
            if (!std::isfinite(loss))
                section_.fail("the loss is ", std::isnan(loss) ? "NaN" : "infinite", " in batch ",
                              batch - files_.run.at_epoch.batches, " of epoch ", counts_.epochs + 1,
                              "; try a lower learning_rate or `clip`, and look at the ranges in `reel data`");
            files_.run.loss_sum += loss * unread_[i].samples;
            if (files_.log && files_.log_rule.keep_batch) files_.log->scalar("batch/loss", loss, batch);
        }
        unread_.clear();
    }

    bool checkpoint_if_due() {
        const CheckpointRule& rule = files_.rule;
        const Counts& last = files_.run.at_checkpoint;
        if (counts_.epochs - last.epochs < rule.epochs && counts_.batches - last.batches < rule.batches &&
            counts_.samples - last.samples < rule.samples && counts_.seconds() - last.seconds() < rule.seconds)
            return false;
        read_losses();
        if (rule.validation_batches != 0 && epoch_samples() > 0) {
            const std::string scores = validate(rule.validation_batches, false);
            if (!interrupted_)
                std::cout << (is_terminal(1) ? erase_line : "") << "Batch " << grouped(counts_.batches) << scores
                          << '\n'
                          << std::flush;
            model_.begin_training();
        }
        files_.save_checkpoint();
        return true;
    }

    /// Gives the scores as text. Several sets count by their samples.
    std::string validate(int64_t most_batches, bool ends_epoch) {
        const double start = now();
        std::string text;
        double loss_sum = 0, samples = 0;
        for (const Scorer& validator : validators_) {
            const auto goes_on = [&](const auto&, const auto&) {
                interrupted_ = on_any_rank(Interrupt::requested());
                return !interrupted_;
            };
            const Scores scores = validator(goes_on, most_batches);
            if (interrupted_) return {};
            if (!std::isfinite(*scores.loss))
                section_.fail("the loss of `", validator.title, "` is ", *scores.loss,
                              "; try a lower learning_rate, and look at the ranges in `reel data`");
            text += joined("; ", validator.title, ": ", scores.text());
            loss_sum += *scores.loss * static_cast<double>(scores.samples);
            samples += static_cast<double>(scores.samples);
            if (!ends_epoch) continue;
            if (files_.log) files_.log->scalar(validator.title + "/loss", *scores.loss, counts_.epochs + 1);
            for (const Tally& tally : scores.tallies) {
                if (hooks_.class_table.given()) tally.print();
                if (files_.log)
                    files_.log->scalar(
                        joined(validator.title, "/accuracy", scores.tallies.size() > 1 ? '/' + tally.target : ""),
                        tally.accuracy(), counts_.epochs + 1);
            }
        }
        counts_.validate_seconds += as_on_rank_0([&] { return now() - start; });
        if (samples > 0 && keep_if_best(loss_sum / samples, files_.history.best_validation, files_.validate.best))
            text += ", the best";
        return text;
    }

    bool keep_if_best(double loss, double& best, const Node& file) {
        if (loss >= best) return false;
        files_.save_weights(file);
        best = loss;
        return true;
    }

    void end_epoch() {
        if (epoch_samples() == 0)
            section_["provider"].fail("batch_normalization needs batches of at least two samples", for_a_rank());
        const std::string scores = validate(-1, true);
        if (interrupted_) return;
        const double seconds = counts_.train_seconds - files_.run.at_epoch.train_seconds;
        std::cout << epoch_title() << ": loss " << fixed(epoch_loss(), 4) << ", "
                  << grouped(std::llround(static_cast<double>(epoch_samples()) / seconds)) << " samples/s" << scores
                  << '\n'
                  << std::flush;
        keep_if_best(epoch_loss(), files_.history.best_train, files_.train.best);
        ++counts_.epochs;
        if (files_.log) {
            files_.log->scalar("train/loss", epoch_loss(), counts_.epochs);
            files_.log->scalar("train/learning_rate", descent_.optimizer->lr(), counts_.epochs);
        }
        files_.run.at_epoch = counts_;
        files_.run.loss_sum = 0;
        cursor_.restart();
        files_.save_history();
        checkpoint_if_due();
    }

    struct Unread {
        Tensor loss;
        double own_samples, samples;
    };

    const Node section_;
    const Model& model_;
    const DataSet& set_;
    const Objective objective_;
    const Descent descent_;
    const StopRule stop_;
    const Hooks hooks_;
    RunFiles files_;
    Counts& counts_ = files_.history.counts;
    data::Cursor<data::by_name> cursor_;
    std::vector<Scorer> validators_;
    distributed::DataParallel parallel_;
    const std::function<Tensor(const Tensors&)> step_ = trace([this](const Tensors& fed) {
        Tensor loss = objective_(model_.values(fed), fed);
        if (rank_count() > 1) parallel_.weigh(static_cast<double>(fed[0].size(0)));
        descent_.step([&] { loss.backward(); });
        return loss;
    });
    /// Reading a loss waits for the GPU or the other ranks, so there several are read at once.
    std::vector<Unread> unread_;
    const size_t losses_at_once_;
    int64_t last_epoch_ = never;
    double last_second_ = HUGE_VAL;
    /// Whether any rank was asked to stop, as all know it.
    bool interrupted_ = false;
    bool warned_ = false;
};

} // namespace

bool run_train(const Options& options, bool restart) {
    const Node spec = open_spec(options);
    section_of(spec, "train");
    const Device device = device_of(options, spec);
    const Hooks refused(spec, "train");
    Data data(spec);
    const std::vector<DataSet> sets = data.open("train");

    const Model model(spec["model"], sets[0].sources);
    model.to(device);
    return Trainer(options, spec, model, data, sets[0], device).run(restart);
}

} // namespace reel::cli
