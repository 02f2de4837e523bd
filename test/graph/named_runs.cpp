#include "../support/matchers.hpp"

#include <numeric>

namespace reel::testing {
namespace {

/// r1 = a + b, and r2 = r1 * c.
Graph sum_and_product() {
    const auto f = trace([](Tensor a, Tensor b, Tensor c) { return std::pair{a + b, (a + b) * c}; },
                         {.inputs = {"a", "b", "c"}, .outputs = {"r1", "r2"}});
    return f.graph(tensor(0.F), tensor(0.F), tensor(0.F));
}

float only(const NamedTensors& results) {
    REQUIRE(results.size() == 1);
    return results.begin()->second.item<float>();
}

} // namespace

TEST_CASE("a graph runs by name, and needs only the inputs of what is fetched") {
    const Graph graph = sum_and_product();
    const Tensor one = tensor(1.F), two = tensor(2.F);
    const NamedTensors all = graph.run({{"c", tensor(5.F)}, {"a", one}, {"b", two}});
    CHECK(all.at("r1").item<float>() == 3);
    CHECK(all.at("r2").item<float>() == 15);
    CHECK(only(graph.run(NamedTensors{{"a", one}, {"b", two}}, {"r1"})) == 3);
    CHECK(only(graph.run({{"a", one}, {"b", two}, {"c", two}}, {"r2"})) == 6);
    CHECK(graph.run({}, {}).empty());
    CHECK(trace([&](Tensor x) { return graph.run({{"a", x}, {"b", x}}, {"r1"}).at("r1"); })(two).item<float>() == 4);

    CHECK_ERROR(graph.run({{"a", one}, {"b", two}}), "\"c\" is not among the feeds", "\"r2\"");
    CHECK_ERROR(graph.run({{"d", one}}), "no input \"d\"", "\"a\", \"b\", \"c\"");
    CHECK_ERROR(graph.run({{"a", one}, {"a", one}}), "\"a\" comes twice");
    CHECK_ERROR(graph.run({}, {"r3"}), "no output \"r3\"");
    CHECK_ERROR(graph.run({{"a", one}, {"b", ones({2})}}, {"r1"}), "\"b\" must be f32[], but it is f32[2]");
    CHECK_ERROR(graph.run({{"a", one}, {"b", Tensor()}}, {"r1"}), "undefined");
}

TEST_CASE("some of a graph's outputs can be differentiated") {
    const Variable w(tensor(3.F)), x(tensor(2.F));
    const auto f = trace([&](Tensor unused, Tensor v) { return std::pair{exp(unused * w), w * v * v}; });
    const Tensor y = f.graph(x * 1, x * 1).run({{"input1", x}}, {"output1"}).at("output1");
    const std::vector<Tensor> first = grad(y, {x, w}, {.create_graph = true});
    CHECK(first[0].item<float>() == 12);
    CHECK(first[1].item<float>() == 4);
    CHECK(grad(first[0], {x})[0].item<float>() == 6);
}

TEST_CASE("a partial run takes feeds and gives fetches in several calls") {
    const Graph graph = sum_and_product();
    const PartialRun first(graph, {"a", "b", "c"}, {"r1", "r2"}), second(graph, {"a", "b", "c"}, {"r1", "r2"});
    CHECK(first.run({{"a", tensor(1.F)}}).empty());
    CHECK(only(second.run({{"c", tensor(2.F)}, {"b", tensor(4.F)}, {"a", tensor(6.F)}}, {"r2"})) == 20);
    CHECK(only(first.run({{"b", tensor(2.F)}}, {"r1"})) == 3);
    CHECK(only(second.run({}, {"r1"})) == 10);
    CHECK(second.ended());
    CHECK(!first.ended());
    CHECK(only(first.run({{"c", tensor(3.F)}}, {"r2"})) == 9);
    CHECK_ERROR(first.run({}), "has ended", "all its feeds and fetches");

    const PartialRun late(graph, {"a", "b", "c"}, {"r1"});
    CHECK(only(late.run({{"a", tensor(1.F)}, {"b", tensor(1.F)}}, {"r1"})) == 2);
    CHECK(!late.ended());
    late.run({{"c", tensor(1.F)}});
    CHECK(late.ended());
}

TEST_CASE("a call that breaks a rule leaves the partial run as it was") {
    const Graph graph = sum_and_product();
    const Tensor one = tensor(1.F), wrong = tensor(100.F);
    CHECK_ERROR(PartialRun(graph, {"a", "z"}, {"r1"}), "no input \"z\"");
    CHECK_ERROR(PartialRun(graph, {"a", "b"}, {"r1", "r1"}), "comes twice");
    CHECK_ERROR(PartialRun(graph, {"a", "b"}, {"r2"}), "\"c\" is not among the feeds");
    CHECK_ERROR(PartialRun(graph, {}, {}), "at least one");
    CHECK_ERROR(PartialRun(graph, {"a", "b"}, {"r1"}).run({{"c", one}}), "no declared feed \"c\"");
    CHECK_ERROR(PartialRun(graph, {"a", "b"}, {"r1"}).run({}, {"r2"}), "no declared fetch \"r2\"");

    const PartialRun run(graph, {"a", "b", "c"}, {"r1", "r2"});
    CHECK_ERROR(run.run({{"a", wrong}, {"b", wrong}}, {"r1", "r2"}), "\"r2\" depends on feed \"c\"");
    CHECK_ERROR(run.run({{"a", wrong}, {"a", wrong}}), "comes twice");
    CHECK_ERROR(run.run({{"a", wrong}, {"b", tensor(1)}}), "must be f32[]");
    CHECK_ERROR(run.run({{"a", Variable(one)}}), "tracked");
    CHECK_ERROR(trace([&](Tensor x) { run.run({{"a", x}}); })(one), "cannot be traced");
    run.run({{"a", one}});
    CHECK_ERROR(run.run({{"b", wrong}, {"a", wrong}}), "\"a\" comes twice");
    CHECK_ERROR(run.run({{"c", wrong}}, {"r1"}), "depends on feed \"b\"");
    CHECK(only(run.run({{"b", one}}, {"r1"})) == 2);
    CHECK_ERROR(run.run({{"c", wrong}}, {"r2", "r1"}), "\"r1\" comes twice");
    CHECK(only(run.run({{"c", tensor(4.F)}}, {"r2"})) == 8);
}

TEST_CASE("an error in a node ends the partial run") {
    const auto f = trace([](Tensor i, Tensor x) { return std::pair{index_select(arange(3), 0, i), x}; });
    const PartialRun run(f.graph(tensor({0}), tensor(0)), {"input0", "input1"}, {"output0", "output1"});
    CHECK_ERROR(run.run({{"input0", tensor({7})}}, {"output0"}), "index_select");
    CHECK_ERROR(run.run({{"input1", tensor(1)}}), "has ended", "failed");
}

TEST_CASE("a training step can wait for its targets") {
    const auto train = [](bool partial) {
        manual_seed(1);
        const nn::Dense dense(4, 3);
        optim::Adam adam(dense.parameters(), {.lr = 0.1});
        const auto step = [&](Tensor x, Tensor y) {
            const Tensor scores = transpose(tanh(dense(dropout(x))), 0, 1), loss = mse_loss(scores, y);
            adam.minimize(loss);
            return std::pair{scores.detach(), loss.detach()};
        };
        const Tensor x = randn({5, 4});
        const Graph graph = trace(step, {.inputs = {"x", "y"}, .outputs = {"scores", "loss"}}).graph(x, zeros({3, 5}));
        CHECK_ERROR(graph.run({{"x", x}}, {"scores"}), "\"y\"", "effects happen in every run");
        std::vector<Tensor> seen;
        for (int i = 0; i < 3; ++i) {
            const PartialRun run(graph, {"x", "y"}, {"scores", "loss"});
            if (partial) seen.push_back(run.run({{"x", x}}, {"scores"}).at("scores"));
            if (partial) run.run({{"y", ones({3, 5})}}, {"loss"});
            if (!partial) seen.push_back(step(x, ones({3, 5})).first);
        }
        return stack(seen);
    };
    CHECK_THAT(train(true), near(train(false), 1e-5));
}

TEST_CASE("reads and writes of variables keep their order in a partial run") {
    const Variable v(tensor(1.F)), other(tensor(7.F));
    const auto f = trace(
        [&](Tensor a, Tensor b, Tensor c) {
            const Tensor before = cond(a > 0, [&] { return v.value(); }, [&] { return a; });
            v.assign(b);
            return std::tuple{before, v.value() + c, other.value() + c};
        },
        {.inputs = {"a", "b", "c"}, .outputs = {"before", "after", "apart"}});
    const PartialRun run(f.graph(tensor(0.F), tensor(0.F), tensor(0.F)), {"a", "b", "c"}, {"before", "after", "apart"});
    CHECK(only(run.run({{"b", tensor(5.F)}, {"c", tensor(10.F)}}, {"apart"})) == 17);
    CHECK(v.item<float>() == 1);
    CHECK_ERROR(run.run({}, {"after"}), "depends on feed \"a\"");
    CHECK(only(run.run({{"a", tensor(1.F)}}, {"before"})) == 1);
    CHECK(only(run.run({}, {"after"})) == 15);
}

TEST_CASE("a loop's tape lasts from one call of a partial run to the next") {
    const Variable w(tensor(2.F));
    const auto f = trace([&](Tensor limit, Tensor scale) {
        const Tensor power = while_loop([&](Tensor p) { return p < limit; }, [&](Tensor p) { return p * w; }, 1.F);
        return std::pair{power.detach(), grad(power * scale, {w})[0]};
    });
    const PartialRun run(f.graph(tensor(0.F), tensor(0.F)), {"input0", "input1"}, {"output0", "output1"});
    CHECK(only(run.run({{"input0", tensor(5.F)}}, {"output0"})) == 8);
    CHECK(only(run.run({{"input1", tensor(10.F)}}, {"output1"})) == 120);
}

TEST_CASE("a partial run of many calls computes each step from the last") {
    constexpr int steps = 2000;
    const auto sums = trace([](std::vector<Tensor> terms) {
        std::partial_sum(terms.begin(), terms.end(), terms.begin());
        return terms;
    });
    std::vector<std::string> feeds, fetches;
    for (int i = 0; i < steps; ++i) {
        feeds.push_back("input" + std::to_string(i));
        fetches.push_back("output" + std::to_string(i));
    }
    const PartialRun run(sums.graph(std::vector(steps, tensor(0.F))), feeds, fetches);
    float total = 0;
    for (int i = 0; i < steps; ++i) total += only(run.run({{feeds[i], tensor(1.F)}}, {fetches[i]}));
    CHECK(total == steps * (steps + 1) / 2.0);
    CHECK(run.ended());
}

} // namespace reel::testing
