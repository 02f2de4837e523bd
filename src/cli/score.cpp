// `reel test` and `reel evaluate`.
#include "results.hpp"
#include "run.hpp"

namespace reel::cli {

namespace {

void score_section(const Options& options, const std::string& section) {
    const Node spec = open_spec(options);
    section_of(spec, section);
    const Device device = device_of(options, spec);
    const Hooks hooks(spec, section);
    Names paths;
    for (const Node& destination : hooks.destinations) paths.push_back(Results::path_for(destination));
    const Node weights = trained_weights(spec, section);
    const std::vector<DataSet> sets = Data(spec).open(section);
    if (sets.size() > 1 && !paths.empty())
        hooks.destinations[0].fail("holds one data set, but the section has ", sets.size());
    const Model model(spec["model"], sets[0].sources);
    load_weights(weights, model);
    model.to(device);

    for (const DataSet& set : sets) {
        const Scorer scorer(spec, section, model, set, device);
        if (scorer.objective.losses.empty() && paths.empty())
            spec[section].fail("there is no `destination` for the outputs, and no loss whose target is in the data");
        Results results(model, scorer);
        const Scores scores = scorer([&](const data::Features& batch, const Tensors& values) {
            if (!paths.empty()) results.add(batch, values);
            return true;
        });
        if (hooks.class_table.given() && scores.tallies.empty())
            warn(
                hooks.class_table.message("there is no table, since no cross-entropy loss has its target in the data"));
        if (section == "evaluate" || hooks.class_table.given())
            for (const Tally& tally : scores.tallies) tally.print();
        std::cout << scorer.title << ": " << scores.text() << (scores.loss ? " on " : "") << grouped(scores.samples)
                  << " samples\n";
        for (const std::string& path : paths) {
            if (own_rank() == 0) results.write(path);
            std::cout << "Wrote " << path << '\n';
        }
        if (scores.loss && !std::isfinite(*scores.loss))
            spec[section].fail("the loss is ", *scores.loss, "; do the data or the weights hold NaN?");
    }
}

} // namespace

void run_test(const Options& options) { score_section(options, "test"); }
void run_evaluate(const Options& options) { score_section(options, "evaluate"); }

} // namespace reel::cli
