// Listens to the library while a function is traced. No variable or mode really changes meanwhile: each read and write
// becomes a node.
#pragma once

#include <reel/core/effect.hpp>
#include <reel/graph/builder.hpp>
#include <reel/graph/constants.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/compare.hpp>

namespace reel::detail::ir {

struct ModeSwitch final : Effect {
    Ref<Bit> bit;
    bool on;

    ModeSwitch(const Ref<Bit>& mode, bool value) : Effect("set_mode", Variables::untouched), bit(mode), on(value) {}
    Tensor run(LeanSpan<const Tensor>) const override {
        bit->on = on;
        return {};
    }
};

REEL_ON_DEMAND class Recorder final : public Builder, public Tracer {
public:
    /// A call, branch or loop is part of the trace that is under way.
    Recorder(std::string name, Role role)
        : Builder(std::move(name), role), parent_(role >= Role::call ? &active() : nullptr),
          root_(parent_ ? parent_->root_ : *this), depth_(parent_ ? parent_->depth_ + 1 : 0),
          first_switch_(parent_ ? root_.switches_.size() : 0) {
        require_nesting(depth_);
    }

    static Recorder& active() { return static_cast<Recorder&>(*tracer); }
    Recorder& root() const { return root_; }

    /// Nodes of the enclosing trace's tape that a pass has gone through.
    LeanVector<Ref<TapeNode>> spent_outside;
    /// Whether it asked the enclosing trace about a gradient.
    bool asked_outside = false;
    /// Grows whenever a mode changes.
    size_t switch_count() const { return root_.switches_.size(); }

    void add_node(Node node) {
        subgraphs += node.functions[0] ? 1 : 0;
        const Consequences consequences = consequences_of(node);
        if (node.kind != Kind::write) {
            value_era_ += consequences.changes_values;
            gradient_era_ += consequences.changes_gradients;
        }
        append(std::move(node));
    }

    Ref<Function> finish(LeanSpan<const Tensor> results) {
        if (role_ >= Role::branch) require_modes_restored();
        for (const Effect* effect : watched_)
            if (!effect->alive->on)
                fail("trace", "the ", effect->name, " ends or changes inside the traced function; make it outside");
        cells_ = {};
        if (role_ == Role::outermost) refuse_escapes(results, std::exchange(made_, {}));
        return build(results);
    }

    /// Once the results have gone too.
    void guard_constants(Function& finished) { constants_.add_guards(finished.guards); }

    void add_op(const Op& op, LeanSpan<const Tensor* const> inputs, const Attributes& attributes, Overwrite overwrite,
                const Tensor& result) override {
        Node node{.kind = Kind::op, .op = &op, .attributes = attributes, .overwrite = overwrite, .round = round};
        const size_t given = inputs.size() - op.byproducts;
        for (const Tensor* input : inputs.first(given)) add_input(node, *input);
        const bool starts_inside = !op.cpu && result.numel() > 0;
        adopt_output(node, result, starts_inside ? result.layout().data - inputs[0]->layout().data : 0);
        // An empty one may stand for several.
        for (const Tensor* byproduct : inputs.subspan(given))
            byproduct->numel() > 0 ? adopt_output(node, *byproduct) : void(add_output(node, byproduct->layout()));
        add_node(std::move(node));
    }

    Tensor add_effect(Ref<Effect> effect, LeanSpan<const Tensor> inputs, const View* result) override {
        if (effect->alive) {
            root_.function().guards.modes.push_back({effect->alive, true});
            watched_.push_back(effect.get());
        }
        Node node{.kind = Kind::effect, .effect = std::move(effect)};
        for (const Tensor& input : inputs) add_input(node, input.detach());
        Tensor output = result ? add_output(node, *result) : Tensor();
        add_node(std::move(node));
        return output;
    }

    Ref<Array> stand_in_for(const Ref<Array>& array) override {
        return root_.role_ == Role::outermost ? root_.constants_.stand_in_for(array) : array;
    }

    Tensor apply_to_stand_ins(const Op& op, LeanSpan<const Tensor* const> inputs, const Attributes& attributes,
                              Overwrite overwrite) override {
        const auto given = inputs.first(inputs.size() - op.byproducts);
        const auto needs_one = [](const Tensor* x) { return x->defined() && Constants::needs_stand_in(*x->array()); };
        if (root_.role_ != Role::outermost || std::none_of(given.begin(), given.end(), needs_one)) return {};
        const LeanVector<Tensor> stand_ins(inputs.size());
        const Scratch<const Tensor*> pointers(std::ssize(inputs));
        for (size_t i = 0; i < inputs.size(); ++i) {
            pointers.data()[i] = inputs[i];
            if (i < given.size() && needs_one(inputs[i]))
                pointers.data()[i] = &(stand_ins[i] = Tensor(stand_in_for(inputs[i]->array()), inputs[i]->node()));
        }
        return apply(op, {pointers.data(), inputs.size()}, attributes, overwrite);
    }

    void note_new(const Ref<TapeNode>& leaf) override {
        if (root_.role_ == Role::outermost) root_.made_.push_back(leaf);
    }

    bool stands_in_for(const Leaf& leaf) override { return is_outer(leaf); }

    const Ref<Array>& value(Leaf& leaf) override {
        if (!root_.is_outer(leaf)) return leaf.value;
        Cells& cells = cells_of(leaf);
        if (!cells.value || cells.value_era != value_era_) {
            cells.value = read(Kind::read_value, leaf).array();
            cells.value_era = value_era_;
        }
        return cells.value;
    }

    Tensor gradient(Leaf& leaf) override {
        const View& like = leaf.value->view;
        const bool is_local = !root_.is_outer(leaf);
        if (is_local && leaf.gradient) return Tensor(leaf.gradient);
        if (is_local || cells_of(leaf).known == Known::absent) return zeros(like.shape, like.dtype, like.device);
        Cells& cells = cells_of(leaf);
        return cells.gradient.defined() ? cells.gradient : cells.gradient = read(Kind::read_gradient, leaf);
    }

    bool has_gradient(Leaf& leaf, bool surely) override {
        if (!root_.is_outer(leaf)) return static_cast<bool>(leaf.gradient);
        const Known known = cells_of(leaf).known;
        if (known == Known::absent || known == Known::present || !surely) return known != Known::absent;
        if (known == Known::unsure || role_ == Role::loop)
            fail("has_grad", "cannot be traced here, since it depends on a cond, while_loop, call, hook or optimizer "
                             "of your own; use grad(), which is zeros if there is no gradient");
        asked_outside = true;
        if (parent_) return parent_->has_gradient(leaf, true);
        return (guard_of(leaf).had_gradient = leaf.gradient ? 1 : 0) == 1;
    }

    void write(Leaf& leaf, Write what, const Tensor& x, const Ref<Array>& condition) override {
        if (!root_.is_outer(leaf))
            fail("trace", "a branch, loop body or named function cannot change a variable that was made inside the "
                          "trace, or run backward() to a tracked argument; return the values, or use grad()");
        Cells& cells = cells_of(leaf);
        if (what == Write::value) {
            cells.value = {};
        } else {
            if (what == Write::replace_gradient && cells.known == Known::absent) return;
            const bool sets = (what == Write::add_to_gradient && cells.known == Known::absent) ||
                              (what == Write::replace_gradient && cells.known == Known::present);
            if (sets) what = Write::gradient;
            const Setting<AssignmentWatch*> unwatched(assignment_watch, nullptr); // the cells are not the program's
            cells.gradient = what == Write::gradient && !condition ? x.detach() : Tensor();
            if (what != Write::replace_gradient && !(condition && cells.known == Known::present))
                cells.known = condition ? Known::unsure : x.defined() ? Known::present : Known::absent;
        }
        Node node{.kind = Kind::write, .variable = handle_to(leaf), .write = what};
        if (x.defined()) add_input(node, x.detach());
        if (condition) add_input(node, Tensor(condition));
        add_node(std::move(node));
    }

    bool flag(const Ref<Bit>& bit) override { return root_.modes_[root_.mode_of(bit, true)].on; }

    void set_flag(const Ref<Bit>& bit, bool on) override {
        const uint32_t mode = root_.mode_of(bit, parent_ != nullptr);
        if (std::exchange(root_.modes_[mode].on, on) != on) root_.switches_.push_back(mode);
        add_effect(Ref<Effect>(new ModeSwitch(bit, on)), {}, nullptr);
    }

    void pass_at(const TapeNode* node) override { name_after(node); }

    bool may_spend(const Ref<TapeNode>& node) override {
        if (!parent_ || !is_outer(*node)) return true;
        spent_outside.push_back(node);
        return false;
    }

    void note_presence(Ref<Array>& total, bool is_first, const Ref<Array>& upstream, const Ref<Array>& edge) override {
        // For booleans, a product is "and" and a sum is "or".
        const Ref<Array> own = upstream && edge ? (Tensor(upstream) * Tensor(edge)).array()
                               : upstream       ? upstream
                                                : edge;
        if (total.get() == own.get()) return;
        total = is_first ? own : total && own ? (Tensor(total) + Tensor(own)).array() : Ref<Array>();
    }

    void mask(Tensor& gradient, const Ref<Array>& present) override {
        if (!present || gradient.numel() == 0) return;
        gradient = where(Tensor(present).to(gradient.device()), gradient, 0);
        if (gradient.node()) gradient.node()->ensure_extras().is_mask = true;
    }

private:
    /// Whether a variable has a gradient at this point of every call.
    enum class Known : std::uint8_t { as_at_the_start, absent, present, unsure };

    /// What is known of a variable. An era ends with each node that may change any variable.
    struct Cells {
        Ref<Array> value = {};
        Tensor gradient = {};
        Known known = Known::as_at_the_start;
        uint32_t value_era = 0, gradient_era = 0;
    };

    static Ref<TapeNode> handle_to(Leaf& leaf) {
        leaf.retain();
        return Ref<TapeNode>(&leaf);
    }

    Guards::State& guard_of(Leaf& leaf) {
        LeanVector<Guards::State>& states = root_.function().guards.states;
        const auto [entry, is_new] = root_.guarded_.try_emplace(leaf.sequence, states.size());
        if (is_new) states.push_back({handle_to(leaf), leaf.version});
        return states[entry->second];
    }

    Cells& cells_of(Leaf& leaf) {
        const auto [entry, is_new] = cells_at_.try_emplace(leaf.sequence, cells_.size());
        if (is_new) {
            guard_of(leaf);
            cells_.push_back({});
        }
        Cells& cells = cells_[entry->second];
        if (std::exchange(cells.gradient_era, gradient_era_) != gradient_era_) {
            cells.gradient = {};
            cells.known = Known::unsure;
        }
        return cells;
    }

    Tensor read(Kind kind, Leaf& leaf) {
        Node node{.kind = kind, .variable = handle_to(leaf)};
        const View& like = leaf.value->view;
        Tensor value = add_output(node, View(like.shape, like.dtype, nullptr, like.device));
        add_node(std::move(node));
        return value;
    }

    /// A mode that is set before it is read need not be guarded.
    uint32_t mode_of(const Ref<Bit>& bit, bool is_read) {
        const auto [entry, is_new] = modes_at_.try_emplace(key_of(bit.get()), modes_.size());
        if (is_new) modes_.push_back({bit, bit->on});
        if (is_new && is_read) function().guards.modes.push_back(modes_.back());
        return entry->second;
    }

    void require_modes_restored() const {
        if (switch_count() == first_switch_) return;
        const LeanVector<bool> differs(root_.modes_.size());
        for (const uint32_t mode : LeanSpan<const uint32_t>(root_.switches_).subspan(first_switch_))
            differs[mode] = !differs[mode];
        if (std::find(differs.begin(), differs.end(), true) != differs.end())
            fail("trace", "a branch or loop body must leave train(), eval() and freeze() as it found them");
    }

    const Span span_{Activity::tracing, "record"};
    Recorder* const parent_;
    Recorder& root_;
    const int depth_;
    const size_t first_switch_;
    const Setting<uint32_t> numbering_{current_trace, root_.number()};
    LeanVector<Cells> cells_;
    Index cells_at_;
    uint32_t value_era_ = 0, gradient_era_ = 0;
    LeanVector<const Effect*> watched_;

    // Only the root's are used.
    Constants constants_;
    LeanVector<Ref<TapeNode>> made_;
    Index guarded_, modes_at_;
    LeanVector<Guards::Mode> modes_;
    /// The modes in the order of their changes.
    LeanVector<uint32_t> switches_;
};

} // namespace reel::detail::ir
