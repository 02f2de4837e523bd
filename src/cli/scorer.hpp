// Runs a model over a data set without training it.
#pragma once

#include "console.hpp"
#include "objective.hpp"
#include "ranks.hpp"

#include <reel/distributed/shard.hpp>
#include <reel/graph/trace.hpp>

#include <iostream>

namespace reel::cli {

/// The hits in each class of one target.
struct Tally {
    std::string target;
    Names classes;
    std::vector<int64_t> correct, total;

    static double share(int64_t part, int64_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }
    static int64_t sum_of(const std::vector<int64_t>& counts) {
        int64_t sum = 0;
        for (const int64_t count : counts) sum += count;
        return sum;
    }
    double accuracy() const { return share(sum_of(correct), sum_of(total)); }

    void print() const {
        const auto letters = [](const std::string& text) {
            return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
        };
        auto width = std::max<std::ptrdiff_t>(letters(target), 3);
        for (const std::string& name : classes) width = std::max(width, letters(name));
        const auto row = [&](std::string name, const Names& cells) {
            std::ranges::replace_if(name, [](unsigned char c) { return c < ' '; }, '?');
            std::cout << name << std::string(width - letters(name), ' ');
            for (const std::string& cell : cells)
                std::cout << std::string(12 - std::min<size_t>(cell.size(), 11), ' ') << cell;
            std::cout << '\n';
        };
        const auto counts = [&](const std::string& name, int64_t hits, int64_t all) {
            row(name, {grouped(hits), grouped(all), all ? fixed(100 * share(hits, all), 1) + '%' : "-"});
        };
        row(target, {"Correct", "Total", "Accuracy"});
        for (size_t i = 0; i < classes.size(); ++i) counts(classes[i], correct[i], total[i]);
        counts("All", sum_of(correct), sum_of(total));
    }
};

struct Scores {
    int64_t samples = 0;
    /// The mean over the samples, if the data has the targets.
    std::optional<double> loss;
    std::vector<Tally> tallies;

    /// "loss 0.1234, accuracy 98.10%"
    std::string text() const {
        Names parts;
        if (loss) parts.push_back("loss " + fixed(*loss, 4));
        for (const Tally& tally : tallies)
            parts.push_back(joined("accuracy ", fixed(100 * tally.accuracy(), 2), '%',
                                   tallies.size() > 1 ? " of " + tally.target : ""));
        return listed(parts);
    }
};

/// This rank's rows of them.
inline data::Dataset<data::by_name> batches_on(Device device, const DataSet& set) {
    return distributed::shard(device.is_cuda() ? set.batches.prefetch_to(device) : set.batches);
}

class Scorer {
public:
    /// Is given each batch and the values of the model's outputs, and says whether to go on. All ranks must say alike.
    using Watcher = std::function<bool(const data::Features&, const Tensors&)>;

    Scorer(const Node& spec, const std::string& section, const Model& model, const DataSet& data, Device device)
        : title(data.name.empty() ? section : joined(section, '/', data.name)), set(data),
          objective(spec, section, model, data.sources), model_(model), batches_(batches_on(device, data)),
          run_(trace([&model, objective = objective](const Tensors& fed) { return compute(model, objective, fed); })) {}

    /// Over `most` batches, or over all if that is negative.
    Scores operator()(const Watcher& watch = {}, int64_t most = -1) const {
        const NoGrad guard;
        model_.eval();
        Scores scores;
        for (const Loss& loss : objective.losses)
            if (const std::vector<int64_t> none(loss.classes.size()); !none.empty())
                scores.tallies.push_back({loss.target.name, loss.classes, none, none});
        Progress progress(title, most < 0 ? set.batch_count : std::min(most, set.batch_count));
        double loss_sum = 0;
        int64_t done = 0;
        for (const data::Features& batch : batches_) {
            const Tensors fed = objective.feed(batch);
            const Batch result = fed[0].size(0) > 0 ? run_(fed) : Batch();
            scores.samples += fed[0].size(0);
            if (result.loss.defined()) loss_sum += result.loss.item<double>() * static_cast<double>(fed[0].size(0));
            for (size_t i = 0; i < result.guesses.size(); ++i)
                count(scores.tallies[i], result.guesses[i], result.truths[i]);
            progress.show(++done);
            if ((watch && !watch(batch, result.outputs)) || done == most) break;
        }
        loss_sum = summed({loss_sum})[0];
        sum_over_ranks({&scores.samples, 1});
        for (Tally& tally : scores.tallies) sum_over_ranks(tally.correct), sum_over_ranks(tally.total);
        if (!objective.losses.empty()) scores.loss = loss_sum / static_cast<double>(scores.samples);
        return scores;
    }

    std::string title;
    DataSet set;
    Objective objective;

private:
    struct Batch {
        Tensor loss;
        Tensors outputs, guesses, truths;
    };

    static Batch compute(const Model& model, const Objective& objective, const Tensors& fed) {
        const Tensors values = model.values(fed);
        Batch result;
        if (!objective.losses.empty()) result.loss = objective(values, fed);
        result.outputs = model.outputs_among(values);
        for (size_t i = 0; i < objective.losses.size(); ++i) {
            const Loss& loss = objective.losses[i];
            if (loss.classes.empty()) continue;
            result.guesses.push_back(loss.classes_of(values[loss.step], false));
            result.truths.push_back(loss.classes_of(objective.truth(fed, i), true));
        }
        return result;
    }

    static void sum_over_ranks(detail::LeanSpan<int64_t> counts) {
        const std::vector<double> sums = summed({counts.begin(), counts.end()});
        for (size_t i = 0; i < sums.size(); ++i) counts[i] = static_cast<int64_t>(sums[i]);
    }

    static void count(Tally& tally, const Tensor& guessed, const Tensor& truth) {
        const auto guesses = guessed.to_vector<int64_t>(), truths = truth.to_vector<int64_t>();
        for (size_t i = 0; i < truths.size(); ++i) {
            if (truths[i] < 0 || truths[i] >= std::ssize(tally.total)) continue; // -100 marks padding
            ++tally.total[truths[i]];
            tally.correct[truths[i]] += guesses[i] == truths[i];
        }
    }

    const Model& model_;
    data::Dataset<data::by_name> batches_;
    std::function<Batch(const Tensors&)> run_;
};

} // namespace reel::cli
