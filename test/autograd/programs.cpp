// Seeded random programs. Ops and the tape reuse memory in place, and no tensor may ever change because another did.
#include "../support/matchers.hpp"

#include <cstdlib>
#include <random>

namespace reel::testing {
namespace {

using Tensors = std::vector<Tensor>;

/// Large enough that a row is a small part, which indexing copies where it can.
constexpr int64_t side = 16;

/// Tensors that someone still holds, and what they held at first.
class Witnesses {
public:
    Tensor watch(const Tensor& x) {
        kept_.emplace_back(x.detach(), x.to_vector<double>());
        return x;
    }
    bool unchanged() const {
        return std::all_of(kept_.begin(), kept_.end(),
                           [](const auto& kept) { return kept.first.template to_vector<double>() == kept.second; });
    }

private:
    std::vector<std::pair<Tensor, std::vector<double>>> kept_;
};

/// Works on three square matrices. One seed gives one function, whatever else it does with them.
class Program {
public:
    struct Mode {
        /// If given, some values and gradients are kept there.
        Witnesses* witnesses = nullptr;
        bool checkpoints = false, mixed_dtypes = false;
        /// Holds every intermediate tensor and its gradient, so that nothing can be done in place.
        bool hoards = false;
    };

    Program(unsigned seed, Mode mode) : choices_(seed), mode_(mode) {}

    /// Some intermediate results.
    Tensors marks;

    Tensor run(const Tensors& inputs, int steps) {
        Tensors m = inputs;
        for (int i = 0; i < steps; ++i) {
            Tensor& x = m[pick(3)];
            step(x, m);
            const int64_t extra = pick(12);
            if (extra == 0 && x.requires_grad()) marks.push_back(x);
            if (extra == 1 && mode_.witnesses) mode_.witnesses->watch(i % 2 ? x : x[Slice(1)]);
            if ((mode_.hoards || (extra == 2 && mode_.witnesses)) && x.requires_grad())
                register_hook(x, [kept = mode_.witnesses](const Tensor& gradient) { kept->watch(gradient); });
            if (mode_.hoards) mode_.witnesses->watch(x);
        }
        const Tensor& first = m[pick(3)];
        return pick(2) ? first : first + m[pick(3)];
    }

private:
    int64_t pick(int64_t count) { return static_cast<int64_t>(choices_() % count); }

    Tensor positions(const Shape& shape) {
        std::vector<int64_t> values(shape.product(0, shape.rank()));
        for (int64_t& value : values) value = pick(side);
        return tensor(values, shape);
    }

    void step(Tensor& x, const Tensors& m) {
        const Tensor &a = m[pick(3)], &b = m[pick(3)];
        const int64_t axis = pick(2), i = pick(side), j = pick(side);
        const Tensor rows = positions(5), each = positions({side, side});
        const Tensor mask = each < 5;
        switch (pick(28)) {
        case 0: x = a; break;
        case 1: x = transpose(a, 0, 1); break;
        case 2: x = a + b; break;
        case 3: x = sin(a) * cos(b); break;
        case 4: x += a; break;
        case 5: x -= transpose(a, 0, 1); break;
        case 6: x *= tanh(a); break;
        case 7: x /= 2 + cos(a[i]); break;
        case 8: x += a[{i, j}]; break;
        case 9: x = expand(select(a, axis, i), {side, side}); break;
        case 10: x.set(i, a[j]); break;
        case 11: x.set({Slice(), i}, sin(a[j])); break;
        case 12: x.set(Slice(1), a[Slice(0, -1)]); break;
        case 13: x.set({i, j}, 0.5); break;
        case 14: x.set(Slice(none, none, -1), a); break;
        case 15: x.set(rows, a[Slice(2, 7)]); break;
        case 16: x.set({Slice(0, 4), rows}, b[{i, j}]); break;
        case 17: x.set(mask, a[mask]); break;
        case 18: x = gather(a, axis, each); break;
        case 19: x = scatter_add(a, axis, each, b.to(a.dtype())); break;
        case 20: x = index_add(a, axis, rows, index_select(b, axis, rows).to(a.dtype())); break;
        case 21: x = a + diag(diagonal(b)); break;
        case 22: x = reshape(flatten(a), {side, side}) + mean(b); break;
        case 23: x = matmul(sin(a), cos(b).to(a.dtype())) / side; break;
        case 24: x = cat(shuffled(split(a, 1 + i, axis), split(b, 1 + i, axis)), axis); break;
        case 25: x = stack(shuffled(unbind(a, axis), unbind(b, 1 - axis)), j % 2); break;
        case 26: x = a.to(mode_.mixed_dtypes ? f32 : f64); break;
        default: x = part(m);
        }
    }

    /// Pieces from both lists, in reverse order.
    Tensors shuffled(Tensors pieces, const Tensors& others) {
        for (size_t i = 0; i < pieces.size(); ++i)
            if (pick(2)) pieces[i] = others[i];
        return {pieces.rbegin(), pieces.rend()};
    }

    Tensor part(const Tensors& m) {
        Mode inner = mode_;
        inner.witnesses = mode_.hoards ? mode_.witnesses : nullptr;
        const auto f = [seed = static_cast<unsigned>(choices_()), inner](const Tensors& inputs) {
            return Program(seed, inner).run(inputs, 4);
        };
        return mode_.checkpoints ? checkpoint(f, m) : f(m);
    }

    std::mt19937 choices_;
    Mode mode_;
};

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

unsigned program_count() {
    const char* const given = std::getenv("REEL_TEST_PROGRAMS"); // NOLINT(concurrency-mt-unsafe)
    return given ? std::stoi(given) : 150;
}

Tensors three_matrices() { return {randn({side, side}, f64), randn({side, side}, f64), randn({side, side}, f64)}; }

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

} // namespace reel::testing
