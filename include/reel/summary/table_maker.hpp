// Fills a model's table by observing one call.
#pragma once

#include <reel/summary/kept_modules.hpp>
#include <reel/summary/multiply_adds.hpp>
#include <reel/summary/table_rows.hpp>

#include <map>

namespace reel::detail {

template <class OnDemand = void>
class TableMaker final : public Observer {
public:
    TableMaker(const nn::Module& model, const char* type) {
        add_rows(model, "", type, 0);
        for (const Variable& parameter : model.parameters()) {
            table_.trainable_parameters += parameter.is_frozen() ? 0 : parameter.numel();
            table_.parameter_bytes += parameter.value().layout().bytes();
        }
        Map<bool> counted;
        for (const auto& [name, buffer] : model.named_buffers())
            if (const Tensor value = buffer.value(); !std::exchange(counted[value.array().get()], true))
                table_.buffer_bytes += value.layout().bytes();
        kept_.keep(model);
    }

    Tensor observe(const Op& op, LeanSpan<const Tensor* const> inputs, const Attributes& attributes,
                   Overwrite overwrite) override {
        const Setting<Observer*> unobserved(observer, nullptr);
        Tensor result = apply(op, inputs, attributes, overwrite);
        if (pass_) return result;
        Call& call = calls_.back();
        call.last = result.shape();
        size_t owner = call.row;
        bool only_weights = true;
        for (const Tensor* input : inputs) {
            const size_t own = owner_of(*input, call.row);
            only_weights &= own != call.row || input->rank() == 0;
            owner = std::max(owner, own);
        }
        if (const int64_t count = multiply_adds(op.name, inputs, attributes, result.layout()))
            products_.push_back({call.row, owner, count});
        if (op.cpu && only_weights && owner != call.row) nodes_[owner].weights.push_back(result);
        return result;
    }

    void begin(const Span& span, Activity activity, const char*, const void* subject) override {
        if (activity == Activity::backward && !pass_) pass_ = &span;
        if (activity != Activity::module) return;
        const Setting<Observer*> unobserved(observer, nullptr);
        const auto& module = *static_cast<const nn::Module*>(subject);
        const size_t outer = calls_.empty() ? 0 : calls_.back().row;
        const auto [found, is_new] = rows_of_.try_emplace(&module.lineage());
        // One that a function has captured has no row, but must not change either.
        if (is_new) kept_.keep(module);
        const size_t row = choose(found->second, module, outer);
        const bool is_own = calls_.empty() || row != outer;
        calls_.push_back({&span, row, is_own});
        table_.rows[row].calls += is_own;
    }

    void end(const Span& span) noexcept override {
        if (&span == pass_) pass_ = nullptr;
        if (calls_.empty() || calls_.back().span != &span) return;
        Call call = std::move(calls_.back());
        calls_.pop_back();
        if (!call.outputs.empty()) call.last = call.outputs[0];
        if (!calls_.empty() && call.last) calls_.back().last = call.last;
        if (!call.is_own || std::exchange(nodes_[call.row].ended, true)) return;
        nodes_[call.row].last = call.last;
        table_.rows[call.row].outputs = std::move(call.outputs);
    }

    void output(const Tensor& x) override {
        if (x.defined()) calls_.back().outputs.push_back(x.shape());
    }

    bool needs_every_op() const override { return true; }

    Deferred<summary::Table, OnDemand> finish() {
        auto& rows = table_.rows;
        // A module that opens no scope is known by its parameters.
        for (const Product& product : products_)
            rows[rows[product.owner].calls == 0 ? product.owner : product.row].multiply_adds += product.count;
        for (size_t i = rows.size(); i-- > 0;) {
            if (i > 0) rows[nodes_[i].parent].multiply_adds += rows[i].multiply_adds;
            if (rows[i].outputs.empty() && nodes_[i].last) rows[i].outputs.push_back(*nodes_[i].last);
        }
        table_.parameters = rows[0].parameters;
        table_.multiply_adds = rows[0].multiply_adds;
        return std::move(table_);
    }

private:
    template <class T>
    using List = Deferred<std::vector<T>, OnDemand>;
    template <class T>
    using Map = Deferred<std::map<const void*, T>, OnDemand>;
    using MaybeShape = Deferred<std::optional<Shape>, OnDemand>;

    /// Beside each row.
    struct Node {
        nn::Module module;
        /// Its parts' rows come before `end`.
        size_t parent, end = 0;
        /// Its own parameters, and what was computed from them alone.
        List<Tensor> weights = {};
        bool ended = false;
        MaybeShape last = {};
    };
    struct Call {
        const Span* span;
        size_t row;
        /// False for a module without a row, and for a second scope of one call, as a layer's in a Sequential's.
        bool is_own;
        List<Shape> outputs = {};
        /// Of the tensor that it computed last, which stands in for outputs that it does not show.
        MaybeShape last = {};
    };
    struct Product {
        size_t row, owner;
        int64_t count;
    };

    void add_rows(const nn::Module& module, const std::string& path, const char* type, size_t parent) {
        const size_t row = nodes_.size();
        nodes_.push_back({module, parent});
        rows_of_[&module.lineage()].push_back(row);
        table_.rows.push_back({path, short_type_name(type), row > 0 ? table_.rows[parent].depth + 1 : 0});
        for (const Variable& parameter : module.parameters()) {
            table_.rows[row].parameters += parameter.numel();
            table_.rows[row].tied += listed_.contains(&parameter.leaf()) ? parameter.numel() : 0;
        }
        for (const auto& [name, parameter] : module.named_parameters()) {
            if (name.find('.') != name.npos) continue;
            nodes_[row].weights.push_back(parameter.value());
            listed_[&parameter.leaf()] = true;
        }
        module.for_each_part([&](const std::string& name, const nn::Module& part) {
            add_rows(part, row > 0 ? joined(path, '/', name) : name, part.lineage().type, row);
        });
        nodes_[row].end = nodes_.size();
    }

    /// Of a module's rows, the one that is called: within the caller's, and registered as this handle was.
    size_t choose(const List<size_t>& rows, const nn::Module& handle, size_t caller) const {
        size_t best = caller;
        int most = -1;
        for (const size_t row : rows) {
            const int fit = (row >= caller && row < nodes_[caller].end ? 2 : 0) +
                            (nodes_[row].module.membership().is(handle.membership()) ? 1 : 0);
            if (fit > most) best = row;
            most = std::max(most, fit);
        }
        return best;
    }

    /// The first of `row` and its parts that has `x` among its weights, or as a view of one; otherwise `row`.
    size_t owner_of(const Tensor& x, size_t row) const {
        const auto address = [](const Tensor& y) { return reinterpret_cast<uintptr_t>(y.layout().data); };
        for (size_t at = row; at < nodes_[row].end; ++at)
            for (const Tensor& weight : nodes_[at].weights)
                if (address(x) - address(weight) < static_cast<uintptr_t>(weight.layout().bytes())) return at;
        return row;
    }

    KeptModules<OnDemand> kept_;
    Deferred<summary::Table, OnDemand> table_;
    List<Node> nodes_;
    Map<List<size_t>> rows_of_;
    Map<bool> listed_;
    List<Call> calls_;
    List<Product> products_;
    /// The outermost backward pass, whose ops are not counted.
    const Span* pass_ = nullptr;
};

} // namespace reel::detail
