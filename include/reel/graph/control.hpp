// Branches and loops that a tensor decides. The same call works eagerly and in a trace.
#pragma once

#include <reel/autograd/tensors_in.hpp>
#include <reel/core/creation.hpp>
#include <reel/graph/structure.hpp>

namespace reel {
namespace detail {

bool is_true(const char* op, const Tensor& predicate);
void record_cond(const Tensor& predicate, Body if_true, Body if_false, Flat& results);
void run_while(Body condition, Body body, LeanVector<Tensor>& values);

template <class T>
auto loop_value(const T& value) {
    if constexpr (Number<T>)
        return tensor(value);
    else if constexpr (std::is_convertible_v<T, Tensor>)
        return Tensor(value);
    else
        return std::vector<Tensor>(value.begin(), value.end());
}

} // namespace detail

/// `if_true(operands...)` if the one element of `predicate` is not zero, and otherwise `if_false(operands...)`. Both
/// give nothing, or tensors of the same shapes and dtypes. A trace records both, and each call runs one.
template <class IfTrue, class IfFalse, class... Operands>
auto cond(const Tensor& predicate, IfTrue if_true, IfFalse if_false, const Operands&... operands)
    -> detail::ResultOf<IfTrue&, const Operands&...> {
    using Result = detail::ResultOf<IfTrue&, const Operands&...>;
    const auto first = [&]() -> Result { return if_true(operands...); };
    const auto second = [&]() -> Result { return if_false(operands...); };
    if (!predicate.is_traced()) return detail::is_true("cond", predicate) ? first() : second();
    detail::Flat results;
    detail::record_cond(
        predicate, [&](auto, detail::Flat& flat) { detail::run_into<Result>(flat, first); },
        [&](auto, detail::Flat& flat) { detail::run_into<Result>(flat, second); }, results);
    return detail::put_together<Result>(results);
}

/// `while (condition(values...)) values = body(values...)`, and then the values: one as it is, several as a tuple. A
/// value is a tensor, a number or a vector of tensors, and keeps its shape and dtype. The condition gives one element.
template <class Condition, class LoopBody, class... Values>
auto while_loop(Condition condition, LoopBody body, const Values&... values) {
    static_assert(sizeof...(Values) > 0, "while_loop needs at least one value");
    using Tensors = detail::LeanSpan<const Tensor>;
    const std::tuple<decltype(detail::loop_value(values))...> first(detail::loop_value(values)...);
    detail::Flat state;
    detail::take_apart(first, state);
    detail::run_while(
        [&](Tensors now, detail::Flat& flat) {
            flat.tensors.push_back(std::apply(condition, detail::with_tensors(first, now)));
        },
        [&](Tensors now, detail::Flat& flat) {
            for (Tensor& next : detail::tensors_in(std::apply(body, detail::with_tensors(first, now))))
                flat.tensors.push_back(std::move(next));
        },
        state.tensors);
    if constexpr (sizeof...(Values) == 1)
        return std::get<0>(detail::with_tensors(first, state.tensors));
    else
        return detail::with_tensors(first, state.tensors);
}

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/graph/subgraphs.hpp>

namespace reel::detail {
namespace ir {

inline void require_same_values(LeanSpan<const Tensor> next, const Ports& before) {
    if (next.size() != before.size())
        fail("while_loop", "the body is given ", before.size(), " tensors, but returns ", next.size());
    for (size_t i = 0; i < next.size(); ++i)
        if (!same_type(next[i].layout(), before[i].layout))
            fail("while_loop", "value ", i, " enters the body as ", type_of(before[i].layout), " but leaves it as ",
                 type_of(next[i].layout()), "; each must keep its shape and dtype");
}

inline void fit_next_values(Flat& next, const Ports& ports) {
    require_same_values(next.tensors, ports);
    for (size_t i = 0; i < ports.size(); ++i) next.tensors[i] = laid_out(next.tensors[i], ports[i].layout);
}

REEL_ON_DEMAND Recording trace_loop_part(const char* name, const Ports& values, Body body, FunctionRef<Flat&> fit) {
    Recording traced = trace_function(name, Role::loop, values, body, fit);
    if (!traced.function)
        fail("while_loop", "backward() inside a traced loop reaches a tracked value of the loop; detach that value");
    return traced;
}

REEL_ON_DEMAND Tensors record_loop(Body condition, Body body, Tensors values) {
    for (Tensor& value : values) value = densified(value);
    const Ports ports = ports_for(values);
    Recording parts[2];
    // A value that one pass tracks is tracked in the next, which may track others.
    for (bool tracks_more = true; std::exchange(tracks_more, false);) {
        parts[1] = trace_loop_part("body", ports, body, [&](Flat& next) { fit_next_values(next, ports); });
        for (size_t i = 0; i < ports.size(); ++i)
            if (parts[1].function->output_tapes[i] && !ports[i].tracked) tracks_more = ports[i].tracked = true;
    }
    parts[0] = trace_loop_part("condition", ports, condition, [](Flat& answer) {
        require_predicate("while_loop", answer.tensors[0].layout());
        answer.tensors[0] = answer.tensors[0].detach();
    });
    return record_functions(Kind::loop, parts, std::move(values), ports);
}

inline void fit_first_branch(Flat& first) {
    for (Tensor& result : first.tensors) result = densified(result);
}

inline void fit_second_branch(Flat& second, const Flat& first, const Ports& ports) {
    if (!same_signature(first.rest, second.rest))
        fail("cond", "the branches must give equally many tensors, and agree in all else that they give");
    for (size_t i = 0; i < ports.size(); ++i) {
        if (!same_type(second.tensors[i].layout(), ports[i].layout))
            fail("cond", "result ", i, " is ", type_of(ports[i].layout), " in one branch but ",
                 type_of(second.tensors[i].layout()), " in the other; they must have the same shape and dtype");
        second.tensors[i] = laid_out(second.tensors[i], ports[i].layout);
    }
}

REEL_ON_DEMAND void record_branches(const Tensor& predicate, Body if_true, Body if_false, Flat& results) {
    if (!tracer) refuse_escaped("cond");
    require_predicate("cond", predicate.layout());
    Recording parts[2];
    parts[0] = trace_function("then", Role::branch, {}, if_true, [](Flat& first) { fit_first_branch(first); });
    const Ports ports = outputs_of(*parts[0].function);
    parts[1] = trace_function("else", Role::branch, {}, if_false,
                              [&](Flat& second) { fit_second_branch(second, parts[0].form, ports); });
    for (size_t i = 0; i < ports.size(); ++i) ports[i].tracked |= !!parts[1].function->output_tapes[i];
    Tensors inputs;
    inputs.push_back(predicate.detach());
    results.blank = parts[0].form.blank;
    results.tensors = record_functions(Kind::cond, parts, std::move(inputs), ports);
}

} // namespace ir

REEL_BEGIN_OPS(Control)
REEL_OP(bool) is_true(const char* op, const Tensor& predicate) {
    ir::require_predicate(op, predicate.layout());
    return ir::is_true(predicate);
}

REEL_OP(void) record_cond(const Tensor& predicate, Body if_true, Body if_false, Flat& results) {
    ir::record_branches(predicate, if_true, if_false, results);
}

REEL_OP(void) run_while(Body condition, Body body, LeanVector<Tensor>& values) {
    if (tracer) return void(values = ir::record_loop(condition, body, values));
    const ir::Ports ports = ir::ports_for(values);
    for (;;) {
        Flat answer, next;
        condition(values, answer);
        if (!is_true("while_loop", answer.tensors[0])) return;
        body(values, next);
        ir::require_same_values(next.tensors, ports);
        values = std::move(next.tensors);
    }
}
REEL_END_OPS(Control)

} // namespace reel::detail
#endif
