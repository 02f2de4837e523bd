// Derivatives of functions, as in torch.autograd.functional. A function takes one tensor or, where the point is a
// vector of tensors, that vector; it returns one tensor. None of these touches a `.grad()`.
#pragma once

#include <reel/core/tensor.hpp>

namespace reel {

struct DerivativeOptions {
    /// Tracks the results, so that a loss can be made of them. Inside a function that is itself being differentiated
    /// here, they always are.
    bool create_graph = false;
};

struct JacobianOptions {
    bool create_graph = false;
    /// One pass for each element of the inputs, and not of the output. The function needs a second gradient.
    bool forward_mode = false;
};

/// The function's value, and a product of its derivative there with a vector.
template <class Product>
struct Evaluated {
    Tensor output;
    Product product;
};

namespace detail {

using Tensors = std::vector<Tensor>;
using ListFunction = std::function<Tensor(const Tensors&)>;

Evaluated<Tensors> vjp_of(const ListFunction& f, const Tensors& x, const Tensor& v, DerivativeOptions options);
Evaluated<Tensor> jvp_of(const ListFunction& f, const Tensors& x, const Tensors& v, DerivativeOptions options);
Evaluated<Tensors> hvp_of(const ListFunction& f, const Tensors& x, const Tensors& v, DerivativeOptions options);
Tensors jacobian_of(const ListFunction& f, const Tensors& x, JacobianOptions options);
std::vector<Tensors> hessian_of(const ListFunction& f, const Tensors& x, DerivativeOptions options);
/// For an output that is already computed from tracked inputs, and whose tape stays whole.
Tensors jacobian_by_rows(const Tensor& y, const Tensors& x, bool create_graph);
/// The gradients of `y`, with zeros where it does not depend on `x`. The tape stays whole.
Tensors pulled_back(const Tensor& y, const Tensors& x, const Tensor& upstream, bool create_graph);

template <class F>
ListFunction of_list(F& f) {
    return [&f](const Tensors& x) -> Tensor { return f(x); };
}
template <class F>
ListFunction of_first(F& f) {
    return [&f](const Tensors& x) -> Tensor { return f(x[0]); };
}
REEL_ON_DEMAND Evaluated<Tensor> first_product(const Evaluated<Tensors>& all) { return {all.output, all.product[0]}; }

} // namespace detail

/// f(x) and v J, of the shape of `x`. `v` has the output's shape; it may be left out if that is a single number.
template <class F>
[[nodiscard]] Evaluated<Tensor> vjp(F&& f, const Tensor& x, const Tensor& v = {}, DerivativeOptions options = {}) {
    return detail::first_product(detail::vjp_of(detail::of_first(f), {x}, v, options));
}
template <class F>
[[nodiscard]] Evaluated<std::vector<Tensor>> vjp(F&& f, const std::vector<Tensor>& x, const Tensor& v = {},
                                                 DerivativeOptions options = {}) {
    return detail::vjp_of(detail::of_list(f), x, v, options);
}

/// f(x) and J v, of the output's shape. `v` has the shape of `x`.
template <class F>
[[nodiscard]] Evaluated<Tensor> jvp(F&& f, const Tensor& x, const Tensor& v, DerivativeOptions options = {}) {
    return detail::jvp_of(detail::of_first(f), {x}, {v}, options);
}
template <class F>
[[nodiscard]] Evaluated<Tensor> jvp(F&& f, const std::vector<Tensor>& x, const std::vector<Tensor>& v,
                                    DerivativeOptions options = {}) {
    return detail::jvp_of(detail::of_list(f), x, v, options);
}

/// f(x), a single number, and H v.
template <class F>
[[nodiscard]] Evaluated<Tensor> hvp(F&& f, const Tensor& x, const Tensor& v, DerivativeOptions options = {}) {
    return detail::first_product(detail::hvp_of(detail::of_first(f), {x}, {v}, options));
}
template <class F>
[[nodiscard]] Evaluated<std::vector<Tensor>> hvp(F&& f, const std::vector<Tensor>& x, const std::vector<Tensor>& v,
                                                 DerivativeOptions options = {}) {
    return detail::hvp_of(detail::of_list(f), x, v, options);
}

/// Its shape is the output's followed by the input's.
template <class F>
[[nodiscard]] Tensor jacobian(F&& f, const Tensor& x, JacobianOptions options = {}) {
    return detail::jacobian_of(detail::of_first(f), {x}, options)[0];
}
template <class F>
[[nodiscard]] std::vector<Tensor> jacobian(F&& f, const std::vector<Tensor>& x, JacobianOptions options = {}) {
    return detail::jacobian_of(detail::of_list(f), x, options);
}

/// Of a function that gives a single number. Block [i][j] has the shape of input i followed by that of input j.
template <class F>
[[nodiscard]] Tensor hessian(F&& f, const Tensor& x, DerivativeOptions options = {}) {
    return detail::hessian_of(detail::of_first(f), {x}, options)[0][0];
}
template <class F>
[[nodiscard]] std::vector<std::vector<Tensor>> hessian(F&& f, const std::vector<Tensor>& x,
                                                       DerivativeOptions options = {}) {
    return detail::hessian_of(detail::of_list(f), x, options);
}

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/tape.hpp>
#include <reel/core/variable.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/shape.hpp>

namespace reel::detail {

REEL_GLOBAL thread_local bool inside_differentiated_function = false;

/// A function, run on the tape at one point.
class Evaluation {
    const char* name_;
    Setting<bool> recording_{recording, true};

public:
    const bool create_graph;
    Tensors x;
    Tensor y;

