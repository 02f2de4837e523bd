// A model for any batch size, from traces of many sizes. Where those fall into a few ranges, as when a batch of 1 takes
// a path of its own, an If chooses among a graph for each.
#pragma once

#include <reel/io/onnx/merge.hpp>

#include <map>

namespace reel::detail::onnx {

inline constexpr const char* fixed_batch_advice =
    "; pass {.dynamic_batch = false} for a fixed batch, or say with .batch_axes where the batch is";

class DynamicBatch {
public:
    /// `trace_at(size, model)` gives the model of one size.
    DynamicBatch(FunctionRef<int64_t, Model&> trace_at, int64_t example) : trace_at_(trace_at) {
        trace_at_(example, models_[example]);
        trace_many(example);
        for (int64_t most = models_.rbegin()->first; most >= least_; most = ranges_.back()[0].size - 1)
            ranges_.push_back(range_up_to(most));
    }

    /// The batch is along that axis of that input.
    Model model(size_t input, int64_t axis) const {
        Model model;
        Values inputs = add_inputs(model);
        model.origin = "batch";
        const Value shape = typed_node(i64, "Shape", {inputs[input]});
        Value batch = gather(shape, 0, shape.integer(axis));
        if (least_ > 1) {
            // ONNX has no assertion, but an index out of range stops a run, and runtimes then name the node.
            model.origin = joined("the batch must be at least ", least_);
            const Value zero = gather(shape.list(0), 0, (batch < batch.integer(least_)).to(i64));
            inputs[input] = node("Reshape", {inputs[input], shape + zero});
            batch = batch + zero;
        }
        add_ranges(0, batch, inputs);
        return model;
    }

    AxisNames axis_names(bool of_outputs) const {
        const auto ports = [&](const Model& model) -> auto& {
            return of_outputs ? model.graph.outputs : model.graph.inputs;
        };
        AxisNames names;
        for (const Port& port : ports(largest())) {
            const size_t i = names.size();
            std::vector<std::string>& own = names.emplace_back();
            for (int axis = 0; axis < port.shape.rank(); ++axis) {
                Reals sizes, lengths;
                for (const auto& [size, model] : models_) {
                    if (ports(model)[i].shape.rank() != port.shape.rank()) continue;
                    sizes.push_back(static_cast<double>(size));
                    lengths.push_back(static_cast<double>(ports(model)[i].shape[axis]));
                }
                own.push_back(name_of(fit(sizes, lengths, 0), i, axis));
            }
        }
        return names;
    }

private:
    static constexpr size_t most_ranges = 6;
    /// A range of so many sizes confirms a polynomial of degree 2.
    static constexpr int64_t enough_sizes = 4;

    static std::string name_of(const std::optional<Dependence>& length, size_t output, int axis) {
        if (length && length->is_constant()) return {};
        if (!length || length->terms[0] != 0 || length->terms[2] != 0) return joined("size_", output, "_", axis);
        return length->terms[1] == 1 ? "batch" : joined(static_cast<int64_t>(length->terms[1]), "*batch");
    }

    /// Roughly in bytes.
    static int64_t weight_of(const Model& model) {
        int64_t bytes = model.scratch_bytes + 1024 * std::ssize(model.symbols);
        for (const Symbol& symbol : model.symbols)
            if (symbol.constant.defined()) bytes += symbol.constant.layout().bytes();
        return bytes;
    }

    const Model& largest() const { return models_.rbegin()->second; }

    Sample sample(int64_t size) {
        if (!models_.contains(size)) {
            Model model;
            try {
                trace_at_(size, model);
            } catch (const std::exception& error) {
                fail(exporter, "with a batch of ", size, " the function fails (", error.what(), ")",
                     fixed_batch_advice);
            }
            models_[size] = std::move(model);
        }
        return {size, &models_[size]};
    }

    /// Up to 4099, unless the traces grow too much on the way.
    void trace_many(int64_t example) {
        // The function may need a least size, as batch statistics do.
        for (; least_ < example; ++least_) {
            try {
                sample(least_);
                break;
            } catch (const Error&) {
                if (least_ == 8) throw;
            }
        }
        const int64_t limit = weight_of(models_[least_]) + (2 << 20);
        for (const int64_t size : {2, 3, 4, 5, 6, 7, 8, 13, 16, 31, 64, 100, 256, 1021, 4099})
            if (size > least_ && weight_of(*sample(size).model) > limit && size > 8) break;
    }

