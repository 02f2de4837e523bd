#pragma once

#include <reel/optim/optimizer.hpp>

#include <algorithm>
#include <functional>

namespace reel {
namespace optim {

struct LBFGSOptions {
    double lr = 1;
    /// Limits for one `step`. The second is on calls of the closure; by default it is 5/4 of the first.
    int64_t max_iter = 20;
    std::optional<int64_t> max_eval = {};
    /// A step ends when no element of the gradient is larger, or when the loss or the parameters change by less.
    double tolerance_grad = 1e-7;
    double tolerance_change = 1e-9;
    int64_t history_size = 100;
    /// Searches along each direction for a length that meets the strong Wolfe conditions.
    bool strong_wolfe = false;
};

} // namespace optim

namespace detail {

/// What L-BFGS keeps between steps. Its tensors are vectors over all parameters.
struct Curvature {
    /// One move, what it did to the gradient, and the dot product of the two.
    struct Pair {
        Tensor move, change;
        double product = 0;
    };
    LeanVector<Pair> pairs;
    /// Undefined before the first iteration.
    Tensor last_move, last_gradient;
    /// The first guess at the inverse Hessian is this times the identity.
    double scale = 1;
};

Tensor lbfgs_step(const std::vector<Variable>& parameters, const optim::LBFGSOptions& options, Curvature& memory,
                  const std::function<Tensor()>& closure);

/// A template, so that it is compiled only by the programs that use it.
REEL_ON_DEMAND class LBFGS : public optim::Optimizer {
public:
    explicit LBFGS(const std::vector<Variable>& parameters, const optim::LBFGSOptions& options = {})
        : Optimizer("LBFGS", parameters, options.lr), options_(options) {
        const int64_t least = std::min({options.max_iter, options.max_eval.value_or(1), options.history_size});
        if (least < 1) fail("LBFGS", "max_iter, max_eval and history_size must be positive, but one is ", least);
        non_negative("LBFGS", "tolerance_grad", options.tolerance_grad);
        non_negative("LBFGS", "tolerance_change", options.tolerance_change);
    }

    /// Up to `max_iter` iterations. As in PyTorch, `closure` computes the loss, calls `backward` and returns the loss;
    /// the gradients are cleared before each call. Gives the first loss.
    Tensor step(const std::function<Tensor()>& closure) {
        if (tracer)
            fail("LBFGS", "a step cannot be traced, since it branches on losses; trace what its closure computes");
        options_.lr = lr();
        return lbfgs_step(parameters(), options_, memory_, closure);
    }
    /// The same for a function that only computes the loss.
    Tensor minimize(const std::function<Tensor()>& loss_of) {
        return step([&] {
            Tensor loss = loss_of();
            loss.backward();
            return loss;
        });
    }
    void step() override { fail("LBFGS", "evaluates the loss many times; call minimize([&] { return loss; })"); }

    void exchange(StateArchive& archive) override {
        Optimizer::exchange(archive);
        const auto vector = [&](const std::string& name, Tensor& value) {
            value = archive.like(name, archive.loading() ? flat_zeros() : value);
        };
        if (!archive.present("last_move", memory_.last_move.defined())) {
            memory_ = {};
            return;
        }
        vector("last_move", memory_.last_move);
        vector("last_gradient", memory_.last_gradient);
        archive("scale", memory_.scale);
        size_t count = memory_.pairs.size();
        archive("pairs", count);
        if (count > static_cast<size_t>(options_.history_size))
            archive.refuse("pairs", "is ", count, ", but the history_size is ", options_.history_size);
        memory_.pairs.resize(count);
        for (size_t i = 0; i < count; ++i) {
            vector(joined("pairs.", i, ".move"), memory_.pairs[i].move);
            vector(joined("pairs.", i, ".change"), memory_.pairs[i].change);
            archive(joined("pairs.", i, ".product"), memory_.pairs[i].product);
        }
    }

private:
    Tensor flat_zeros() const {
        int64_t size = 0;
        DType dtype = f32;
        for (const Variable& parameter : parameters())
            size += parameter.numel(), dtype = std::max(dtype, parameter.dtype());
        return zeros(size, dtype, parameters()[0].device());
    }

    optim::LBFGSOptions options_;
    Curvature memory_;
};

} // namespace detail

namespace optim {

/// Limited-memory BFGS, with PyTorch's arithmetic. It has one group, and reads losses and dot products on the host.
using LBFGS = detail::LBFGS<>;

} // namespace optim
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/optim/lbfgs_iteration.hpp>

namespace reel::detail {

REEL_BEGIN_OPS(LBFGS)
REEL_OP(Tensor) lbfgs_step(const std::vector<Variable>& parameters, const optim::LBFGSOptions& options,
                           Curvature& memory, const std::function<Tensor()>& closure) {
    if (!closure) fail("LBFGS", "the closure is empty");
    Objective<> objective(parameters, closure);
    const int64_t max_eval = options.max_eval.value_or(options.max_iter + options.max_iter / 4);
    LinePoint here = objective.evaluate();
    Tensor first_loss = objective.last_loss;
    // A NaN goes on into the parameters, as in PyTorch, and does not pass for convergence.
    for (int64_t iteration = 1; !(largest_element(here.gradient) <= options.tolerance_grad); ++iteration) {
        const bool is_first = !memory.last_move.defined();
        if (!is_first) remember(memory, here.gradient, options.history_size);
        const Tensor direction = descent_direction(memory, here.gradient);
        const double shortening = is_first ? std::min(1., 1 / sum(abs(here.gradient)).item<double>()) : 1;
        const double reach = largest_element(direction), loss_before = here.loss;
        double length = shortening * options.lr;
        memory.last_gradient = here.gradient;
        memory.last_move = length * direction;
        here = {0, here.loss, inner(here.gradient, direction), here.gradient};
        if (here.slope > -options.tolerance_change) break;

        objective.aim(direction);
        if (options.strong_wolfe) {
            here = WolfeSearch(objective, here, reach, max_eval - objective.evaluations).from(length);
            length = here.length;
            memory.last_move = length * direction;
        }
        objective.go(length);
        if (iteration == options.max_iter) break;
        if (!options.strong_wolfe) here = objective.evaluate();
        const double change = std::min(reach * length, std::abs(here.loss - loss_before));
        if (objective.evaluations >= max_eval || change <= options.tolerance_change) break;
    }
    return first_loss;
}
REEL_END_OPS(LBFGS)

} // namespace reel::detail
#endif
