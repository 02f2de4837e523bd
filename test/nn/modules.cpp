#include "../support/matchers.hpp"
#include "../support/reference.hpp"

#include <algorithm>
#include <cmath>

namespace reel::testing {
namespace {

using Names = std::vector<std::string>;

Names names_in(const nn::Module& module) {
    Names names;
    for (const auto& [name, parameter] : module.named_parameters()) names.push_back(name);
    return names;
}

struct Net : nn::Module {
    nn::Dense fc1 = add("fc1", nn::Dense(2, 8)), fc2 = add("fc2", nn::Dense(8, 1));
    Variable scale = add("scale", Variable(ones({})));
    Tensor operator()(const Tensor& x) const { return scale * fc2(tanh(fc1(x))); }
};

struct Open : nn::Module {
    using Module::add;
};

} // namespace

TEST_CASE("a Sequential gives its layers by position and by type") {
    const nn::Linear last(1, 1);
    const nn::Sequential model{nn::Linear(2, 1), [](const Tensor& x) { return x + 1; }, std::cref(last)};
    model[0].as<nn::Linear>().weight.assign(tensor({2.F, 3.F}, {1, 2}));
    model[0].as<nn::Dense>().bias->assign(tensor({-10.F}));
    CHECK_THAT(model[0](ones(2)), equals(tensor({-5.F})));
    CHECK(model[-1].as<nn::Linear>().weight.is(last.weight));
    CHECK(std::ranges::count_if(model, [](const nn::AnyLayer& layer) { return layer.is<nn::Linear>(); }) == 2);

    const nn::Sequential front{model[0], model[1]};
    CHECK_THAT(front(ones(2)), equals(tensor({-4.F})));
    CHECK(names_in(front) == Names{"0.weight", "0.bias"});
    front[0].freeze();
    CHECK(model[0].as<nn::Linear>().weight.is_frozen());
    CHECK(front[0].is<nn::Linear>());
    CHECK_ERROR(model[3], "Sequential", "position 3", "3 modules");
    CHECK_ERROR(model[1].as<nn::Linear>(), "another type");
}

TEST_CASE("Softmax, LogSoftmax and Unflatten work on their axis") {
    const Tensor x = nn::Unflatten(0, {2, -1})(log(tensor({1., 1., 3., 1.})));
    CHECK_THAT(nn::Softmax(0)(x), near(tensor({0.25, 0.5, 0.75, 0.5}, {2, 2})));
    CHECK_THAT(exp(nn::LogSoftmax(-1)(x)), near(tensor({0.5, 0.5, 0.75, 0.25}, {2, 2})));
}

TEST_CASE("Dropout1d and Dropout2d drop whole channels of each sample") {
    manual_seed(3);
    const auto check = [](const nn::AnyLayer& layer, const Shape& shape) {
        const Variable x(ones(shape));
        const auto traced = trace([&](const Tensor& input) { return layer(input); });
        CHECK_FALSE(equal(traced(x.value()), traced(x.value())));
        const Tensor y = layer(x);
        const std::vector<float> values = y.to_vector<float>();
        int dropped = 0, mixed = 0;
        for (size_t i = 0; i < values.size(); ++i) {
            mixed += values[i] != values[i / 6 * 6] || (values[i] != 0 && values[i] != 4);
            dropped += i % 6 == 0 && values[i] == 0;
        }
        CHECK(mixed == 0);
        CHECK(std::abs(dropped - 1200) < 70); // four deviations
        if (shape.rank() > 2) CHECK_FALSE(equal(y[0], y[1]));
        CHECK_THAT(grad(sum(y), {x})[0], equals(y));
        layer.eval();
        CHECK_THAT(traced(x.value()), equals(ones(shape)));
    };
    check(nn::Dropout2d(0.75), {40, 40, 2, 3});
    check(nn::Dropout1d(0.75), {40, 40, 6});
    check(nn::Dropout1d(0.75), {1600, 6});
    CHECK_ERROR(nn::Dropout2d()(ones({3, 4, 4})), "Dropout2d", "[batch, channels, height, width]", "[3, 4, 4]");
    CHECK_ERROR(nn::Dropout1d()(ones({3, 4}, i64)), "Dropout1d", "i64");
    CHECK_ERROR(nn::Dropout1d(1.5), "Dropout1d", "[0, 1]");
}

TEST_CASE("parameters have PyTorch's names and order") {
    CHECK(names_in(Net()) == Names{"scale", "fc1.weight", "fc1.bias", "fc2.weight", "fc2.bias"});
    const nn::Sequential model{nn::Dense(2, 3, {.bias = false}), nn::ReLU(), [](const Tensor& x) { return x; },
                               nn::Sequential{nn::Tanh(), nn::Dense(3, 1)}};
    CHECK(names_in(model) == Names{"0.weight", "3.1.weight", "3.1.bias"});
    CHECK(model.parameters().size() == 3);
}

TEST_CASE("a copy of a module shares its parameters and its mode") {
    const Net net;
    const std::vector<Net> copies{net};
    copies[0].fc1.weight.assign(ones({8, 2}));
    copies[0].eval();
    CHECK_THAT(net.fc1.weight.value(), equals(ones({8, 2})));
    CHECK(net.parameters()[1].is(net.fc1.weight));
    CHECK_FALSE(net.is_training());
    CHECK_FALSE(Net().fc1.weight.is(net.fc1.weight));
}

TEST_CASE("a layer used twice has two names, and one parameter that gets both gradients") {
    const nn::Dense layer(1, 1, {.bias = false});
    layer.weight.assign(full({1, 1}, 3.));
    const nn::Sequential model{layer, layer};
    CHECK(names_in(model) == Names{"0.weight", "1.weight"});
    REQUIRE(model.parameters().size() == 1);
    CHECK_THAT(grad(sum(model(ones(1))), model.parameters())[0], equals(full({1, 1}, 6.)));
}

TEST_CASE("train, eval, to and zero_grad reach every part") {
    const Net inner;
    const nn::Sequential outer{inner, nn::Sigmoid()};
    CHECK(inner.fc2.is_training());
    outer.eval();
    CHECK_FALSE(inner.fc2.is_training());
    inner.train();
    CHECK(inner.fc2.is_training());
    CHECK_FALSE(outer.is_training());

    outer.to(f64);
    sum(outer(ones({4, 2}, f64))).backward();
    CHECK(inner.fc1.weight.grad().dtype() == f64);
    CHECK(std::ranges::all_of(inner.parameters(), &Variable::has_grad));
    outer.zero_grad();
    CHECK(std::ranges::none_of(inner.parameters(), &Variable::has_grad));
    CHECK_ERROR(outer.to(Device::cuda()), "cuda");
}

TEST_CASE("add refuses a bad name, a taken name and a cycle") {
    Open parent, child;
    parent.add("child", child);
    CHECK_ERROR(parent.add("", nn::ReLU()), "add", "empty");
    CHECK_ERROR(parent.add("a.b", nn::ReLU()), "a.b", "dot");
    CHECK_ERROR(parent.add("child", Variable(ones(1))), "already", "\"child\"");
    CHECK_ERROR(child.add("parent", parent), "\"parent\"", "itself");
    child.add("late", Variable(ones(1)));
    CHECK(names_in(parent) == Names{"child.late"});
}

TEST_CASE("Sequential runs modules and functions in order") {
    const Tensor x = tensor({-1.F, 0.F, 2.F});
    nn::Sequential model;
    CHECK_THAT(model(x), equals(x));
    model.append(nn::ReLU()).append([](const Tensor& h) { return h - 1; }).append(nn::Tanh()).append(nn::Sigmoid());
    CHECK(model.size() == 4);
    CHECK_THAT(model(x), equals(sigmoid(tanh(relu(x) - 1))));
}

TEST_CASE("Dense takes an input of any rank") {
    const nn::Dense dense(3, 2), unbiased(3, 2, {.bias = false});
    for (const Shape& shape : {Shape{3}, Shape{5, 3}, Shape{0, 3}, Shape{4, 5, 3}, Shape{2, 1, 4, 5, 3}}) {
        const Plain x = Random(1).values(shape, f32);
        CHECK_THAT(dense(to_tensor(x, f32)),
                   Holds(reference::linear(x, plain(dense.weight), plain(*dense.bias)), f32, {0, 1e-5}));
        CHECK_THAT(unbiased(to_tensor(x, f32)), Holds(reference::linear(x, plain(unbiased.weight)), f32, {0, 1e-5}));
    }
    CHECK_ERROR(dense(ones({5, 4})), "[5, 4]", "[2, 3]");
    CHECK_ERROR(dense(ones({5, 3}, u8)), "u8", ".to(f32)");
    CHECK_ERROR(nn::Dense(-1, 2), "negative");
}

TEST_CASE("Dense starts uniform within one over the root of its inputs, from the seed") {
    manual_seed(5);
    const nn::Dense dense(100, 2000);
    CHECK(dense.weight.shape() == Shape{2000, 100});
    for (const Variable& parameter : dense.parameters()) {
        const auto [least, most] = std::ranges::minmax(plain(parameter).values);
        CHECK((least >= -0.1F && least < -0.099));
        CHECK((most <= 0.1F && most > 0.099));
    }
    manual_seed(5);
    CHECK_THAT(nn::Dense(100, 2000).weight.value(), equals(dense.weight));
}

TEST_CASE("a small network learns exclusive or") {
    manual_seed(0);
    const nn::Sequential model{nn::Dense(2, 16), nn::ReLU(), nn::Dense(16, 2)};
    const Tensor x = tensor({0.F, 0.F, 0.F, 1.F, 1.F, 0.F, 1.F, 1.F}, {4, 2}), labels = tensor({0, 1, 1, 0});
    optim::Adam adam(model.parameters(), {.lr = 0.05});
    for (int step = 0; step < 200; ++step) adam.minimize(cross_entropy(model(x), labels));
    CHECK(cross_entropy(model(x), labels).item<float>() < 0.01);
    CHECK_THAT(argmax(model(x), 1), equals(labels));
}

TEST_CASE("replacing a registered layer or parameter is an error, and changes nothing") {
    Net net, other;
    const Variable weight = net.fc2.weight, scale = net.scale;
    CHECK_ERROR(net.fc2 = nn::Dense(8, 3), "registered", "assign()");
    CHECK_ERROR(net.fc2 = net.fc1, "registered");
    CHECK_ERROR(net.fc2 = other.fc2, "registered");
    CHECK_ERROR(net.fc2.weight = other.fc2.weight, "registered");
    CHECK_ERROR(net.scale = Variable(ones({})), "registered");
    CHECK(net.fc2.weight.is(weight));
    CHECK(net.scale.is(scale));
}

TEST_CASE("whole modules, and lists of parameters, can be assigned and swapped") {
    Net net, other;
    const Net first = net, second = other;
    std::swap(net, other);
    CHECK(net.fc1.weight.is(second.fc1.weight));
    CHECK(net.parameters()[0].is(second.scale));
    CHECK(other.scale.is(first.scale));
    net = Net();
    CHECK(net.parameters()[0].is(net.scale));

    std::vector<nn::Dense> layers{nn::Dense(1, 2), nn::Dense(2, 3)};
    layers.erase(layers.begin());
    CHECK(layers[0].weight.shape() == Shape{3, 2});
    std::vector<Variable> parameters = net.parameters();
    std::reverse(parameters.begin(), parameters.end());
    CHECK(parameters.back().is(net.scale));
}

TEST_CASE("Sequential lists the parameters of a module given by reference") {
    const Net net;
    const nn::Sequential model{std::cref(net), nn::Dense(1, 1)};
    CHECK(model.parameters().size() == net.parameters().size() + 2);
}

} // namespace reel::testing
