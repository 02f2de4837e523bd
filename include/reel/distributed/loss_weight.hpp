// Reads from the tape how many items a loss averages over, which is the weight of this rank's gradient. Where a loss
// leaves that open and the ranks differ, `conflict` says so, and nothing is guessed.
#pragma once

#include <reel/core/apply.hpp>
#include <reel/core/primitives.hpp>
#include <reel/ops/compare.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/shape.hpp>

#include <cmath>
#include <unordered_set>

namespace reel::detail::ranks {

/// What one backward pass counts for. It travels in an announcement.
struct Weight {
    // NOLINTNEXTLINE(performance-enum-size): no padding may travel
    enum Kind : std::uint64_t { means, sums, given, unreadable };

    double items = 1;
    Kind kind = given;
    /// How many reductions of the batch the loss has, a digest of their counts' ratios, and their largest factor.
    double terms = 0, proportions = 0, factor = 0;

    bool is_empty() const { return items == 0 && proportions == 0; }
};

inline bool nearly_equal(double a, double b) {
    return a == b || std::abs(a - b) <= 1e-6 * std::min(std::abs(a), std::abs(b));
}

/// Null if weighting the two by their items gives the gradient of both batches together.
inline const char* conflict(const Weight& a, const Weight& b) {
    if (a.is_empty() || b.is_empty()) return nullptr;
    if ((a.kind == Weight::given) != (b.kind == Weight::given)) return "only one of them was given a weight";
    const bool same_items = nearly_equal(a.items, b.items), has_sums = a.kind == Weight::sums || b.kind == Weight::sums;
    if (has_sums && !same_items) return "the batches differ in size, and the loss is not plainly a mean";
    if (a.terms != b.terms && !same_items) return "the batches differ in size, and the losses in their terms";
    if (a.terms == b.terms && !nearly_equal(a.proportions, b.proportions))
        return "the terms of the loss average over numbers of items that are not in proportion";
    if (!nearly_equal(a.factor, b.factor) && (has_sums || !same_items || a.terms != b.terms))
        return "the losses are multiplied by different numbers, which may be weights already";
    return nullptr;
}

/// The reductions in a loss, and the numbers between them and it. In a trace those are known only on each call.
class LossForm {
public:
    /// Appends to `numbers` the scalars that `weight` needs. `is_parameter(node)` tells a penalty from the batch's
    /// terms.
    LossForm(const Node& loss, std::vector<Tensor>& numbers, const std::function<bool(const Node&)>& is_parameter) {
        Reader{*this, numbers, is_parameter}.read(loss);
    }

    Weight weight(LeanSpan<const Tensor> numbers) const {
        if (is_unreadable_) return {.kind = Weight::unreadable};
        Weight result{.kind = Weight::means, .terms = static_cast<double>(terms_.size())};
        const auto number = [&](int at) { return at < 0 ? 1 : std::abs(numbers[at].item<double>()); };
        std::vector<double> products, counts;
        const auto product = [&](int at) { return at < 0 ? 1 : products[at]; };
        for (const Factor& factor : factors_)
            products.push_back(std::pow(number(factor.number), factor.power) * product(factor.outer));
        for (const Term& term : terms_) {
            const bool is_sum = term.count < 0 && term.inner_counts < 0;
            if (is_sum) result.kind = Weight::sums;
            counts.push_back(is_sum || term.elements == 0 ? term.elements
                                                          : number(term.count) * product(term.inner_counts));
            result.factor = std::max(result.factor, product(term.factor));
        }
        if (counts.empty()) return result;
        result.items = std::ranges::min(counts);
        for (const double count : counts)
            result.proportions += count == result.items ? 0 : std::log(count / result.items);
        if (!std::isfinite(result.items)) result.kind = Weight::unreadable;
        return result;
    }

private:
    // An int is a position in `numbers` or in `factors_`, or -1 for none.
    struct Factor {
        int number, power, outer;
    };
    struct Term {
        int count, factor;
        double elements;
        /// The product of the counts of the means that it reduces further. With neither count, it is no mean.
        int inner_counts = -1;
    };

