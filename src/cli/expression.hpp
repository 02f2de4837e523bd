// The `{{ }}` expressions in a spec's values.
#pragma once

#include "node.hpp"

namespace reel::cli {

/// The names that a loop or a template defines, and those around it.
struct Scope {
    Node names;
    const Scope* outer = nullptr;
};

/// Sees the names of a scope, the keys of the spec's `settings`, and its sections.
class Evaluator {
public:
    explicit Evaluator(Node spec) : spec_(std::move(spec)) {}

    /// `node` with all the expressions in it replaced. One that is all of a text keeps its type.
    Node operator()(const Node& node, const Scope* scope = nullptr);
    /// The same, but leaves the values inside lists and maps alone.
    Node shallow(const Node& node, const Scope* scope = nullptr);

private:
    class Step;
    Node value_of(const struct Term& term, const Scope* scope);
    Node reference(const Term& term, const Scope* scope);
    Node look_up(const std::string& name, const Scope* scope);

    Node spec_;
    int64_t steps_ = 0;
    int depth_ = 0;
};

/// As in Python: not null, false, zero or empty.
bool is_true(const Node& node);
/// Applies an operator, a filter or a function.
Node apply_operation(const std::string& name, const std::vector<Node>& operands);
std::string to_json(const Node& node, int indent = -1);

} // namespace reel::cli
