// Checks gradients against central differences, in f64.
#pragma once

#include <reel/autograd/derivatives.hpp>
#include <reel/core/variable.hpp>

namespace reel {

struct GradcheckOptions {
    /// The step of the differences.
    double eps = 1e-6;
    /// An entry passes if |gradient - difference| <= atol + rtol |difference|.
    double atol = 1e-5, rtol = 1e-3;
    /// With 2, the gradient's own gradient is checked too, and so on.
    int order = 1;
    /// Whether a mismatch is an error that gives the entry and both values, or a result of false.
    bool raise_exception = true;
};

namespace detail {

/// Names no argument type, since trying a generic lambda on the wrong one is a hard error.
template <class F>
concept NeedsArguments = !std::invocable<F>;

bool gradcheck_variables(const std::function<Tensor()>& f, const std::vector<Variable>& variables,
                         const GradcheckOptions& options);
bool gradcheck_tensors(const ListFunction& f, const Tensors& x, const GradcheckOptions& options);

} // namespace detail

/// Whether every entry of the Jacobian of `f` at `x` is right. Floating-point inputs are converted to f64, and others
/// are passed as they are. `f` must give the same result each time.
template <detail::NeedsArguments F>
bool gradcheck(F&& f, const Tensor& x, const GradcheckOptions& options = {}) {
    if constexpr (std::invocable<F&, const Tensor&>)
        return detail::gradcheck_tensors(detail::of_first(f), {x}, options);
    else // `{x}` is a Tensor too
        return detail::gradcheck_tensors(detail::of_list(f), {x}, options);
}
template <detail::NeedsArguments F>
bool gradcheck(F&& f, const std::vector<Tensor>& x, const GradcheckOptions& options = {}) {
    return detail::gradcheck_tensors(detail::of_list(f), x, options);
}

/// The same for `f()` in f64 variables that it reads, such as a model's parameters. They keep their values.
template <std::invocable F>
bool gradcheck(F&& f, const std::vector<Variable>& variables, const GradcheckOptions& options = {}) {
    return detail::gradcheck_variables([&]() -> Tensor { return f(); }, variables, options);
}

} // namespace reel

#if REEL_DEFINITIONS
namespace reel::detail {

/// Moves one element of a variable at a time, and puts the value back when it goes.
REEL_ON_DEMAND class Nudged {
public:
    explicit Nudged(const Variable& variable)
        : variable_(variable), original_(variable.value()), values_(original_.to_vector<double>()) {}
    Nudged(const Nudged&) = delete;
    Nudged& operator=(const Nudged&) = delete;
    ~Nudged() { variable_.leaf().value = original_.array(); }

    std::vector<double> result_of(const std::function<Tensor()>& f, int64_t element, double step) {
        const Setting moved(values_[element], values_[element] + step);
        variable_.assign(tensor(values_, variable_.shape()));
        return f().to_vector<double>();
    }

private:
    Variable variable_;
    Tensor original_;
    std::vector<double> values_;
};

/// Describes the first wrong entry. `names` are the variables' positions among the user's inputs.
REEL_ON_DEMAND std::string first_mismatch(const std::function<Tensor()>& f, const std::vector<Variable>& variables,
                                          const std::vector<size_t>& names, const GradcheckOptions& options) {
    const Tensor y = f();
    if (y.dtype() != f64)
        fail("gradcheck", "the function must return f64, not ", y.dtype(), "; convert all that it uses");
    const Tensors blocks = jacobian_by_rows(y, Tensors(variables.begin(), variables.end()), false);
    for (size_t i = 0; i < variables.size(); ++i) {
        const std::vector<double> gradients = blocks[i].to_vector<double>();
        Nudged nudged(variables[i]);
        for (int64_t from = 0, count = variables[i].numel(); from < count; ++from) {
            const auto above = nudged.result_of(f, from, options.eps), below = nudged.result_of(f, from, -options.eps);
            if (std::ssize(above) != y.numel() || std::ssize(below) != y.numel())
                fail("gradcheck", "the size of the output changes with element ", from, " of input ", names[i]);
            for (int64_t to = 0; to < y.numel(); ++to) {
                const double difference = (above[to] - below[to]) / (2 * options.eps);
                const double gradient = gradients[to * count + from];
                if (std::isfinite(difference) &&
                    std::abs(gradient - difference) <= options.atol + options.rtol * std::abs(difference))
                    continue;
                return joined("for element ", to, " of the output in element ", from, " of input ", names[i], " is ",
                              gradient, ", but finite differences give ", difference);
            }
        }
    }
    return {};
}

/// A function whose Jacobian is that of the gradient of `f`, for an upstream gradient that is fixed and uneven.
REEL_ON_DEMAND std::function<Tensor()> gradient_function(const std::function<Tensor()>& f,
                                                         const std::vector<Variable>& variables) {
    return [=] {
        const Tensor y = f(), upstream = reshape(1 + 1 / arange(1, y.numel() + 1, f64, y.device()), y.shape());
        Tensors gradients = pulled_back(y, Tensors(variables.begin(), variables.end()), upstream, true);
        for (Tensor& gradient : gradients) gradient = flatten(gradient);
        return cat(gradients);
    };
}

REEL_ON_DEMAND bool check_gradients(std::function<Tensor()> f, const std::vector<Variable>& variables,
                                    const std::vector<size_t>& names, const GradcheckOptions& options) {
    refuse_in_trace("gradcheck", "give it the traced function instead");
    if (variables.empty()) fail("gradcheck", "there is no floating-point input to check");
    if (!(options.eps > 0 && options.atol >= 0 && options.rtol >= 0 && options.order >= 1))
        fail("gradcheck", "eps and order must be positive, and atol and rtol not negative, but they are ", options.eps,
             ", ", options.order, ", ", options.atol, " and ", options.rtol);
    const Setting on(recording, true);
    for (int order = 1; order <= options.order; ++order, f = gradient_function(f, variables)) {
        const std::string mismatch = first_mismatch(f, variables, names, options);
        if (mismatch.empty()) continue;
        if (options.raise_exception) fail("gradcheck", "the gradient of order ", order, " ", mismatch);
        return false;
    }
    return true;
}

REEL_BEGIN_OPS(Gradcheck)
REEL_OP(bool) gradcheck_variables(const std::function<Tensor()>& f, const std::vector<Variable>& variables,
                                  const GradcheckOptions& options) {
    std::vector<size_t> names;
    for (const Variable& variable : variables) {
        if (variable.dtype() != f64)
            fail("gradcheck", "variable ", names.size(), " is ", variable.dtype(),
                 ", too coarse for finite differences; call .to(f64) on it or on its model");
        names.push_back(names.size());
    }
    return check_gradients(f, variables, names, options);
}

REEL_OP(bool) gradcheck_tensors(const ListFunction& f, const Tensors& x, const GradcheckOptions& options) {
    std::vector<Variable> variables;
    std::vector<size_t> names;
    for (size_t i = 0; i < x.size(); ++i) {
        if (!is_floating(x[i].dtype())) continue;
        variables.emplace_back(x[i].to(f64));
        names.push_back(i);
    }
    const auto at_variables = [&] {
        Tensors inputs = x;
        for (size_t i = 0; i < names.size(); ++i) inputs[names[i]] = variables[i];
        return f(inputs);
    };
    return check_gradients(at_variables, variables, names, options);
}
REEL_END_OPS(Gradcheck)

} // namespace reel::detail
#endif