    Evaluation(const char* name, const ListFunction& f, const Tensors& point, bool track_results)
        : name_(name), create_graph(track_results || inside_differentiated_function) {
        if (point.empty()) fail(name, "needs at least one input");
        for (const Tensor& input : point) {
            require_floating(name, input.layout());
            x.push_back(tracked_afresh(create_graph ? input : input.detach()));
        }
        const Setting inside(inside_differentiated_function, true);
        y = f(x);
        if (!is_floating(y.dtype())) fail(name, "the function must return f32 or f64, not ", y.dtype());
    }

    Tensor output() const { return create_graph ? y : y.detach(); }

    /// Tracked, so that it can be differentiated again.
    Tensors gradient() const {
        if (y.numel() != 1) fail(name_, "the function must return a single number, not the shape ", y.shape());
        return pulled_back(y, x, {}, true);
    }

    /// The sum of the dot products of `tensors`, which are shaped as the inputs, with the user's `v`.
    Tensor dot(const Tensors& tensors, const Tensors& v) const {
        if (v.size() != x.size()) fail(name_, "there are ", x.size(), " inputs but ", v.size(), " vectors");
        Tensor total;
        for (size_t i = 0; i < x.size(); ++i) {
            if (v[i].shape() != x[i].shape())
                fail(name_, "input ", i, " has shape ", x[i].shape(), " but its vector has ", v[i].shape());
            const Tensor part = sum(tensors[i] * v[i]);
            total = total.defined() ? total + part : part;
        }
        return total;
    }

    /// v J is linear in v, so its gradient in v, at any v, gives products with J from the other side.
    Tensor any_upstream() const { return Variable(zeros_like(y)); }
};

REEL_BEGIN_OPS(Derivatives)
REEL_OP(Tensors) pulled_back(const Tensor& y, const Tensors& x, const Tensor& upstream, bool create_graph) {
    if (y.requires_grad())
        return grad(
            y, x, {.grad_output = upstream, .retain_graph = true, .create_graph = create_graph, .allow_unused = true});
    Tensors nothing;
    for (const Tensor& input : x) nothing.push_back(zeros_like(input));
    return nothing;
}

REEL_OP(Tensors) jacobian_by_rows(const Tensor& y, const Tensors& x, bool create_graph) {
    const int64_t count = y.numel();
    Tensors blocks;
    for (const Tensor& input : x) // first, so that a result too large for memory is refused at once
        blocks.push_back(Tensor(new_array(chained(y.shape(), input.shape()), input.dtype(), input.device())));
    if (count == 0) return blocks;
    // Every unit vector is a window on this one.
    const Tensor spike = (arange(2 * count, i64, y.device()) == count).to(y.dtype());
    std::vector<Tensors> rows(x.size());
    for (int64_t row = 0; row < count; ++row) {
        const Tensor unit = reshape(slice(spike, 0, count - row, 2 * count - row), y.shape());
        const Tensors gradients = pulled_back(y, x, unit, create_graph);
        for (size_t i = 0; i < x.size(); ++i) rows[i].push_back(gradients[i]);
    }
    for (size_t i = 0; i < x.size(); ++i) {
        const Shape shape = std::exchange(blocks[i], {}).shape();
        blocks[i] = reshape(stack(std::exchange(rows[i], {})), shape);
    }
    return blocks;
}

REEL_OP(Evaluated<Tensors>) vjp_of(const ListFunction& f, const Tensors& x, const Tensor& v,
                                   DerivativeOptions options) {
    const Evaluation at("vjp", f, x, options.create_graph);
    if (!v.defined() && at.y.numel() != 1)
        fail("vjp", "the output has shape ", at.y.shape(), ", so it needs a vector of that shape");
    if (v.defined() && v.shape() != at.y.shape())
        fail("vjp", "the output has shape ", at.y.shape(), " but the vector has ", v.shape());
    return {at.output(), pulled_back(at.y, at.x, v, at.create_graph)};
}

REEL_OP(Evaluated<Tensor>) jvp_of(const ListFunction& f, const Tensors& x, const Tensors& v,
                                  DerivativeOptions options) {
    const Evaluation at("jvp", f, x, options.create_graph);
    const Tensor u = at.any_upstream();
    return {at.output(), pulled_back(at.dot(pulled_back(at.y, at.x, u, true), v), {u}, {}, at.create_graph)[0]};
}

REEL_OP(Evaluated<Tensors>) hvp_of(const ListFunction& f, const Tensors& x, const Tensors& v,
                                   DerivativeOptions options) {
    const Evaluation at("hvp", f, x, options.create_graph);
    return {at.output(), pulled_back(at.dot(at.gradient(), v), at.x, {}, at.create_graph)};
}

REEL_OP(Tensors) jacobian_of(const ListFunction& f, const Tensors& x, JacobianOptions options) {
    const Evaluation at("jacobian", f, x, options.create_graph);
    if (!options.forward_mode) return jacobian_by_rows(at.y, at.x, at.create_graph);
    const Tensor u = at.any_upstream();
    Tensors blocks = pulled_back(at.y, at.x, u, true);
    for (Tensor& block : blocks) {
        const Tensor columns = reshape(jacobian_by_rows(block, {u}, at.create_graph)[0], {block.numel(), u.numel()});
        block = reshape(transpose(columns, 0, 1), chained(u.shape(), block.shape())).to(block.dtype());
    }
    return blocks;
}

REEL_OP(std::vector<Tensors>) hessian_of(const ListFunction& f, const Tensors& x, DerivativeOptions options) {
    const Evaluation at("hessian", f, x, options.create_graph);
    std::vector<Tensors> blocks;
    for (const Tensor& gradient : at.gradient()) blocks.push_back(jacobian_by_rows(gradient, at.x, at.create_graph));
    return blocks;
}
REEL_END_OPS(Derivatives)

} // namespace reel::detail
#endif
