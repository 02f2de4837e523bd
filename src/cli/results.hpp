// The files that `evaluate` writes.
#pragma once

#include "run.hpp"
#include "scorer.hpp"

#include <reel/io/atomic_file.hpp>
#include <reel/io/npz.hpp>
#include <reel/ops/join.hpp>

#include <charconv>
#include <filesystem>

namespace reel::cli {

/// The model's outputs for all samples, each with the data of its name as `NAME_truth`, if there is any.
class Results {
public:
    Results(const Model& model, const Scorer& scorer) {
        for (const size_t step : model.outputs) {
            Output output{model.steps[step].name, model.steps[step].shape};
            output.truth = find_source(scorer.set.sources, output.name);
            for (const Loss& loss : scorer.objective.losses)
                if (loss.step == step && !loss.classes.empty() && output.shape.rank() <= 1) output.classifier = &loss;
            outputs_.push_back(output);
        }
    }

    /// The file that stands for `destination`.
    static std::string path_for(const Node& destination) {
        std::filesystem::path path = destination.as_path();
        if (const std::string ending = path.extension(); ending == ".pkl" || ending == ".pickle") {
            path.replace_extension(".npz");
            warn(destination.message(
                joined("reel writes no pickles, which can run code when they are read; the results go to ",
                       path.string(), ", for numpy.load")));
        } else if (ending != ".npz" && ending != ".csv") {
            destination.fail("must end in .npz or .csv, but is ", destination.shown());
        }
        return prepared(Node(path.string()).in_place_of(destination));
    }

    /// Rank 0 keeps the rows of all ranks. One without rows has no `values`.
    void add(const data::Features& batch, const Tensors& values) {
        std::map<std::string, Tensor> own;
        for (size_t i = 0; i < values.size(); ++i) {
            own[joined(i)] = values[i].to(Device::cpu());
            if (outputs_[i].truth) own[joined(i, " truth")] = batch[outputs_[i].name].to(Device::cpu());
        }
        for (const auto& rows : from_each_rank(own))
            for (size_t i = 0; i < outputs_.size() && !rows.empty() && own_rank() == 0; ++i) {
                outputs_[i].values.push_back(rows.at(joined(i)));
                if (outputs_[i].truth) outputs_[i].truths.push_back(rows.at(joined(i, " truth")));
            }
    }

    void write(const std::string& path) const {
        if (path.ends_with(".csv")) return write_csv(path);
        std::map<std::string, Tensor> arrays;
        for (const Output& output : outputs_) {
            arrays[output.name] = cat(output.values);
            if (output.truth) arrays.try_emplace(output.name + "_truth", cat(output.truths));
        }
        io::write_npz(path, arrays);
    }

private:
    struct Output {
        std::string name;
        Shape shape;
        const Source* truth = nullptr;
        const Loss* classifier = nullptr;
        Tensors values = {}, truths = {};
    };

    /// A spreadsheet would run text that begins like a formula, so that gets an apostrophe.
    static std::string cell(std::string text) {
        if (text.find_first_of("=+-@\t\r") == 0 && !number_in(text).given()) text.insert(0, 1, '\'');
        if (text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
        std::string quoted = "\"";
        for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
        return quoted + '"';
    }

    /// Each line gains cells, each after a comma. The first is the header.
    static void add_classes(Names& lines, const std::string& name, const Tensor& numbers, const Names& classes) {
        lines[0] += ',' + cell(name);
        for (size_t row = 0; const int64_t number : numbers.to_vector<int64_t>())
            lines[++row] += ',' + (number >= 0 && number < std::ssize(classes) ? cell(classes[number]) : "");
    }

    static void add_numbers(Names& lines, const std::string& name, const Tensor& x, const Names& classes) {
        const size_t width = x.numel() / x.size(0);
        for (size_t i = 0; i < width; ++i)
            lines[0] += ',' + cell(width == 1 ? name
                                              : joined(name, '[',
                                                       width == classes.size() ? classes[i] : std::to_string(i), ']'));
        for (size_t at = 0; const double value : x.to(f64).to_vector<double>()) {
            char text[32] = ",";
            const auto [end, error] = x.dtype() == f32
                                          ? std::to_chars(text + 1, std::end(text), static_cast<float>(value))
                                          : std::to_chars(text + 1, std::end(text), value);
            lines[1 + at++ / width].append(text, end);
        }
    }

    void write_csv(const std::string& path) const {
        Names lines;
        for (const Output& output : outputs_) {
            const Tensor values = cat(output.values);
            lines.resize(values.size(0) + 1);
            if (const Loss* loss = output.classifier) {
                add_classes(lines, output.name + "_predicted", loss->classes_of(values, false), loss->classes);
                add_classes(lines, output.name + "_truth", loss->classes_of(cat(output.truths), true), loss->classes);
                add_numbers(lines, output.name, values, loss->classes);
            } else {
                add_numbers(lines, output.name, values, {});
                if (output.truth) add_numbers(lines, output.name + "_truth", cat(output.truths), {});
            }
        }
        std::string text;
        for (const std::string& line : lines) text.append(line, 1).push_back('\n');
        // Excel takes a file without the mark for one in the system's code page.
        if (std::ranges::any_of(text, [](char c) { return c & 0x80; })) text.insert(0, "\xEF\xBB\xBF");
        detail::AtomicFile file({"evaluate", path.c_str()});
        file.write(text.data(), std::ssize(text));
        file.commit();
    }

    std::vector<Output> outputs_;
};

} // namespace reel::cli
