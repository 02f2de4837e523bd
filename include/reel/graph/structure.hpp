// Finds the tensors in users' arguments and results: tuples, pairs, ranges, optionals and plain structs, nested in any
// way.
#pragma once

#include <reel/base/function_ref.hpp>
#include <reel/base/setting.hpp>
#include <reel/core/variable.hpp>
#include <reel/runtime/lean_vector.hpp>

#include <optional>
#include <tuple>

namespace reel::detail {

/// A structure taken apart.
struct Flat {
    LeanVector<Tensor> tensors;
    /// All else that is in it: sizes, numbers, text, and which variables.
    LeanVector<int64_t> rest;
    /// Holds a copy of it, into which other tensors can be put.
    Ref<Array> blank;
};

/// Users' code, from the tensors of its arguments to its results.
using Body = FunctionRef<LeanSpan<const Tensor>, Flat&>;

struct AnyMember {
    template <class T>
    operator T() const;
};

template <class T, class... Members>
constexpr size_t count_members() {
    if constexpr (sizeof...(Members) <= 6 && requires { T{Members()..., AnyMember()}; })
        return count_members<T, Members..., AnyMember>();
    else
        return sizeof...(Members);
}

template <class T>
auto members_of(T& value) {
    constexpr size_t count = count_members<std::remove_const_t<T>>();
    static_assert(count >= 1 && count <= 6, "reel finds tensors in structs of up to six members; use a tuple");
    // clang-format off
    if constexpr (count == 1) { auto& [a] = value; return std::tie(a); }
    else if constexpr (count == 2) { auto& [a, b] = value; return std::tie(a, b); }
    else if constexpr (count == 3) { auto& [a, b, c] = value; return std::tie(a, b, c); }
    else if constexpr (count == 4) { auto& [a, b, c, d] = value; return std::tie(a, b, c, d); }
    else if constexpr (count == 5) { auto& [a, b, c, d, e] = value; return std::tie(a, b, c, d, e); }
    else { auto& [a, b, c, d, e, f] = value; return std::tie(a, b, c, d, e, f); }
    // clang-format on
}

/// Calls `on_tensor` with each defined tensor, and `on_number` with integers that describe all the rest.
template <class T, class OnTensor, class OnNumber>
void visit_structure(T& value, const OnTensor& on_tensor, const OnNumber& on_number) {
    using Plain = std::remove_const_t<T>;
    const auto visit_all = [&](auto&... parts) { (visit_structure(parts, on_tensor, on_number), ...); };
    if constexpr (std::is_same_v<Plain, Tensor>) {
        on_number(value.defined());
        if (value.defined()) on_tensor(value);
    } else if constexpr (std::is_same_v<Plain, Variable>) {
        on_number(static_cast<int64_t>(value.leaf().sequence));
    } else if constexpr (std::is_floating_point_v<Plain>) {
        on_number(std::bit_cast<int64_t>(static_cast<double>(value)));
    } else if constexpr (std::is_integral_v<Plain> || std::is_enum_v<Plain>) {
        on_number(static_cast<int64_t>(value));
    } else if constexpr (std::is_convertible_v<Plain, std::string_view>) {
        for (const char c : std::string_view(value)) on_number(c);
        on_number(256);
    } else if constexpr (requires { std::begin(value); }) {
        on_number(std::ssize(value));
        for (auto&& part : value) visit_structure(part, on_tensor, on_number);
    } else if constexpr (requires { value.has_value(); }) {
        on_number(value.has_value());
        if (value) visit_structure(*value, on_tensor, on_number);
    } else if constexpr (requires { std::tuple_size<Plain>::value; }) {
        std::apply(visit_all, value);
    } else {
        static_assert(std::is_aggregate_v<Plain>,
                      "a traced function takes and gives tensors, variables, numbers, text, "
                      "and tuples, ranges and plain structs of them; capture anything else");
        std::apply(visit_all, members_of(value));
    }
}

template <class T>
void take_apart(const T& value, Flat& flat) {
    visit_structure(
        value, [&](const Tensor& x) { flat.tensors.push_back(x); }, [&](int64_t n) { flat.rest.push_back(n); });
}

/// `value` with each defined tensor replaced by `next()`.
template <class T, class Next>
T refilled(T value, const Next& next) {
    visit_structure(value, [&](Tensor& x) { x = next(); }, [](int64_t) {});
    return value;
}

template <class T>
T with_tensors(T value, LeanSpan<const Tensor> tensors) {
    const Tensor* next = tensors.begin();
    return refilled(std::move(value), [&] { return *next++; });
}

/// Runs `f`, and takes apart what it gives as a Result.
template <class Result, class F>
void run_into(Flat& flat, const F& f) {
    if constexpr (std::is_void_v<Result>) {
        f();
    } else {
        const Result result = f();
        take_apart(result, flat);
        const Tensor blank(new_array(0, f32));
        // The copy outlives a branch, but is not the program's.
        const Setting<AssignmentWatch*> unwatched(assignment_watch, nullptr);
        flat.blank = Holding<Result>::make(blank.layout(), refilled(result, [&]() -> const Tensor& { return blank; }));
    }
}

template <class Result>
Result put_together(Flat& flat) {
    Tensor* next = flat.tensors.begin();
    if constexpr (!std::is_void_v<Result>)
        return refilled(*Holding<Result>::object_in(*flat.blank), [&] { return std::move(*next++); });
}

/// What a function gives, as a value: a Variable's is a Tensor.
template <class F, class... Arguments>
using ResultOf = std::conditional_t<std::is_convertible_v<std::invoke_result_t<F, Arguments...>, Tensor>, Tensor,
                                    std::decay_t<std::invoke_result_t<F, Arguments...>>>;

/// A Body that calls `f` on copies of `arguments` with other tensors in them. It borrows both.
template <class F, class... Arguments>
auto body_of(F& f, const Arguments&... arguments) {
    return [&](LeanSpan<const Tensor> tensors, Flat& results) {
        using Copies = std::tuple<std::decay_t<const Arguments>...>;
        const Copies copies = with_tensors(Copies(arguments...), tensors);
        run_into<ResultOf<F&, const Arguments&...>>(results, [&] { return std::apply(f, copies); });
    };
}

} // namespace reel::detail
