// The commands that show or write a model without running it on data.
#include "console.hpp"
#include "objective.hpp"
#include "run.hpp"
#include "spec.hpp"

#include <reel/io/onnx.hpp>
#include <reel/summary/table.hpp>

#include <filesystem>
#include <iostream>

namespace reel::cli {
namespace {

/// The model for the data of the first section that has any. Its losses are checked too.
Model checked_model(const Node& spec) {
    for (const std::string& section : data_sections) {
        if (!spec[section]["data"].given()) continue;
        const std::vector<Source> sources = Data(spec).open(section)[0].sources;
        Model model(spec["model"], sources);
        if (spec["loss"].given()) const Objective objective(spec, section, model, sources);
        return model;
    }
    return {spec["model"], {}};
}

} // namespace

void run_build(const Options& options, bool bare) {
    const Node spec = open_spec(options);
    const Model model = bare ? Model(spec["model"], {}) : checked_model(spec);
    summary::Table table = summary::table(model, model.example(1));
    // In the spec's terms: with its inputs, its types, and channels last.
    std::vector<summary::Table::Row> rows = {table[""]};
    rows[0].type = "model";
    rows[0].outputs.clear();
    for (const size_t output : model.outputs) rows[0].outputs.push_back(model.steps[output].shape.inserted(0, 1));
    for (const Model::Step& step : model.steps) {
        if (step.name.empty()) continue;
        rows.push_back(step.call ? table[part_name(step.name)] : summary::Table::Row{step.name, {}, 1, {}, 1});
        rows.back().path = step.name;
        rows.back().type = step.type;
        rows.back().outputs = {step.shape.inserted(0, 1)};
    }
    table.rows = rows;
    std::cout << table;
}

void run_export(const Options& options, const std::string& path, const std::string& weights) {
    const Node spec = open_spec(options);
    const Model model = checked_model(spec);
    const char* section = spec["evaluate"]["weights"].given() ? "evaluate" : "test";
    load_weights(weights.empty() ? trained_weights(spec, section) : argument("--weights", weights), model);

    io::OnnxOptions names{.inputs = names_of(model.inputs)};
    for (const size_t output : model.outputs) names.outputs.push_back(model.steps[output].name);
    const std::string usual = std::filesystem::path(options.spec).stem().string() + ".onnx";
    const std::string file = prepared(argument("--output", path.empty() ? usual : path));
    if (!file.ends_with(".onnx")) argument("--output", file).fail("must end in .onnx, but is ", file);
    io::export_onnx(file, names, model, model.example(2));
    std::cout << "Wrote " << file << ", from " << listed(names.inputs) << " to " << listed(names.outputs) << '\n';
}

} // namespace reel::cli
