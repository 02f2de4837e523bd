#include "../support/matchers.hpp"

#include <sstream>

namespace reel::testing {
namespace {

size_t count_of(const std::string& part, const std::string& text) {
    size_t count = 0;
    for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
    return count;
}

} // namespace

TEST_CASE("a graph prints its scopes, variables, attributes and constants") {
    const nn::Dense dense(3, 2);
    const Tensor offsets = ones({5, 2});
    const auto model = trace(
        [&](Tensor x) {
            const NameScope scope("fc1");
            return leaky_relu(dense(x) + offsets, 0.25) * 2 + tensor({0.1F, -1.F});
        },
        {.name = "model", .inputs = {"x"}, .outputs = {"y"}});
    std::ostringstream text;
    text << model.graph(zeros({5, 3}));
    CHECK(text.str() == R"(graph model(x: f32[5, 3]) -> (y: f32[5, 2]) {
  constant = constant: f32[5, 2]
  fc1/read = read @fc1(): f32[2, 3]
  fc1/read_1 = read @fc1_1(): f32[2]
  fc1/linear = linear(x, fc1/read, fc1/read_1) ints=[0, 1]: f32[5, 2]
  fc1/add = add(fc1/linear, constant): f32[5, 2]
  fc1/leaky_relu = leaky_relu(fc1/add, 0.25): f32[5, 2]
  fc1/mul = mul(fc1/leaky_relu, 2): f32[5, 2]
  fc1/add_1 = add(fc1/mul, f32[2]{0.1, -1}): f32[5, 2]
  return fc1/add_1
})");
}

TEST_CASE("branches and loops print in their places, and a function once") {
    const auto halve = trace("halve", [](Tensor x) { return x / 2; });
    const auto outer = trace([&](Tensor x, Tensor limit) {
        const Tensor small = while_loop([&](Tensor v) { return v > limit; }, halve, x);
        return cond(small > 0, [&] { return halve(small); }, [&] { return limit; });
    });
    CHECK(to_string(outer.graph(tensor(9.F), tensor(1.F))) ==
          R"(graph (input0: f32[], input1: f32[]) -> (output0: f32[]) {
  while_loop = while_loop(input0): f32[]
    while (value: f32[]) {
      gt_1 = gt(value, input1): boolean[]
      return gt_1
    }
    do (value_1: f32[]) {
      halve = call halve(value_1): f32[]
      return halve
    }
  gt = gt(while_loop, 0): boolean[]
  cond = cond(gt): f32[]
    then () {
      halve_1 = call halve(while_loop): f32[]
      return halve_1
    }
    else () {
      return input1
    }
  return cond
}

function halve(input0: f32[]) -> (output0: f32[]) {
  div = div(input0, 2): f32[]
  return div
})");
}

TEST_CASE("a training step prints its effects") {
    const Variable w(ones({2}));
    optim::SGD sgd({w}, {.lr = 0.1});
    const std::string text = to_string(trace([&](Tensor x) { sgd.minimize(sum(w * x)); }).graph(ones({2})));
    CHECK(count_of("clear_gradient @variable()", text) == 1);
    CHECK(count_of("set_gradient @variable(", text) == 1);
    CHECK(text.ends_with("  return\n}"));
}

TEST_CASE("any name prints as one unique word") {
    const auto odd = trace(
        [](Tensor x, Tensor y) {
            const Tensor both = -(-x) + y;
            const NameScope scope("a \"b\"\n}");
            return exp(both);
        },
        {.name = "%s", .inputs = {"neg_1", "7"}});
    CHECK(to_string(odd.graph(tensor(1.F), tensor(1.F))) ==
          R"(graph "%s"(neg_1: f32[], "7": f32[]) -> (output0: f32[]) {
  neg = neg(neg_1): f32[]
  neg_2 = neg(neg): f32[]
  add = add(neg_2, "7"): f32[]
  "a \"b\"\x0a}/exp" = exp(add): f32[]
  return "a \"b\"\x0a}/exp"
})");
}

TEST_CASE("a long graph prints a line for each node") {
    const auto chain = trace([](Tensor x) {
        for (int i = 0; i < 20'000; ++i) x = -x;
        return x;
    });
    const std::string text = to_string(chain.graph(tensor(1.F)));
    CHECK(count_of("\n", text) == 20'002);
    CHECK(text.ends_with("return neg_19999\n}"));
}

} // namespace reel::testing
