// Puts off the product that gives a weight's gradient until the optimizer's step, whose rule becomes its epilogue.
#pragma once

#include <reel/core/tape.hpp>
#include <reel/graph/checks.hpp>
#include <reel/graph/fusion/followed_op.hpp>
#include <reel/graph/uses.hpp>

namespace reel::detail::ir {

/// An effect, before which variables get gradients that are still pending. The operands are the products' inputs.
REEL_ON_DEMAND class StepWithProducts final : public Fused {
public:
    struct Product {
        const Op* op;
        Attributes attributes;
        size_t input_count;
        Ref<TapeNode> variable;
        Write write;
        View layout;

        Leaf& leaf() const { return static_cast<Leaf&>(*variable); }
    };

    StepWithProducts(const Ref<Effect>& step, LeanVector<Product> products)
        : Fused(step->name, Effect::Variables::updated), step_(step), products_(std::move(products)) {}

    void run(LeanSpan<const View* const> operands) const override {
        const LeanVector<Job> jobs(products_.size());
        // However the step ends, no gradient stays pending.
        const auto finish_all = [&] {
            for (const Product& product : products_) product.leaf().finish_gradient();
        };
        try {
            for (size_t i = 0; i < jobs.size(); ++i) {
                jobs[i].start(products_[i], operands.first(products_[i].input_count));
                operands = operands.subspan(products_[i].input_count);
            }
            run_effect(*step_, {});
        } catch (...) {
            finish_all();
            throw;
        }
        finish_all();
    }

private:
    class Job {
    public:
        void start(const Product& product, LeanSpan<const View* const> inputs) {
            Leaf& leaf = product.leaf();
            require_as_traced(leaf, product.layout);
            gradient_ = new_array(product.layout.shape, product.layout.dtype);
            product_ = &product;
            inputs_ = inputs;
            if (product.write == Write::add_to_gradient && leaf.gradient) {
                (*this)(nullptr);
                return write(leaf, product.write, Tensor(std::move(gradient_)));
            }
            write(leaf, Write::gradient, Tensor(gradient_));
            leaf.pending = &(pending_ = PendingGradient(*this));
        }
        void operator()(const Epilogue* epilogue) const {
            product_->op->cpu({product_->op->name, inputs_, product_->attributes, epilogue}, gradient_->view);
        }

    private:
        const Product* product_ = nullptr;
        LeanSpan<const View* const> inputs_;
        Ref<Array> gradient_;
        PendingGradient pending_;
    };

    const Ref<Effect> step_;
    const LeanVector<Product> products_;
};

template <class OnDemand = void>
class UpdateFusion {
public:
    explicit UpdateFusion(Graph& graph) : graph_(graph), uses_(graph), dropped_(graph.nodes.size()) {}

    void run() {
        for (uint32_t position = 0; position < graph_.nodes.size(); ++position)
            if (const Node& node = graph_.nodes[position]; node.kind == Kind::effect && node.inputs.empty() &&
                                                           node.outputs.empty() && consequences_of(node).changes_values)
                fuse_into(position);
        remove_nodes(graph_, dropped_);
    }

private:
    using Step = StepWithProducts<OnDemand>;

    /// Takes the writes before the step that nothing in between could notice.
    void fuse_into(uint32_t step) {
        Node fused{.kind = Kind::fused, .scope = graph_.nodes[step].scope};
        LeanVector<typename Step::Product> products;
        Index touched;
        for (uint32_t position = step; position-- > 0;) {
            const Node& node = graph_.nodes[position];
            if (node.kind == Kind::op || node.kind == Kind::read_value) continue;
            if (!node.variable) break;
            if (!touched.try_emplace(key_of(node.variable.get()), 0).second || !writes_a_large_product(node)) continue;
            const uint32_t source = uses_.producer(node.inputs[0]);
            const Node& product = graph_.nodes[source];
            for (const Id id : product.inputs) fused.inputs.push_back(id);
            products.push_back({product.op, product.attributes, product.inputs.size(), node.variable, node.write,
                                graph_.layout(node.inputs[0])});
            dropped_[position] = dropped_[source] = true;
        }
        if (products.empty()) return;
        fused.fused = Ref<Fused>(new Step(graph_.nodes[step].effect, std::move(products)));
        graph_.nodes[step] = std::move(fused);
    }

    /// Where the factors are much larger than the weight, it is they that should be used while they are in cache.
    bool writes_a_large_product(const Node& node) const {
        constexpr int64_t fewest_elements = 2048;
        const bool sets_or_adds = node.write == Write::gradient || node.write == Write::add_to_gradient;
        if (node.kind != Kind::write || !sets_or_adds || node.inputs.size() != 1) return false;
        const Id gradient = node.inputs[0];
        if (uses_.producer(gradient) == no_id || uses_.sole_reader(gradient) == no_id) return false;
        const Node& product = graph_.nodes[uses_.producer(gradient)];
        const View& layout = graph_.layout(gradient);
        if (!runs_epilogue(graph_, product) || product.outputs.size() > 1 || !layout.contiguous ||
            layout.numel < fewest_elements)
            return false;
        int64_t factors = 0;
        for (const Id id : product.inputs) factors += graph_.layout(id).numel;
        return factors <= 2 * layout.numel;
    }

    Graph& graph_;
    const Uses uses_;
    const LeanVector<bool> dropped_;
};

REEL_ON_DEMAND void fuse_updates(Graph& graph) { UpdateFusion<>(graph).run(); }

} // namespace reel::detail::ir