    struct Reader {
        LossForm& form;
        std::vector<Tensor>& numbers;
        const std::function<bool(const Node&)>& is_parameter;

        /// A node, and what lies between it and the loss. The divisor that is nearest to a sum is its count.
        struct Path {
            const Node* node;
            int divisor, factor;
        };

        void read(const Node& loss) {
            std::unordered_set<const Node*> seen;
            for (std::vector<Path> open{{&loss, -1, -1}}; !open.empty();) {
                Path path = open.back();
                open.pop_back();
                const Node& node = *path.node;
                if (!node.op || !seen.insert(&node).second) continue;
                if (is(node, "result") || node.spent || (node.extras && node.extras->recompute && !tracer)) {
                    form.is_unreadable_ = true; // a traced call or a checkpoint
                } else if (const Node* const stack = stack_summed_by(node)) {
                    for (const Edge& edge : edges_of(*stack))
                        if (edge.source) open.push_back({edge.source.get(), path.divisor, path.factor});
                } else if (reduces(node)) {
                    if (reads_batch(node)) add_term(path);
                } else {
                    if (const Tensor divisor = divisor_of(node); divisor.defined()) {
                        path.factor = add_factor(path.divisor, -1, path.factor);
                        path.divisor = add_number(divisor);
                    }
                    for (const Edge& edge : edges_of(node))
                        if (is(node, "mul") && !edge.source && edge.saved)
                            path.factor = add_factor(add_number(Tensor(edge.saved)), 1, path.factor);
                    for (const Edge& edge : edges_of(node))
                        if (edge.source) open.push_back({edge.source.get(), path.divisor, path.factor});
                }
            }
        }

        void add_term(const Path& path) {
            const Node& node = *path.node;
            // A loss that is not a single number is summed by its upstream gradient.
            const Node& summed = elements_of(node) == 1 ? largest_source(node) : node;
            Term term{path.divisor, path.factor, static_cast<double>(elements_of(summed))};
            if (const Node& classes = is(node, "sum") ? summed : node; averages_labels(classes)) {
                if (!edges_of(classes)[1].saved) return void(form.is_unreadable_ = true);
                term.factor = add_factor(path.divisor, -1, path.factor);
                term.count = add_number(count_labels(classes));
            } else {
                add_inner_means(term, summed);
                // As in sum(losses / n).
                if (term.count < 0 && term.inner_counts < 0 && divisor_of(summed).defined())
                    term.count = add_number(divisor_of(summed));
            }
            // Sums over one divisor are one term, of which the ranks may have different numbers.
            const auto shares_divisor = [&](const Term& other) {
                return term.count >= 0 && other.count == term.count && other.factor == term.factor &&
                       other.inner_counts == term.inner_counts;
            };
            if (const auto other = std::ranges::find_if(form.terms_, shares_divisor); other != form.terms_.end())
                other->elements += term.elements;
            else
                form.terms_.push_back(term);
        }

        /// As in mean(weights * mean(losses, 0)), where the last reduction does not see the batch.
        void add_inner_means(Term& term, const Node& summed) {
            Tensor divisor;
            for (const Node* node = &summed; node; node = operand_of(*node)) {
                if (const Tensor number = divisor_of(*node); number.defined() && number.rank() == 0) divisor = number;
                if (!is(*node, "sum")) continue;
                term.elements = static_cast<double>(elements_of(largest_source(*node)));
                if (divisor.defined())
                    term.inner_counts = add_factor(add_number(std::exchange(divisor, {})), 1, term.inner_counts);
            }
        }

        /// As in mean(stack(losses)), whose terms are those losses.
        const Node* stack_summed_by(const Node& sum) const {
            const Node* node = is(sum, "sum") ? &sum : nullptr;
            while (node && !is(*node, "stack")) node = operand_of(*node);
            return node && node->shape.rank() == 1 ? node : nullptr;
        }

