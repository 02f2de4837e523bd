// A recurrence behind an embedding reads the table itself. Its gradient then sums by token before the product with the
// input's weights, which needs a row for each token, and not for each step of each sequence.
#pragma once

#include <reel/graph/uses.hpp>

namespace reel::detail::ir {

/// An op of a recurrence, with a table as its x. The list of tokens follows the op's inputs.
REEL_ON_DEMAND class RecurrenceOnTable final : public Fused {
public:
    RecurrenceOnTable(const Node& node, const View& tokens)
        : Fused(node.op->name, Effect::Variables::untouched), op_(*node.op), attributes_(node.attributes),
          input_count_(node.inputs.size()), tokens_(tokens) {}

    void run(LeanSpan<const View* const> operands) const override {
        View tokens = tokens_;
        tokens.data = operands[input_count_]->data;
        const Scratch<const View*> inputs(std::ssize(operands) - 1);
        const View** next = std::copy_n(operands.begin(), input_count_, inputs.data());
        next = std::copy(operands.begin() + input_count_ + 2, operands.end(), next);
        *next = &tokens;
        op_.cpu({op_.name, {inputs.data(), operands.size() - 1}, attributes_}, *operands[input_count_ + 1]);
    }

private:
    const Op& op_;
    const Attributes attributes_;
    const size_t input_count_;
    const View tokens_;
};

template <class OnDemand = void>
class EmbeddedRecurrenceFusion {
public:
    explicit EmbeddedRecurrenceFusion(Graph& graph) : graph_(graph), uses_(graph) {}

    void run() {
        for (Node& node : graph_.nodes)
            if (is_op(node, "lstm") || is_op(node, "gru")) fuse_forward(node);
    }

private:
    static constexpr size_t lengths = 3;

    /// The value into whose start `id` is a view, if there is one.
    Id whole_of(Id id) const {
        for (uint32_t at;
             (at = uses_.producer(id)) != no_id && graph_.nodes[at].is_view() && graph_.values[id].offset == 0;)
            id = graph_.nodes[at].inputs[0];
        return id;
    }

    void fuse_forward(Node& node) {
        const View x = graph_.layout(node.inputs[0]);
        const uint32_t source = uses_.producer(whole_of(node.inputs[0]));
        if (source == no_id || !is_named(graph_.nodes[source], "embedding") ||
            graph_.layout(node.inputs[lengths]).numel > 0)
            return;
        const Node& embedding = graph_.nodes[source];
        const View &table = graph_.layout(embedding.inputs[0]), &list = graph_.layout(embedding.inputs[1]);
        const int64_t width = table.shape[1];
        const bool takes_all = x.dense() && x.numel == list.numel * width && x.shape[2] == width && x.strides[2] == 1;
        if (x.device.is_cuda() || !takes_all || !table.contiguous || list.dtype != i64 || table.numel == 0 ||
            2 * table.shape[0] > list.numel || list.numel >= INT32_MAX)
            return;
        const View tokens = list.restrided(
            {x.shape[0], x.shape[1]}, {x.strides[0] / width * list.strides[0], x.strides[1] / width * list.strides[0]});
        // The gradients are the readers of the reserve.
        for (const uint32_t reader : uses_.readers(node.outputs[1]))
            if (Node& gradient = graph_.nodes[reader];
                is_named(gradient, node.op->name) && redirect(gradient, x, embedding))
                give_table(gradient, embedding, tokens);
        give_table(node, embedding, tokens);
    }

    /// If the gradient of x only goes to that of the table, has that one take a row for each of the table's.
    bool redirect(Node& gradient, const View& x, const Node& embedding) {
        const Id of_x = gradient.outputs[1], table = embedding.inputs[0];
        if (graph_.layout(of_x).numel == 0) return true;
        uint32_t reader = no_id;
        if (!same_layout(graph_.layout(of_x), x) || !has_one_reader(of_x, reader) || reader == no_id) return false;
        Node& scatter = graph_.nodes[reader];
        if (!is_named(scatter, "scatter_add") || scatter.inputs[1] != embedding.inputs[1] ||
            scatter.attributes.ints != embedding.attributes.ints || whole_of(scatter.inputs[2]) != of_x ||
            !same_layout(graph_.layout(scatter.inputs[2]), graph_.layout(embedding.outputs[0])) ||
            graph_.layout(scatter.outputs[0]).shape != graph_.layout(table).shape)
            return false;
        // One that adds to zeros has a stand-in for them.
        const bool onto_zeros = scatter.op->variant;
        if (!onto_zeros && whole_of(scatter.inputs[0]) == of_x) return false;
        const Ref<Array> all_rows = new_array(graph_.layout(table).shape[0], i64);
        for (int64_t row = 0; row < all_rows->view.numel; ++row) all_rows->view.template as<int64_t>()[row] = row;
        scatter.inputs[1] = graph_.add_value({all_rows->view, all_rows});
        scatter.inputs[2] = gradient.outputs[1] = graph_.add_value({graph_.layout(table)});
        if (onto_zeros) scatter.inputs[0] = scatter.inputs[2];
        return true;
    }

    /// Whether one node at most reads the value or its views.
    bool has_one_reader(Id id, uint32_t& reader, int most_views = 8) const {
        const auto passes = [&](uint32_t at) {
            const Node& node = graph_.nodes[at];
            if (node.is_view()) return most_views > 0 && has_one_reader(node.outputs[0], reader, most_views - 1);
            return reader == at || std::exchange(reader, at) == no_id;
        };
        return !uses_.is_output(id) && std::all_of(uses_.readers(id).begin(), uses_.readers(id).end(), passes);
    }

    void give_table(Node& node, const Node& embedding, const View& tokens) const {
        node.fused = Ref<Fused>(new RecurrenceOnTable<OnDemand>(node, tokens));
        node.kind = Kind::fused;
        node.inputs[0] = embedding.inputs[0];
        node.inputs.push_back(embedding.inputs[1]);
    }

    Graph& graph_;
    const Uses uses_;
};

/// Remove dead nodes next.
REEL_ON_DEMAND void fuse_embedded_recurrences(Graph& graph) { EmbeddedRecurrenceFusion<>(graph).run(); }

} // namespace reel::detail::ir
