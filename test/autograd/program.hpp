// Seeded random functions of three matrices.
#pragma once

#include "../support/matchers.hpp"

#include <cstdlib>
#include <random>

namespace reel::testing::programs {

using Tensors = std::vector<Tensor>;

/// Large enough that a row is a small part, which indexing copies where it can.
inline constexpr int64_t side = 16;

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
        /// How deep branches, loops and functions may nest. With any, it also draws random numbers.
        int control = 0;
        /// Whether those functions are traced and named.
        bool calls = false;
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
        if (mode_.control > 0 && pick(4) == 0) return void(x = controlled(a, b, m));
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

    Tensor controlled(const Tensor& a, const Tensor& b, const Tensors& m) {
        Mode inner = mode_;
        --inner.control;
        const auto function = [&] {
            return [seed = static_cast<unsigned>(choices_()), inner](const Tensors& inputs) {
                return Program(seed, inner).run(inputs, 3);
            };
        };
        const auto f = function(), g = function();
        const Tensor number = a[{pick(side), 0}].detach();
        switch (pick(6)) {
        case 0: return cond(number > 0, f, g, m);
        case 1: {
            const Tensor passes = remainder(floor(number * 1000), 3);
            return std::get<1>(while_loop([&](Tensor i, Tensor) { return i < passes; },
                                          [&](Tensor i, Tensor y) { return std::tuple{i + 1, sin(f({y, b, m[0]}))}; },
                                          0, a));
        }
        case 2: {
            const auto twice = [&](const auto& h) { return h(Tensors{h(m), a, b}); };
            return mode_.calls ? twice(trace("part", f)) : twice(f);
        }
        case 3: return cond(number > 0, [&] { return a; }, [&] { return b.detach(); });
        case 4: return dropout(a, 0.3);
        default: return a * randn_like(a);
        }
    }

    std::mt19937 choices_;
    Mode mode_;
};

inline unsigned program_count(unsigned usual = 150) {
    const char* const given = std::getenv("REEL_TEST_PROGRAMS"); // NOLINT(concurrency-mt-unsafe)
    return given ? std::stoi(given) : usual;
}

inline Tensors three_matrices() {
    return {randn({side, side}, f64), randn({side, side}, f64), randn({side, side}, f64)};
}

} // namespace reel::testing::programs