        /// Of a sum or of arithmetic, the only source, or the only one that reads the batch.
        const Node* operand_of(const Node& node) const {
            constexpr const char* passable[] = {"sum", "add", "sub", "neg", "mul", "div", "reshape"};
            if (std::ranges::none_of(passable, [&](const char* id) { return is(node, id); })) return nullptr;
            const Node* const first = edges_of(node)[0].source.get();
            const Node* const second = node.input_count > 1 ? edges_of(node)[1].source.get() : nullptr;
            if (!first || !second) return first ? first : second;
            const bool is_first = reads_batch(*first);
            return is_first == reads_batch(*second) ? nullptr : is_first ? first : second;
        }

        /// Whether anything but parameters and numbers goes into it.
        bool reads_batch(const Node& top) const {
            std::unordered_set<const Node*> seen;
            for (std::vector<const Node*> open{&top}; !open.empty();) {
                const Node& node = *open.back();
                open.pop_back();
                if (!node.op && !is_parameter(node)) return true;
                if (!node.op || !seen.insert(&node).second) continue;
                if (node.extras && (node.extras->gradients || node.extras->recompute)) return true;
                for (const Edge& edge : edges_of(node)) {
                    if (edge.source)
                        open.push_back(edge.source.get());
                    else if (edge.saved ? edge.saved->view.rank() > 0 : node.shape != largest_source(node).shape)
                        return true;
                }
            }
            return false;
        }

        int add_number(const Tensor& number) {
            numbers.push_back(number);
            return static_cast<int>(numbers.size()) - 1;
        }
        int add_factor(int number, int power, int outer) {
            if (number < 0) return outer;
            form.factors_.push_back({number, power, outer});
            return static_cast<int>(form.factors_.size()) - 1;
        }
    };

    static LeanSpan<Edge> edges_of(const Node& node) { return const_cast<Node&>(node).edges(); }
    static bool is(const Node& node, std::string_view id) { return node.op && node.op->name == id; }
    static int64_t elements_of(const Node& node) { return node.shape.product(0, node.shape.rank()); }

    static const Node& largest_source(const Node& node) {
        const Node* largest = nullptr;
        for (const Edge& edge : edges_of(node))
            if (edge.source && (!largest || elements_of(*edge.source) > elements_of(*largest)))
                largest = edge.source.get();
        return *(largest ? largest : &node);
    }

    static bool reduces(const Node& node) {
        const Node& source = largest_source(node);
        return is(node, "sum") || elements_of(node) != 1 || elements_of(source) != 1 ||
               (node.op->cpu && source.shape.rank() > node.shape.rank());
    }

    /// If it divides by one untracked number.
    static Tensor divisor_of(const Node& node) {
        if (!is(node, "div") || node.input_count != 2) return {};
        const Edge& edge = edges_of(node)[1];
        return !edge.source && edge.saved && edge.saved->view.numel == 1 ? Tensor(edge.saved) : Tensor();
    }

    // The inputs and attributes are those of ops/class_targets.hpp.
    static bool averages_labels(const Node& node) {
        if (!(is(node, "cross_entropy") || is(node, "nll_loss")) || node.attributes.ints.rank() < 4) return false;
        const Ref<Array>& targets = edges_of(node)[1].saved;
        return node.attributes.ints[1] && !(targets && is_floating(targets->view.dtype));
    }
    static Tensor count_labels(const Node& node) {
        const Tensor labels = flatten(Tensor(edges_of(node)[1].saved)).to(i64),
                     kept = labels != node.attributes.ints[0];
        if (!node.attributes.ints[3]) return sum(kept);
        return sum(index_select(Tensor(edges_of(node)[2].saved), 0, labels * kept).to(f64) * kept);
    }

    std::vector<Factor> factors_;
    std::vector<Term> terms_;
    bool is_unreadable_ = false;
};

} // namespace reel::detail::ranks
