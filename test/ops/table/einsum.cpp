#include "../harness/row.hpp"

#include <reel/ops/einsum.hpp>

#include <algorithm>

namespace reel::testing {
namespace {

/// The first `count` of `items` in a random order.
template <class List>
List some_of(Draw& d, List items, int64_t count) {
    for (int64_t i = 0; i < count; ++i) std::swap(items[i], items[d.integer(i, std::ssize(items) - 1)]);
    items.resize(static_cast<int>(count));
    return items;
}

/// Any equation in five letters, with diagonals, ellipses and sizes of 1 that broadcast.
Sampler equation_of(int least_operands, int most_operands) {
    return [=](Draw& d) {
        const std::string letters = "abAzM";
        const Shape sizes = d.sizes(5, 2), batch{d.size(), d.size()};
        const bool ellipses = d.one_in(3);
        std::string equation, used;
        for (int64_t left = d.integer(least_operands, most_operands); left > 0; --left) {
            std::string term = some_of(d, letters, d.pick({0, 1, 2, 2, 3, 3, 4}));
            Shape shape;
            for (const char letter : term) {
                shape.push_back(d.one_in(12) ? 1 : sizes[letters.find(letter)]);
                if (used.find(letter) == std::string::npos) used += letter;
            }
            if (!term.empty() && shape[0] < 20 && d.one_in(6)) {
                const auto at = static_cast<int>(d.integer(0, shape.rank()));
                term.insert(at, 1, term[0]);
                shape = shape.inserted(at, shape[0] + d.mistake());
            }
            if (ellipses && !d.one_in(4)) {
                auto at = static_cast<int>(d.integer(0, shape.rank()));
                term.insert(at, "...");
                for (const int64_t size : d.broadcastable(batch)) shape = shape.inserted(at++, size);
            }
            d.append("x", d.mistake() ? shape.inserted(0, 2) : shape, {.dtype = d.dtype()});
            equation += term + (left > 1 ? d.pick({",", " , "}) : "");
        }
        if (!d.one_in(4)) {
            std::string output = some_of(d, used, d.integer(0, std::ssize(used)));
            if (d.mistake()) output += d.pick({"q", "aa", "1", ".."});
            if (ellipses && !d.one_in(4)) output.insert(d.integer(0, std::ssize(output)), "...");
            equation += d.pick({"->", " -> "}) + output;
        }
        d.set("equation", equation);
    };
}

/// A fixed equation in the letters from a on.
Sampler operands_of(const std::vector<std::string>& terms, const std::string& output, int letters) {
    return [=](Draw& d) {
        const Shape sizes = d.sizes(letters, letters > 2 ? 8 : 1);
        std::string equation;
        for (const std::string& term : terms) {
            Shape shape;
            for (const char letter : term) shape.push_back(sizes[letter - 'a']);
            d.append("x", shape, {.dtype = d.dtype()});
            equation += (equation.empty() ? "" : ",") + term;
        }
        d.set("equation", equation + "->" + output);
    };
}

Row einsum_row(const std::string& what, const Sampler& sampler) {
    return row("einsum " + what, CALL(einsum(a.text("equation"), a.list("x"))), "torch.einsum(equation, *x)", sampler)
        .ulps(16)
        .shares_sums()
        .differs("the order of the products is reel's own, and so is where they overflow",
                 "len(x) > 2 and not all((t.double().abs() < (1e4 if t.is_floating_point() else 9)).all() for t in x)");
}

void paired_axes(Draw& d, bool ordered) {
    const Shape sizes = d.sizes(5, 4);
    const int64_t count = d.set("count", d.integer(0, 2));
    Shape x = some_of(d, Shape{sizes[0], sizes[1]}, d.integer(0, 2));
    Shape y = d.flag() ? Shape(sizes[2]) : Shape();
    Axes x_axes, y_axes;
    const auto insert = [&](Shape& shape, Axes& axes, int64_t place, int64_t size) {
        const auto at = static_cast<int>(ordered ? place : d.integer(0, shape.rank()));
        shape = shape.inserted(at, d.one_in(12) ? 1 : size + d.mistake());
        for (int i = 0; i < axes.rank(); ++i) axes[i] += axes[i] >= at;
        axes.push_back(at);
    };
    for (int64_t i = 0; i < count; ++i) {
        insert(x, x_axes, x.rank(), sizes[3 + i]);
        insert(y, y_axes, i, sizes[3 + i]);
    }
    for (int i = 0; i < x_axes.rank(); ++i) x_axes[i] -= d.flag() ? x.rank() : 0;
    d.tensor("x", x);
    d.tensor("y", y);
    d.set("x_axes", x_axes);
    d.set("y_axes", y_axes);
}

constexpr const char* full_boolean = "booleans are refused, which PyTorch takes if every axis is summed";

Rows rows() {
    const char* const widens = "once a sum has made one operand i64, reel widens the others and PyTorch refuses";
    const char* const narrow = "x[0].dtype in (torch.bool, torch.uint8, torch.int32)";
    return {
        einsum_row("of one operand", equation_of(1, 1)),
        einsum_row("of two operands", equation_of(2, 2)).differs(widens, narrow),
        einsum_row("of several operands", equation_of(3, 5)).differs(widens, narrow),
        einsum_row("as a matrix product", operands_of({"ba", "cb"}, "ca", 3)),
        einsum_row("as attention scores", operands_of({"abcd", "aecd"}, "acbe", 5)),
        einsum_row("with the batch innermost", operands_of({"bca", "cda"}, "bda", 4)),
        einsum_row("as dot products", operands_of({"ab", "ab"}, "a", 2)),
        einsum_row("as a bilinear form", operands_of({"ab", "dbc", "ac"}, "ad", 4)),
        row("tensordot over a count", CALL(tensordot(a["x"], a["y"], a.integer("count"))),
            "torch.tensordot(x, y, count)", [](Draw& d) { paired_axes(d, true); })
            .differs(full_boolean, "is_bool(x) and x.ndim == y.ndim == count")
            .ulps(16)
            .shares_sums(),
        row("tensordot over axes", CALL(tensordot(a["x"], a["y"], a.axes("x_axes"), a.axes("y_axes"))),
            "torch.tensordot(x, y, (list(x_axes), list(y_axes)))", [](Draw& d) { paired_axes(d, false); })
            .differs(full_boolean, "is_bool(x) and x.ndim == y.ndim == count")
            .ulps(16)
            .shares_sums(),
    };
}

const Family family(rows);

} // namespace
} // namespace reel::testing
