#include "commands.hpp"
#include "console.hpp"
#include "ranks.hpp"

#include <reel/distributed/alone.hpp>

#include <CLI/CLI.hpp>

#include <algorithm>
#include <iostream>
#include <optional>

using namespace reel::cli;

namespace {

constexpr int failed = 1, misused = 2, interrupted = 130;

constexpr const char* examples = R"(Examples:
reel data mnist.yml
reel train mnist.yml --set train.epochs=3
reel test mnist.yml

`reel COMMAND --help` lists a command's options. docs/command.md covers specs.)";

} // namespace

int main(int argc, char** argv) {
    CLI::App app("Inspects data, and trains and evaluates models, from a YAML spec.", "reel");
    app.footer(examples);
    app.set_version_flag("-V,--version", "reel " REEL_VERSION);
    app.require_subcommand(0, 1);

    Options options;
    std::int64_t verbosity = 0;
    const auto add_common = [&](CLI::App& to) {
        to.add_flag_function(
            "-v,--verbose", [&](std::int64_t count) { verbosity += count; },
            "Log the files and data sources that are read; -vv logs more");
        to.add_flag_callback("--no-color", [] { console.colour_allowed = false; }, "No colour, even on a terminal");
    };
    add_common(app);
    const auto command = [&](const char* name, const char* purpose, const char* spec = "A YAML or JSON spec") {
        CLI::App* added = app.add_subcommand(name, purpose)->footer("");
        added->add_option("SPEC", options.spec, spec)->required();
        added
            ->add_option("--set", options.overrides,
                         "Override a value of the spec, as in train.data[0].mnist.images.path=data")
            ->type_name("KEY=VALUE")
            ->allow_extra_args(false);
        add_common(*added);
        return added;
    };

    DataOptions shown;
    CLI::App* data = command("data", "Show the batches that the model is fed", "A spec, or a data file or folder");
    data->add_option("-t,--target", shown.target,
                     "train, validate, test or evaluate; by default the first that has data");
    data->add_option("-n,--number", shown.samples, "How many samples to show");
    data->add_flag("--full", shown.full, "Print every value of those samples");
    data->add_option("--png", shown.png, "Write their images to a file")->type_name("FILE");

    CLI::App* train =
        command("train", "Train the model. Ctrl-C saves a checkpoint, and the same command goes on from it");
    bool restart = false;
    train->add_flag("--restart", restart, "Begin anew, even if there is a checkpoint to go on from");
    CLI::App* test = command("test", "Print the trained model's loss and accuracy on the test data");
    CLI::App* evaluate = command("evaluate", "Write the trained model's outputs as npz or CSV, and run the hooks");
    for (CLI::App* runs : {train, test, evaluate})
        runs->add_option("--device", options.device, "cpu, cuda or cuda:N; by default settings.backend.device, or cpu");

    bool bare = false, unevaluated = false;
    CLI::App* build = command("build", "Check the model, and print a table of its layers");
    build->add_flag("-b,--bare", bare, "Read no data: the inputs must state their shapes");
    CLI::App* dump = command("dump", "Print the merged spec as JSON");
    dump->add_flag("-p,--pre-parse", unevaluated, "Leave its expressions and loops as they are written");

    std::string destination, weights;
    CLI::App* exporter = command("export", "Write the trained model as ONNX");
    exporter->add_option("FILE,-o,--output", destination, "The file to write; by default the spec's name with .onnx");
    exporter->add_option("--weights", weights, "By default those that the spec names")->type_name("FILE");

    try {
        app.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : misused;
    }
    if (app.get_subcommands().empty()) {
        std::cerr << app.help();
        return misused;
    }
    console.level = verbosity > 1 ? Level::debug : verbosity == 1 ? Level::info : Level::warning;

    try {
        join_ranks();
        std::optional<reel::distributed::Alone> alone;
        if (!*train && !*test && !*evaluate) {
            if (own_rank() > 0) return 0;
            alone.emplace();
        }
        if (*data) run_data(options, shown);
        // A status ends the whole job, so the others wait for rank 0 to give it.
        if (*train && !run_train(options, restart)) return own_rank() == 0 ? interrupted : 0;
        if (*test) run_test(options);
        if (*evaluate) run_evaluate(options);
        if (*build) run_build(options, bare);
        if (*dump) run_dump(options, unevaluated);
        if (*exporter) run_export(options, destination, weights);
        if (!std::cout.flush()) throw reel::Error("cannot write to standard output");
    } catch (const std::exception& error) {
        log_line(Level::error, error.what());
        return failed;
    }
}