    Values add_inputs(Model& model) const {
        Values inputs;
        for (const Port& port : largest().graph.inputs)
            inputs.push_back(model.add_input(largest().symbols[port.symbol].dtype, port.shape));
        return inputs;
    }

    bool agree(const Samples& samples) {
        Model scratch;
        const Values inputs = add_inputs(scratch);
        try {
            Merger(samples, scratch.add_symbol({i64}), inputs).run();
            return true;
        } catch (Misfit& misfit) {
            if (!misfit_.reason) misfit_ = std::move(misfit);
            return false;
        }
    }

    /// The sizes down from `most` that one graph serves.
    Samples range_up_to(int64_t most) {
        for (int64_t size = std::max(most - enough_sizes + 1, least_); size <= most; ++size) sample(size);
        Samples range;
        for (const auto& [size, model] : models_)
            if (size <= most) range.push_back({size, &model});
        int64_t outside = least_ - 1;
        for (; !agree(range); range.erase(range.begin())) outside = range[0].size;
        if (ranges_.size() == most_ranges || (ranges_.empty() && std::ssize(range) < enough_sizes))
            fail(exporter, "\"", misfit_.origin,
                 "\" depends on the batch size in a way that cannot be exported: ", misfit_.reason, fixed_batch_advice);
        while (outside + 1 < range[0].size) {
            range.insert(range.begin(), sample((outside + range[0].size) / 2));
            if (agree(range)) continue;
            outside = range[0].size;
            range.erase(range.begin());
        }
        return range;
    }

    /// Fills the graph that is being built with the ranges from `first` on.
    void add_ranges(size_t first, Value batch, const Values& inputs) const {
        Model& model = *batch.model;
        if (first + 1 == ranges_.size()) return add_range(ranges_[first], batch, inputs);
        std::vector<Graph> branches;
        branches.push_back(model.nested([&] { add_range(ranges_[first], batch, inputs); }));
        branches.push_back(model.nested([&] { add_ranges(first + 1, batch, inputs); }));
        model.origin = "batch";
        const Value is_large = batch >= batch.integer(ranges_[first][0].size);
        model.add_node("If", {&is_large, 1});
        model.graph.nodes.back().bodies = std::move(branches);
        for (const Port& port : largest().graph.outputs)
            model.graph.outputs.push_back({model.add_output(largest().symbols[port.symbol].dtype).id, port.shape});
    }

    void add_range(const Samples& range, Value batch, const Values& inputs) const {
        const Values outputs = Merger(range, batch, inputs).run();
        const std::vector<Port>&own = range[0].model->graph.outputs, &general = largest().graph.outputs;
        bool alike = own.size() == general.size();
        for (size_t i = 0; alike && i < own.size(); ++i) {
            Value output = outputs[i];
            alike = output.dtype == largest().symbols[general[i].symbol].dtype;
            if (own[i].shape.rank() != general[i].shape.rank()) {
                const Shape shape = range.back().size == 1 ? shape_for_one(i) : general[i].shape;
                alike &= without_ones(shape, shape) == without_ones(own[i].shape, own[i].shape);
                output = reshape(output, shape);
            }
            batch.model->graph.outputs.push_back({output.id, general[i].shape});
        }
        if (!alike)
            fail(exporter, "with a batch of ", range[0].size,
                 " the outputs differ in number, dtype or rank from those of ", models_.rbegin()->first,
                 fixed_batch_advice);
    }

    /// An output keeps its rank, although `squeeze` drops a batch of 1.
    Shape shape_for_one(size_t output) const {
        Shape shape = models_.at(2).graph.outputs.at(output).shape;
        const Shape& next = models_.at(3).graph.outputs.at(output).shape;
        for (int axis = 0; axis < std::min(shape.rank(), next.rank()); ++axis) shape[axis] += shape[axis] - next[axis];
        return shape;
    }

    FunctionRef<int64_t, Model&> trace_at_;
    std::map<int64_t, Model> models_;
    int64_t least_ = 1;
    /// From the largest sizes down.
    std::vector<Samples> ranges_;
    Misfit misfit_ = {};
};

} // namespace reel::detail::onnx
