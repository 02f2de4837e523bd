// Finds how a number depends on the batch size, from its values at several sizes.
#pragma once

#include <reel/io/onnx/formulas.hpp>

#include <optional>

namespace reel::detail::onnx {

using Reals = std::vector<double>;

inline bool same_number(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

/// A root of a polynomial in the batch size, which covers counts, their reciprocals and their square roots.
struct Dependence {
    /// From the constant up.
    double terms[3] = {};
    int root = 1;

    double at(double size) const {
        const double sum = (terms[2] * size + terms[1]) * size + terms[0];
        return root == 1 ? sum : std::pow(sum, 1.0 / root);
    }
    bool is_constant() const { return terms[1] == 0 && terms[2] == 0 && root == 1; }
};

/// Through the first and the last point, and for a degree of 2 the middle one.
inline Dependence through(const Reals& sizes, const Reals& values, int degree, int root) {
    const auto height = [&](size_t i) { return std::pow(values[i], root); };
    const auto slope = [&](size_t i) { return (height(i) - height(0)) / (sizes[i] - sizes[0]); };
    const size_t last = sizes.size() - 1, middle = last / 2;
    const double bend = degree == 2 ? (slope(last) - slope(middle)) / (sizes[last] - sizes[middle]) : 0;
    const double linear = slope(last) - bend * (sizes[0] + sizes[last]);
    return {{height(0) - (linear + bend * sizes[0]) * sizes[0], linear, bend}, root};
}

/// At least one size is left over to confirm it. With no `tolerance`, which is relative, its terms are integers.
inline std::optional<Dependence> fit(const Reals& sizes, const Reals& values, double tolerance) {
    if (std::all_of(values.begin(), values.end(), [&](double value) { return same_number(value, values[0]); }))
        return Dependence{{values[0]}};
    const auto holds = [&](const Dependence& guess, double allowed) {
        for (size_t i = 0; i < sizes.size(); ++i)
            if (!(std::abs(guess.at(sizes[i]) - values[i]) <= allowed * std::abs(values[i]))) return false;
        return true;
    };
    for (int degree = 1; degree <= 2 && degree + 2 <= std::ssize(sizes); ++degree) {
        Dependence whole = through(sizes, values, degree, 1);
        for (double& term : whole.terms) term = std::round(term);
        if (holds(whole, 0)) return whole;
        for (const int root : {1, -1, 2, -2})
            if (const Dependence guess = through(sizes, values, degree, root); tolerance > 0 && holds(guess, tolerance))
                return guess;
    }
    return {};
}

} // namespace reel::detail::onnx
