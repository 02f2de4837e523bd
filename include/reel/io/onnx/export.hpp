// From a function and its examples to a file.
#pragma once

#include <reel/graph/subgraphs.hpp>
#include <reel/io/onnx/batch.hpp>
#include <reel/io/onnx/options.hpp>
#include <reel/io/onnx/translate.hpp>
#include <reel/io/onnx/writer.hpp>

namespace reel::detail::onnx {

inline Interface interface_of(const char* kind, std::vector<std::string> names, const std::vector<Port>& ports) {
    if (!names.empty() && names.size() != ports.size())
        fail(exporter, "the options name ", names.size(), " ", kind, "s, but the function has ", ports.size(),
             " such tensors");
    while (names.size() < ports.size()) names.push_back(joined(kind, names.size()));
    return {std::move(names)};
}

inline void write(const char* path, const std::string& name, const io::OnnxOptions& options, Model model,
                  const DynamicBatch* batch = nullptr) {
    if (model.graph.outputs.empty()) fail(exporter, "the function gives no tensor, but a model needs an output");
    Interface inputs = interface_of("input", options.inputs, model.graph.inputs),
              outputs = interface_of("output", options.outputs, model.graph.outputs);
    if (batch) {
        inputs.axes = batch->axis_names(false);
        outputs.axes = batch->axis_names(true);
    }
    Writer(model, name.empty() ? "graph" : name, std::move(inputs), std::move(outputs)).write({exporter, path});
}

/// Where the examples have their batch.
struct BatchAxes {
    /// -1 for none.
    std::vector<int> axes;
    size_t first = 0;
    /// 0 if the shapes are fixed.
    int64_t size = 0;

    BatchAxes(const io::OnnxOptions& options, LeanSpan<const Tensor> examples) : axes(examples.size(), -1) {
        const auto& given = options.batch_axes;
        if (!given.empty() && !options.dynamic_batch) fail(exporter, "batch_axes is only for a dynamic batch");
        if (!given.empty() && given.size() != examples.size())
            fail(exporter, "batch_axes has ", given.size(), " entries, but the function takes ", examples.size(),
                 " tensors");
        for (size_t i = 0; options.dynamic_batch && i < examples.size(); ++i) {
            const Tensor& x = examples[i];
            if (given.empty() ? x.rank() == 0 || (size > 0 && x.size(0) != size) : !given[i]) continue;
            axes[i] = given.empty() ? 0 : wrap_real_axis(exporter, *given[i], x.rank());
            if (x.size(axes[i]) == 0)
                fail(exporter, "the batch of input ", i, ", ", x.shape(), ", is empty; give an example with a sample");
            if (size > 0 && x.size(axes[i]) != size)
                fail(exporter, "input ", first, " has a batch of ", size, ", but input ", i, " one of ",
                     x.size(axes[i]));
            if (size == 0) first = i;
            size = x.size(axes[i]);
        }
    }
};

inline void export_function(const char* path, const std::string& name, const io::OnnxOptions& options,
                            LeanSpan<const Tensor> examples, Body body, Translator& translate) {
    const BatchAxes batch(options, examples);
    const auto trace_at = [&](int64_t size, Model& model) {
        ir::Ports ports;
        for (size_t i = 0; i < examples.size(); ++i) {
            Shape shape = examples[i].shape();
            if (batch.axes[i] >= 0) shape[batch.axes[i]] = size;
            ports.push_back({View(shape, examples[i].dtype(), nullptr, examples[i].device())});
        }
        model = translate(*ir::trace_function(exporter, ir::Role::outermost, ports, body, [](Flat&) {}).function);
    };
    if (batch.size == 0) {
        Model model;
        trace_at(0, model);
        return write(path, name, options, std::move(model));
    }
    const DynamicBatch dynamic(trace_at, batch.size);
    write(path, name, options, dynamic.model(batch.first, batch.axes[batch.first]), &dynamic);
}

} // namespace reel::detail::onnx
