// The parts of an L-BFGS iteration, over one vector of all parameters.
#pragma once

#include <reel/ops/clamp.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/products.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/optim/line_search.hpp>

namespace reel::detail {

REEL_ON_DEMAND double inner(const Tensor& a, const Tensor& b) { return dot(a, b).item<double>(); }
REEL_ON_DEMAND double largest_element(const Tensor& x) { return x.numel() > 0 ? max(abs(x)).item<double>() : 0; }

/// The closure as a function of that vector.
template <class Closure = std::function<Tensor()>>
class Objective {
public:
    Tensor last_loss;
    int64_t evaluations = 0;

    Objective(const std::vector<Variable>& parameters, const Closure& closure)
        : parameters_(parameters), closure_(closure) {}

    /// At the parameters' current values.
    LinePoint evaluate() {
        for (const Variable& parameter : parameters_) parameter.zero_grad();
        const Setting<bool> tracking(recording, true);
        last_loss = closure_().detach();
        ++evaluations;
        std::vector<Tensor> gradients;
        const Variable* reached = nullptr;
        for (const Variable& parameter : parameters_) {
            gradients.push_back(reshape(parameter.grad(), parameter.numel()));
            if (parameter.has_grad()) reached = &parameter;
        }
        if (!reached) fail("LBFGS", "the closure gave no parameter a gradient; call backward() in it, or use minimize");
        // The search branches on the loss, so all ranks need the same.
        if (const auto combine = loss_of_all_ranks.load()) last_loss = combine(last_loss, reached->leaf());
        return {0, last_loss.item<double>(), 0, cat(gradients)};
    }

    /// Lays a line from the current values.
    void aim(const Tensor& direction) {
        direction_ = direction;
        origin_.clear();
        for (const Variable& parameter : parameters_) origin_.push_back(parameter.value());
    }

    void go(double length) const {
        int64_t start = 0;
        for (size_t i = 0; i < origin_.size(); start += origin_[i++].numel()) {
            const Tensor part = reshape(narrow(direction_, 0, start, origin_[i].numel()), origin_[i].shape());
            if (!parameters_[i].is_frozen()) parameters_[i].assign(origin_[i] + length * part);
        }
    }

    /// A point on the line. If the closure throws there, the parameters go back to the line's start.
    LinePoint operator()(double length) try {
        go(length);
        const LinePoint point = evaluate();
        return {length, point.loss, inner(point.gradient, direction_), point.gradient};
    } catch (...) {
        for (size_t i = 0; i < origin_.size(); ++i) parameters_[i].assign(origin_[i]);
        throw;
    }

private:
    const std::vector<Variable>& parameters_;
    const Closure& closure_;
    std::vector<Tensor> origin_;
    Tensor direction_;
};

/// Adds the last move to the history, unless the loss did not curve upwards along it.
template <class Memory>
void remember(Memory& memory, const Tensor& gradient, int64_t history_size) {
    const Tensor change = gradient - memory.last_gradient;
    const double product = inner(change, memory.last_move);
    if (!(product > 1e-10)) return;
    memory.scale = product / inner(change, change);
    auto& pairs = memory.pairs;
    if (std::ssize(pairs) == history_size) {
        std::move(pairs.begin() + 1, pairs.end(), pairs.begin());
        pairs.pop_back();
    }
    pairs.push_back({memory.last_move, change, product});
}

/// Minus the estimated inverse Hessian times the gradient, by the two-loop recursion.
template <class Memory>
Tensor descent_direction(const Memory& memory, const Tensor& gradient) {
    const auto& pairs = memory.pairs;
    const LeanVector<double> shares(pairs.size());
    Tensor direction = -gradient;
    for (size_t i = pairs.size(); i-- > 0;) {
        shares[i] = inner(pairs[i].move, direction) / pairs[i].product;
        direction -= shares[i] * pairs[i].change;
    }
    direction *= memory.scale;
    for (size_t i = 0; i < pairs.size(); ++i)
        direction += (shares[i] - inner(pairs[i].change, direction) / pairs[i].product) * pairs[i].move;
    return direction;
}

} // namespace reel::detail
