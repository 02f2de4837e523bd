#include "../support/matchers.hpp"

namespace reel::testing {
namespace {

Tensor power_of(const Tensor& x, const Tensor& exponent) {
    return std::get<1>(while_loop([&](Tensor i, Tensor) { return i < exponent; },
                                  [&](Tensor i, Tensor y) { return std::tuple{i + 1, y * x}; }, 0, ones_like(x)));
}

} // namespace

TEST_CASE("a loop's passes are decided on each call") {
    const auto plain = [](Tensor a, Tensor b, Tensor c) {
        return while_loop([&](Tensor v) { return v < b; }, [](Tensor v) { return v + 3; }, a) + c;
    };
    const auto traced = trace(plain);
    for (const auto& [a, b, expected] : {std::array{2, 10, 14}, {2, 2, 5}, {7, -1, 10}, {0, 3000, 3003}}) {
        CHECK_THAT(traced(tensor(a, i32), tensor(b, i32), tensor(3, i32)), equals(tensor(expected, i32)));
        CHECK_THAT(plain(tensor(a, i32), tensor(b, i32), tensor(3, i32)), equals(tensor(expected, i32)));
    }
    CHECK(traced.trace_count() == 1);
}

TEST_CASE("only the branch that is taken runs") {
    const auto pick = trace([](Tensor table, Tensor i) {
        return cond(i < table.size(0), [&] { return index_select(table, 0, i) * 2; }, [&] { return zeros(1); });
    });
    CHECK(pick(tensor({4.F, 5.F}), tensor({1})).item<float>() == 10);
    CHECK(pick(tensor({4.F, 5.F}), tensor({9})).item<float>() == 0);

    const auto turned = trace([](Tensor p, Tensor x) {
        return flatten(cond(p, [](Tensor v) { return transpose(v, 0, 1); }, [](Tensor v) { return v; }, x));
    });
    CHECK_THAT(turned(tensor(true), reshape(arange(4), {2, 2})), equals(tensor({0, 2, 1, 3})));
    CHECK_THAT(turned(tensor(false), reshape(arange(4), {2, 2})), equals(arange(4)));
}

TEST_CASE("what only an untaken branch uses adds nothing to a gradient, not even a NaN") {
    const Variable w(tensor({0.F, 4.F})), unused(zeros(2));
    const auto same = trace("same", [](Tensor a, Tensor b) { return std::pair{a * 1, b * 1}; });
    const std::function<Tensor(Tensor)> losses[] = {
        [&](Tensor takes_root) {
            Tensor root = sqrt(w + unused);
            return sum(cond(takes_root, [&] { return root; }, [&] { return w * 3; }));
        },
        [&](Tensor takes_root) {
            Tensor plain = w * 3, root = sqrt(w[0]) + sqrt(unused[0]);
            return sum(plain) + cond(takes_root, [&] { return root; }, [] { return tensor(0.F); });
        },
        [&](Tensor takes_root) {
            const auto pair = same(w + unused.value(), w);
            Tensor root = sqrt(pair.first);
            return sum(cond(takes_root, [&] { return root; }, [&] { return pair.second * 3; }));
        }};
    const Tensor no = tensor(false), threes = full(2, 3.F);
    for (const auto& loss : losses) {
        w.zero_grad();
        trace([&](Tensor p) { loss(p).backward(); })(no);
        CHECK_THAT(w.grad(), equals(threes));
        CHECK_FALSE(unused.has_grad());
        CHECK_THAT(grad(trace(loss)(no), {w})[0], equals(threes));
        const auto found = trace([&](Tensor p) { return grad(loss(p), {w, unused}, {.allow_unused = true}); })(no);
        CHECK_THAT(found[0], equals(threes));
        CHECK_THAT(found[1], equals(zeros(2)));

        w.zero_grad();
        trace([&](Tensor p) { sum(grad(square(loss(p)), {w}, {.create_graph = true})[0]).backward(); })(no);
        CHECK_THAT(w.grad(), equals(full(2, 36.F)));
        CHECK_FALSE(unused.has_grad());
    }
}

TEST_CASE("a loop is differentiated inside and outside the trace, to any order") {
    const Variable x(tensor(1.5));
    const auto derivatives = [](Tensor y, const Tensor& at) {
        std::vector<Tensor> all{y};
        for (int order = 0; order < 3; ++order)
            all.push_back(y = grad(y + 0 * pow(at, 5), {at}, {.create_graph = true})[0]);
        return stack(all);
    };
    const auto outside = trace(power_of);
    const auto inside = trace([&](Tensor n) { return derivatives(power_of(x, n), x); });
    const auto between = trace([&](Tensor n) { return grad(power_of(x, n), {x}, {.create_graph = true})[0]; });
    for (const int n : {4, 0, 1, 7}) {
        const auto term = [&](int order) { return std::pow(1.5, n - order); };
        const Tensor expected = tensor({term(0), n * term(1), n * (n - 1) * term(2), n * (n - 1) * (n - 2) * term(3)});
        CHECK_THAT(derivatives(outside(x * 1, tensor(n)), x).detach(), near(expected, 1e-12));
        CHECK_THAT(inside(tensor(n)).detach(), near(expected, 1e-12));
        CHECK_THAT(slice(derivatives(between(tensor(n)), x).detach(), 0, 0, 3), near(slice(expected, 0, 1), 1e-12));
    }
}

TEST_CASE("a branch has second gradients in tensors whose own tape the last pass frees") {
    const auto second = trace([](Tensor x) {
        const Tensor doubled = x * 2, y = cond(x > 0, [&] { return doubled * doubled * x; }, [&] { return x; });
        return grad(grad(y, {x}, {.create_graph = true})[0], {x})[0];
    });
    CHECK(second(Tensor(Variable(tensor(3.0)))).item<double>() == 72);
}

TEST_CASE("nested loops and branches with layers and random draws train as they do eagerly") {
    const auto train = [](bool traced) {
        manual_seed(1);
        const nn::Dense even(3, 3), odd(3, 3);
        const nn::BatchNorm1d norm(3);
        std::vector<Variable> all = even.parameters();
        for (const auto& more : {odd.parameters(), norm.parameters()}) all.insert(all.end(), more.begin(), more.end());
        optim::SGD sgd(all, {.lr = 0.05, .momentum = 0.9});
        const auto step = [&](Tensor x, Tensor n) {
            const auto pass = [&](Tensor i, Tensor h) {
                h = cond(i % 2 == 0, [&] { return tanh(even(h)); }, [&] { return dropout(norm(odd(h)), 0.3); });
                return std::tuple{i + 1, h + power_of(sigmoid(h), i)};
            };
            const Tensor loss =
                mean(square(std::get<1>(while_loop([&](Tensor i, Tensor) { return i < n; }, pass, 0, x))));
            sgd.minimize(loss);
            return loss;
        };
        const auto fast = trace(step);
        std::vector<Tensor> seen;
        // With one pass, `odd` has no gradient, and its momentum must not move it.
        for (const int n : {4, 1, 3, 1, 2}) {
            const Tensor x = randn({5, 3});
            seen.push_back(flatten(traced ? fast(x, tensor(n)) : step(x, tensor(n))));
            CHECK(odd.weight.has_grad() == (n > 1));
        }
        for (const Variable& parameter : all) seen.push_back(flatten(parameter));
        seen.push_back(*norm.running_mean);
        return cat(seen).detach();
    };
    CHECK_THAT(train(true), near(train(false), 1e-5));
}

TEST_CASE("branches and bodies may run backward and step an optimizer") {
    const Variable w(tensor(8.F));
    optim::SGD sgd({w}, {.lr = 0.25});
    const auto guarded = trace([&](Tensor x) {
        const Tensor loss = w * w * x;
        cond(isfinite(loss), [&] { sgd.minimize(loss); }, [] {});
        return w.value();
    });
    CHECK(guarded(tensor(1.F)).item<float>() == 4);
    CHECK(guarded(tensor(NAN)).item<float>() == 4);

    const auto descend = trace([&](Tensor goal) {
        return while_loop([&](Tensor) { return w > goal; },
                          [&](Tensor steps) {
                              sgd.minimize(w * w);
                              return steps + 1;
                          },
                          0);
    });
    CHECK(descend(tensor(0.6F)).item<int>() == 3);
    CHECK(w.item<float>() == 0.5);
}

TEST_CASE("a traced branch or body may not assign to a tensor outside it") {
    const auto refused = [](const std::function<void(Tensor&, const Tensor&)>& change) {
        const auto in_branch = [&](Tensor best, Tensor loss) {
            cond(sum(loss) < 0, [&] { change(best, loss); }, [] {});
            return best;
        };
        CHECK_ERROR(trace(in_branch)(ones(1), full(1, 5.0)), "cond", "outside");
        const auto in_loop = [&](Tensor x) {
            std::vector<Tensor> constants{zeros(1)};
            const auto body = [&](Tensor v) {
                change(constants[0], x);
                return v * 2;
            };
            while_loop([](Tensor v) { return v < 100; }, body, x);
            return constants[0];
        };
        CHECK_ERROR(trace(in_loop)(ones(1)), "loop", "outside");
    };
    refused([](Tensor& outer, const Tensor& x) { outer = x; });
    refused([](Tensor& outer, const Tensor&) { outer = full(1, 2.0); });

    const auto counts = [](const std::function<void(Tensor&)>& change) {
        return trace([=](Tensor x) {
            Tensor n = zeros(2);
            cond(x > 0, [&] { change(n); }, [] {});
            return n;
        })(ones(1));
    };
    CHECK_ERROR(counts([](Tensor& n) { n += 1; }), "cond", "declared outside");
    CHECK_ERROR(counts([](Tensor& n) { n.set(0, 1); }), "cond", "declared outside");

    const auto chooses = [](Tensor x) {
        Tensor y;
        cond(x > 0, [&] { y = tensor(1); }, [&] { y = tensor(2); });
        return y;
    };
    CHECK_ERROR(trace(chooses)(ones(1)), "cond", "declared outside");
}

TEST_CASE("a traced branch may assign to its own tensors, and fill a cache") {
    Tensor cached;
    const auto plain = [&](Tensor x, Tensor y) {
        const auto scaled = [&] {
            if (!cached.defined()) cached = full(1, 3.0);
            Tensor own = x;
            own = y;
            return cond(y > 0, [&] { return own * cached; }, [&] { return own; });
        };
        return cond(x > 0, scaled, [&] { return x; });
    };
    const auto traced = trace(plain);
    CHECK_THAT(traced(ones(1), full(1, 2.0)), equals(full(1, 6.0)));
    CHECK_THAT(traced(-ones(1), full(1, 2.0)), equals(-ones(1)));
}

TEST_CASE("a traced branch may give a vector, whose elements it has assigned to") {
    const auto plain = [](Tensor x, Tensor y) {
        const auto ordered = [&](int first) {
            std::vector<Tensor> both{zeros(1), zeros(1)};
            both[first] = x;
            both[1 - first] = y;
            return both;
        };
        return cat(cond(x < y, [&] { return ordered(0); }, [&] { return ordered(1); }));
    };
    const auto traced = trace(plain);
    CHECK_THAT(traced(full(1, 2.0), ones(1)), equals(tensor({1.F, 2.F})));
    CHECK_THAT(traced(ones(1), full(1, 3.0)), equals(tensor({1.F, 3.F})));
}

TEST_CASE("what the library keeps for itself is no assignment of a branch's") {
    const auto results_of = [](bool traces) {
        manual_seed(3);
        const nn::LSTM lstm(4, 4);
        const nn::TransformerEncoderLayer block(4, 2, {.dim_feedforward = 8});
        const nn::Sequential head{nn::Dense(4, 4), nn::BatchNorm1d(4), nn::Dropout(0.5)};
        Variable w(ones(4));
        optim::Adam adam(head.parameters());
        const auto inner = trace([](Tensor v) { return std::vector{v + 1, v * 2}; });
        const auto plain = [&](Tensor x) {
            const Tensor outer = sum(x, {0, 1});
            const auto busy = [&] {
                const Tensor loss = sum(square(head(mean(block(lstm(x).output), 1))));
                adam.zero_grad();
                loss.backward();
                optim::clip_grad_norm(head.parameters(), 1);
                adam.step();
                w.assign(full(4, 2.0));
                w.set_grad(outer);
                return loss.detach() + sum(inner(outer)[1]) + sum(split(x, 1)[1]);
            };
            return cond(sum(x) > 0, busy, [&] { return sum(x); });
        };
        const std::function<Tensor(Tensor)> f = traces ? std::function<Tensor(Tensor)>(trace(plain)) : plain;
        return stack({f(rand({3, 2, 4})), f(-rand({3, 2, 4})), f(rand({3, 2, 4})), sum(w.grad())});
    };
    const Tensor expected = results_of(false);
    CHECK_THAT(results_of(true), near(expected, 1e-4));
}

TEST_CASE("mistakes in control flow are named") {
    const auto always = [](Tensor) { return tensor(true); };
    const auto grows = [&](Tensor x) { return while_loop(always, [](Tensor v) { return cat({v, v}); }, x); };
    CHECK_ERROR(grows(ones(1)), "while_loop", "f32[1]", "f32[2]");
    CHECK_ERROR(trace(grows)(ones(1)), "while_loop", "f32[1]", "f32[2]");
    const auto by_sign = [](Tensor x) { return cond(x > 0, [&] { return x; }, [&] { return x.to(f64); }); };
    CHECK_ERROR(by_sign(ones(2)), "cond", "one element", "where");
    CHECK_ERROR(trace(by_sign)(ones(1)), "cond", "f32[1]", "f64[1]");

    const auto leaks = [](Tensor x) {
        Tensor inner;
        cond(x > 0, [&] { inner = x * 2; }, [] {});
        return inner + 1;
    };
    CHECK_ERROR(trace(leaks)(ones(1)), "outside", "branch");

    const std::function<Tensor(const Tensor&)> forever = [&](const Tensor& x) {
        return cond(x > 0, [&] { return forever(x - 1); }, [&] { return x; });
    };
    CHECK_ERROR(trace(forever)(ones(1)), "32 deep");
}

} // namespace reel::testing
