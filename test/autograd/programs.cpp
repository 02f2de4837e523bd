// Seeded random programs. Ops and the tape reuse memory in place, and no tensor may ever change because another did.
#include "program.hpp"

namespace reel::testing::programs {
namespace {

/// What the passes give: the output, its gradients in the inputs and marks, and then those of their sum of squares.
Tensors results_of(unsigned seed, Program::Mode mode, const Tensors& point, const Tensor& upstream) {
    const std::vector<Variable> variables(point.begin(), point.end());
    Tensors targets(variables.begin(), variables.end());
    Program program(seed, mode);
    const Tensor y = program.run(targets, 12);
    Tensors results{y};
    const auto keep = [&](const Tensors& more) {
        for (const Tensor& x : more) results.push_back(mode.witnesses->watch(x));
    };
    for (int pass = 0; pass < 2; ++pass) {
        y.backward(upstream, {.retain_graph = true});
        for (const Variable& variable : variables) keep({variable.grad()});
    }
    const Tensors inputs = targets;
    targets.insert(targets.end(), program.marks.begin(), program.marks.end());
    keep(grad(y, targets, {.grad_output = upstream, .retain_graph = true, .allow_unused = true}));
    Tensor squares = sum(y) * 0;
    for (const Tensor& gradient :
         grad(y, inputs, {.grad_output = upstream, .create_graph = true, .allow_unused = true}))
        squares = squares + sum(square(gradient));
    keep({squares});
    keep(grad(squares, inputs, {.allow_unused = true}));
    return results;
}

double dot_product(const Tensors& results, size_t first, const Tensors& direction) {
    double total = 0;
    for (size_t i = 0; i < direction.size(); ++i) total += sum(results[first + i] * direction[i]).item<double>();
    return total;
}

} // namespace

TEST_CASE("random programs give what they would if nothing were done in place, and change no tensor that is held") {
    for (unsigned seed = 0; seed < program_count(); ++seed) {
        CAPTURE(seed);
        manual_seed(seed);
        Witnesses witnesses;
        const Tensors point = three_matrices();
        for (const Tensor& x : point) witnesses.watch(x);
        const Tensor upstream = witnesses.watch(randn({side, side}, f64));
        const bool mixed = seed % 3 == 0;
        const Tensors expected = results_of(seed, {&witnesses, false, mixed, true}, point, upstream);
        const Tensors found = results_of(seed, {&witnesses, seed % 2 == 0, mixed}, point, upstream);
        REQUIRE(found.size() == expected.size());
        for (size_t i = 0; i < found.size(); ++i) {
            CAPTURE(i);
            const double scale = 1 + max(abs(expected[i].detach())).item<double>();
            REQUIRE_THAT(found[i] / scale, near(expected[i] / scale, mixed ? 1e-5 : 1e-12));
        }
        REQUIRE(witnesses.unchanged());
    }
}

TEST_CASE("the first and second gradients of random programs agree with finite differences") {
    for (unsigned seed = 0; seed < program_count(); ++seed) {
        CAPTURE(seed);
        manual_seed(seed);
        const Tensors point = three_matrices(), direction = three_matrices();
        const Tensor upstream = randn({side, side}, f64);
        Witnesses witnesses;
        const auto at = [&](double step) {
            Tensors moved;
            for (size_t i = 0; i < point.size(); ++i) moved.push_back(point[i] + step * direction[i]);
            return results_of(seed, {&witnesses, seed % 2 == 1}, moved, upstream);
        };
        constexpr double step = 1e-6;
        const Tensors here = at(0), above = at(step), below = at(-step);
        const size_t squares = here.size() - 4;
        const Tensor first = sum((above[0] - below[0]) * upstream) / (2 * step);
        const Tensor second = (above[squares] - below[squares]) / (2 * step);
        REQUIRE_THAT(tensor(dot_product(here, 1, direction)), near(first, 1e-5));
        REQUIRE_THAT(tensor(dot_product(here, 4, direction)), near(2 * first, 1e-5));
        REQUIRE_THAT(tensor(dot_product(here, squares + 1, direction)), near(second, 1e-4));
    }
}

} // namespace reel::testing::programs
