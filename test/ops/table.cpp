// The table of ops. To test a new elementwise op, add one `unary` or `binary` row.
#include "op_case.hpp"

#include "../support/reference.hpp"

#include <cmath>

namespace reel::testing {
namespace {

using In = const Tensor&;
namespace ref = reference;

constexpr Typing same{boolean, u8, i32, i64, f32, f64}, numeric{refused, u8, i32, i64, f32, f64},
    with_integer{i64, u8, i32, i64, f32, f64}, floating{f32, f32, f32, f32, f32, f64},
    summed{i64, i64, i64, i64, f32, f64}, floating_only{refused, refused, refused, refused, f32, f64};
constexpr Typing always(DType dtype) { return {dtype, dtype, dtype, dtype, dtype, dtype}; }

constexpr Domain positive{0.25, 4};

struct Options {
    double ulps = 0;
    /// Of the first input and of the second.
    Domain first = {}, second = {};
    bool underflows = false;
};

OpCase unary(const char* name, Tensor (*call)(In), double (*reference)(double), Typing typing, Options options = {}) {
    return {name,
            [=](const Tensors& x) { return call(x[0]); },
            [=](const Plains& x) { return ref::elementwise(x, [=](ref::Values v) { return reference(v[0]); }); },
            typing,
            {{n, options.first}},
            options.ulps,
            true,
            options.underflows};
}

OpCase binary(const char* name, Tensor (*call)(const Operand&, const Operand&), double (*reference)(double, double),
              Typing typing, Options options = {}) {
    return {name,
            [=](const Tensors& x) { return call(x[0], x[1]); },
            [=](const Plains& x) { return ref::elementwise(x, [=](ref::Values v) { return reference(v[0], v[1]); }); },
            typing,
            {{n, options.first}, {n, options.second}},
            options.ulps,
            true,
            options.underflows};
}

/// The same row again with other shapes.
OpCase broadcast(OpCase op, std::initializer_list<Shape> shapes) {
    op.name += " broadcast from ranks";
    auto input = op.inputs.begin();
    for (const Shape& shape : shapes) {
        op.name += ' ' + std::to_string(shape.rank());
        input++->shape = shape;
    }
    return op;
}

template <class Exponent>
OpCase literal_power(Exponent exponent, Typing typing, Domain domain = {}) {
    const auto power = [=](ref::Values v) { return std::pow(v[0], exponent); };
    return {"pow to the literal " + Catch::Detail::stringify(exponent),
            [=](const Tensors& x) { return pow(x[0], exponent); },
            [=](const Plains& x) { return ref::elementwise(x, power); },
            typing,
            {{n, domain}},
            4,
            true,
            exponent == -2};
}

OpCase rearrangement(const char* name, Tensor (*call)(In), Plain (*reference)(const Plain&), const Shape& shape) {
    return {name,
            [=](const Tensors& x) { return call(x[0]); },
            [=](const Plains& x) { return reference(x[0]); },
            same,
            {{shape}}};
}

std::string text_of(const Shape& shape) {
    std::string text;
    for (const int64_t size : shape) text += (text.empty() ? "" : " ") + (size == n ? "n" : std::to_string(size));
    return '(' + text + ')';
}

void add_elementwise(std::vector<OpCase>& table) {
    using O = const Operand&;
    using D = double;
    const OpCase selection{"where",
                           [](const Tensors& x) { return where(x[0], x[1], x[2]); },
                           [](const Plains& x) { return ref::elementwise(x, [](auto v) { return v[v[0] ? 1 : 2]; }); },
                           same,
                           {{.fixed_dtype = boolean}, {}, {}},
                           0,
                           true};
    // clang-format off
    const OpCase rows[] = {
        binary("add", [](O a, O b) { return a + b; }, [](D a, D b) { return a + b; }, same),
        binary("sub", [](O a, O b) { return a - b; }, [](D a, D b) { return a - b; }, numeric),
        binary("mul", [](O a, O b) { return a * b; }, [](D a, D b) { return a * b; }, same),
        binary("div", [](O a, O b) { return a / b; }, [](D a, D b) { return a / b; }, floating, {.second = positive}),
        binary("pow", pow, [](D a, D b) { return std::pow(a, b); }, same, {.ulps = 2, .first = positive}),
        binary("eq", [](O a, O b) { return a == b; }, [](D a, D b) -> D { return a == b; }, always(boolean)),
        binary("ne", [](O a, O b) { return a != b; }, [](D a, D b) -> D { return a != b; }, always(boolean)),
        binary("lt", [](O a, O b) { return a < b; }, [](D a, D b) -> D { return a < b; }, always(boolean)),
        binary("le", [](O a, O b) { return a <= b; }, [](D a, D b) -> D { return a <= b; }, always(boolean)),
        binary("gt", [](O a, O b) { return a > b; }, [](D a, D b) -> D { return a > b; }, always(boolean)),
        binary("ge", [](O a, O b) { return a >= b; }, [](D a, D b) -> D { return a >= b; }, always(boolean)),

        unary("neg", [](In x) { return -x; }, [](D x) { return -x; }, numeric),
        unary("exp", exp, [](D x) { return std::exp(x); }, floating, {.ulps = 4}),
        unary("log", log, [](D x) { return std::log(x); }, floating, {.ulps = 2, .first = positive}),
        unary("sqrt", sqrt, [](D x) { return std::sqrt(x); }, floating, {.first = positive}),
        unary("sin", sin, [](D x) { return std::sin(x); }, floating, {.ulps = 8}),
        unary("cos", cos, [](D x) { return std::cos(x); }, floating, {.ulps = 8}),
        unary("tanh", tanh, [](D x) { return std::tanh(x); }, floating, {.ulps = 4}),
        unary("sigmoid", sigmoid, [](D x) { return 1 / (1 + std::exp(-x)); }, floating, {.ulps = 4, .underflows = true}),
        unary("relu", relu, [](D x) { return x < 0 ? 0 : x; }, numeric),

        unary("add a literal", [](In x) { return x + 3; }, [](D x) { return x + 3; }, with_integer),
        unary("sub from a literal", [](In x) { return 0.5 - x; }, [](D x) { return 0.5 - x; }, floating),
        unary("mul by a literal", [](In x) { return 1.5F * x; }, [](D x) { return 1.5 * x; }, floating),
        unary("div by a literal", [](In x) { return x / 255; }, [](D x) { return x / 255; }, floating),
        unary("div of a literal", [](In x) { return 3 / x; }, [](D x) { return 3 / x; }, floating, {.first = positive}),
        unary("gt a literal", [](In x) { return x > 0.5; }, [](D x) -> D { return x > 0.5; }, always(boolean)),
        unary("where with a literal", [](In x) { return where(x > 1, x, 2); }, [](D x) { return x > 1 ? x : 2; },
              with_integer),
        unary("pow of an integer literal", [](In x) { return pow(3, x); }, [](D x) { return std::pow(3, x); },
              with_integer, {.ulps = 2}),
        unary("pow of a real literal", [](In x) { return pow(2.5, x); }, [](D x) { return std::pow(2.5, x); },
              floating, {.ulps = 2}),
        // As in PyTorch these two are square roots, which differ from pow at -0 and -inf.
        unary("pow to the literal 0.5", [](In x) { return pow(x, 0.5); }, [](D x) { return std::sqrt(x); },
              floating, {.first = positive}),
        unary("pow to the literal -0.5", [](In x) { return pow(x, -0.5); }, [](D x) { return 1 / std::sqrt(x); },
              floating, {.ulps = 2, .first = positive}),
        literal_power(0, with_integer), literal_power(1, with_integer), literal_power(2, with_integer),
        literal_power(3, with_integer), literal_power(4, with_integer), literal_power(5, with_integer),
        literal_power(-1, floating_only, positive), literal_power(-2, floating_only, positive),
        literal_power(-3., floating, positive), literal_power(2., floating), literal_power(2.5, floating, positive),

        selection,
    };
    // clang-format on
    for (const OpCase& op : rows) {
        table.push_back(op);
        if (op.inputs.size() != 2) continue;
        table.push_back(broadcast(op, {{n, 1, 3}, {2, 1}}));
        table.push_back(broadcast(op, {{}, {2, n}}));
    }
    table.push_back(broadcast(selection, {{n, 1}, {3}, {2, 1, 1}}));
}

void add_casts(std::vector<OpCase>& table) {
    for (const DType dtype : all_dtypes)
        table.push_back({std::string("to ") + name_of(dtype),
                         [=](const Tensors& x) { return x[0].to(dtype); },
                         [](const Plains& x) { return x[0]; },
                         always(dtype),
                         {{{3, n}, {dtype == u8 ? 0. : -4., 4}}}});
}

void add_reductions(std::vector<OpCase>& table) {
    const struct {
        const char* name;
        Tensor (*call)(In, const Axes&, bool);
        double (*reference)(ref::Values);
        Typing typing;
        double ulps;
    } reductions[] = {{"sum", sum, ref::sum, summed, 64},
                      {"mean", mean, ref::mean, floating_only, 8},
                      {"max", max, ref::max, same, 0},
                      {"argmax", argmax, ref::argmax, always(i64), 0}};
    const struct {
        Shape shape;
        Axes axes;
        bool keepdim = false;
    } choices[] = {
        {{}, {}},        {{n, 3}, {}},        {{n, 3}, {}, true},         {{n, 2, 3}, 0},      {{2, n, 3}, 1, true},
        {{2, 3, n}, -1}, {{n, 2, 3}, {2, 0}}, {{2, n, 3}, {0, -1}, true}, {{3, 2, n}, {0, 1}}, {{n, 1}, 1}};
    for (const auto& op : reductions)
        for (const auto& choice : choices)
            table.push_back(
                {op.name + (" of " + text_of(choice.shape)) + " over " + text_of(choice.axes) +
                     (choice.keepdim ? " kept" : ""),
                 [=](const Tensors& x) { return op.call(x[0], choice.axes, choice.keepdim); },
                 [=](const Plains& x) { return ref::reduce(x[0], choice.axes, choice.keepdim, op.reference); },
                 op.typing,
                 {{choice.shape}},
                 op.ulps});
}

void add_products(std::vector<OpCase>& table) {
    const size_t first = table.size();
    const std::pair<Shape, Shape> products[] = {{n, n},
                                                {{3, n}, n},
                                                {n, {n, 3}},
                                                {{n, 4}, {4, 3}},
                                                {{3, n}, {n, 2}},
                                                {{3, 4}, {4, n}},
                                                {4, {n, 4, 3}},
                                                {{n, 3, 4}, 4},
                                                {{2, n, 4}, {4, 3}},
                                                {{3, 4}, {n, 4, 2}},
                                                {{n, 3, 4}, {n, 4, 2}},
                                                {{2, 1, 3, n}, {3, n, 2}}};
    for (const auto& [a, b] : products)
        table.push_back({"matmul " + text_of(a) + " by " + text_of(b),
                         [](const Tensors& x) { return matmul(x[0], x[1]); },
                         [](const Plains& x) { return ref::matmul(x[0], x[1]); },
                         numeric,
                         {{a, {-2, 2}}, {b, {-2, 2}}},
                         64});

    const std::vector<Shape> layers[] = {{{n, 4}, {3, 4}, 3}, {{3, n}, {2, n}, 2},    {{3, 4}, {n, 4}, n},
                                         {4, {n, 4}, n},      {{2, n, 4}, {3, 4}, 3}, {{3, n}, {2, n}}};
    for (const auto& shapes : layers) {
        const bool biased = shapes.size() == 3;
        OpCase& op = table.emplace_back(
            OpCase{"linear",
                   [=](const Tensors& x) { return biased ? linear(x[0], x[1], x[2]) : linear(x[0], x[1]); },
                   [=](const Plains& x) { return biased ? ref::linear(x[0], x[1], x[2]) : ref::linear(x[0], x[1]); },
                   floating_only,
                   {},
                   64});
        for (const Shape& shape : shapes) {
            op.name += ' ' + text_of(shape);
            op.inputs.push_back({shape, {-2, 2}});
        }
    }
    for (size_t i = first; i < table.size(); ++i) table[i].shares_sums = true;
}

void add_rearrangements(std::vector<OpCase>& table) {
    using P = const Plain&;
    // clang-format off
    table.insert(table.end(), {
        rearrangement("reshape", [](In x) { return reshape(x, {2, -1, 3}); },
                      [](P x) { return ref::reshape(x, {2, -1, 3}); }, {n, 3, 4}),
        rearrangement("reshape by axes of size 1", [](In x) { return reshape(x, {1, 2, -1, 1}); },
                      [](P x) { return ref::reshape(x, {1, 2, -1, 1}); }, {2, 1, n}),
        rearrangement("reshape to a scalar", [](In x) { return reshape(x, {}); },
                      [](P x) { return ref::reshape(x, {}); }, {1, 1}),
        rearrangement("flatten", [](In x) { return flatten(x); }, [](P x) { return ref::reshape(x, -1); }, {2, n, 3}),
        rearrangement("flatten a scalar", [](In x) { return flatten(x); }, [](P x) { return ref::reshape(x, 1); }, {}),
        rearrangement("flatten the middle", [](In x) { return flatten(x, 1, -2); },
                      [](P x) { return ref::reshape(x, {2, -1, 2}); }, {2, n, 3, 2}),
        rearrangement("contiguous", contiguous, [](P x) { return x; }, {2, n, 3}),
        rearrangement("permute", [](In x) { return permute(x, {-1, 0, 1}); },
                      [](P x) { return ref::permute(x, {2, 0, 1}); }, {n, 2, 4}),
        rearrangement("transpose", [](In x) { return transpose(x, 0, -1); },
                      [](P x) { return ref::permute(x, {2, 1, 0}); }, {n, 2, 4}),
        rearrangement("slice", [](In x) { return slice(x, 0, 1, 3); },
                      [](P x) { return ref::take(x, 0, {1, 2}); }, {4, n}),
        rearrangement("slice in steps", [](In x) { return slice(x, -1, 1, 99, 3); },
                      [](P x) { return ref::take(x, 1, {1, 4, 7}); }, {n, 8}),
        rearrangement("slice from the end", [](In x) { return slice(x, 1, -3, -1); },
                      [](P x) { return ref::take(x, 1, {2, 3}); }, {2, 5, n}),
        rearrangement("slice to nothing", [](In x) { return slice(x, 0, 3, 1); },
                      [](P x) { return ref::take(x, 0, {}); }, {4, n}),
        rearrangement("select", [](In x) { return select(x, 1, -2); },
                      [](P x) { return ref::reshape(ref::take(x, 1, {2}), {-1, 2}); }, {n, 4, 2}),
        rearrangement("expand", [](In x) { return expand(x, {2, -1, 3}); },
                      [](P x) { return ref::expand(x, {2, x.shape[0], 3}); }, {n, 1}),
    });
    // clang-format on
    for (const int axis : {0, 1, -1})
        table.push_back({"stack along " + std::to_string(axis), [=](const Tensors& x) { return stack(x, axis); },
                         [=](const Plains& x) { return ref::stack(x, axis < 0 ? axis + 3 : axis); }, same,
                         std::vector<Input>(axis == 1 ? 5 : 2, {{n, 2}})});
}

void add_softmaxes(std::vector<OpCase>& table) {
    const std::pair<Shape, int> choices[] = {{{3, n}, -1},   {{n, 5}, 1},     {{n, 3}, 0},
                                             {{2, 4, n}, 1}, {{n, 3, 19}, 1}, {{}, 0}};
    for (const auto& choice : choices) {
        const int axis = choice.second;
        const std::string suffix = " of " + text_of(choice.first) + " along " + std::to_string(axis);
        table.push_back({"softmax" + suffix,
                         [=](const Tensors& x) { return softmax(x[0], axis); },
                         [=](const Plains& x) { return ref::softmax(x[0], axis); },
                         floating_only,
                         {{choice.first}},
                         4});
        table.push_back({"log_softmax" + suffix,
                         [=](const Tensors& x) { return log_softmax(x[0], axis); },
                         [=](const Plains& x) { return ref::log_softmax(x[0], axis); },
                         floating_only,
                         {{choice.first}},
                         4});
    }
}

void add_losses(std::vector<OpCase>& table, Reduction reduction, const std::string& suffix) {
    table.push_back({"mse_loss" + suffix,
                     [=](const Tensors& x) { return mse_loss(x[0], x[1], {reduction}); },
                     [=](const Plains& x) { return ref::mse_loss(x[0], x[1], reduction); },
                     floating,
                     {{{n, 3}}, {{n, 3}}},
                     8});
    const auto add = [&](const Shape& logits, const Input& labels, int64_t ignored) {
        const CrossEntropyOptions options{ignored, reduction};
        table.push_back({"cross_entropy of " + text_of(logits) + " ignoring " + std::to_string(ignored) + suffix,
                         [=](const Tensors& x) { return cross_entropy(x[0], x[1], options); },
                         [=](const Plains& x) { return ref::cross_entropy(x[0], x[1], options); },
                         floating_only,
                         {{logits}, labels},
                         8});
    };
    add({n, 5}, {n, {0, 4}, i64}, -100);
    add({n, 19}, {n, {0, 18}, u8}, -100);
    add({n, 3}, {n, {-1, 2}, i32}, -1);
    add({2, 3, n, 2}, {{2, n, 2}, {0, 2}, i64}, 1);
    add(5, {{}, {0, 4}, i64}, -100);
}

} // namespace

const std::vector<OpCase>& op_cases() {
    static const std::vector<OpCase> cases = [] {
        std::vector<OpCase> table;
        add_elementwise(table);
        add_casts(table);
        add_reductions(table);
        add_products(table);
        add_rearrangements(table);
        add_softmaxes(table);
        add_losses(table, Reduction::mean, "");
        add_losses(table, Reduction::sum, " summed");
        add_losses(table, Reduction::none, " unreduced");
        return table;
    }();
    return cases;
}

} // namespace reel::testing
