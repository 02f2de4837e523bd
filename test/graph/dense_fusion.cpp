// Fusions around matrix products change no result: each case runs one function eagerly and traced.
#include "../support/matchers.hpp"

#include <catch2/generators/catch_generators_range.hpp>

namespace reel::testing {
namespace {

using Catch::Generators::range;
using Tensors = std::vector<Tensor>;

void check_same(const Tensors& traced, const Tensors& eager, double tolerance) {
    REQUIRE(traced.size() == eager.size());
    for (size_t i = 0; i < eager.size(); ++i) {
        CAPTURE(i);
        CHECK_THAT(traced[i].detach(), near(eager[i].detach(), tolerance));
    }
}

Tensors values_and_gradients(const std::vector<Variable>& parameters) {
    Tensors all;
    for (const Variable& parameter : parameters) all.insert(all.end(), {parameter.value(), parameter.grad()});
    return all;
}

Tensor activated(int64_t kind, const Tensor& x) {
    switch (kind) {
    case 0: return relu(x);
    case 1: return tanh(x);
    case 2: return gelu(x);
    case 3: return x * sigmoid(x);
    default: return leaky_relu(x * 0.5 - 1, 0.1);
    }
}

/// In f64, so that rounding hides no mistake, and with weights that are worth updating in an epilogue.
nn::Sequential large_net() {
    manual_seed(1);
    const nn::Sequential net{nn::Dense(170, 130), nn::ReLU(), nn::Dense(130, 45), nn::Tanh(), nn::Dense(45, 4)};
    net.to(f64);
    return net;
}

/// `make(net)` gives a step. Takes three, and compares all variables.
template <class Make>
void check_training(const Make& make) {
    const auto train = [&](bool traced) {
        const nn::Sequential net = large_net();
        const std::function<Tensor(Tensor)> step = make(net);
        const auto fast = trace([&](Tensor x) { return step(x); });
        Tensors seen;
        for (int i = 0; i < 3; ++i) {
            const Tensor x = randn({9, 170}).to(f64);
            seen.push_back(traced ? fast(x) : step(x));
            // Later steps must leave these as they are.
            for (const Tensor& held : values_and_gradients(net.parameters()))
                if (i != 1) seen.push_back(held);
        }
        return seen;
    };
    check_same(train(true), train(false), 1e-10);
}

template <class Optimizer>
void check_optimizer(const typename Optimizer::Options& options) {
    check_training([&](const nn::Sequential& net) {
        const std::vector<Variable> all = net.parameters();
        const auto optimizer = std::make_shared<Optimizer>(std::vector(all.begin(), all.begin() + 2), options);
        optimizer->add_group({all.begin() + 2, all.end()}, {.lr = 0.02});
        return [=](const Tensor& x) {
            Tensor loss = mean(net(x) * net(x).detach());
            optimizer->minimize(loss);
            return loss;
        };
    });
}

} // namespace

TEST_CASE("traced layers of random sizes give eager's values and gradients") {
    const int seed = GENERATE(range(0, 60));
    Random random(seed);
    const Threads threads(random.integer(1, 4));
    const DType dtype = random.pick(floating_dtypes);
    const int64_t rows = random.size(200), inputs = random.size(300), hidden = random.size(300);
    const int64_t kind = random.integer(0, 4);
    const bool residual = random.one_in(2), by_matmul = random.one_in(3), shows_hidden = random.one_in(3);
    const Shape shape = random.one_in(3) ? Shape{2, rows, inputs} : Shape{rows, inputs};
    CAPTURE(seed, shape, hidden, kind, dtype, get_num_threads());
    const auto drawn = [&](const Shape& sizes, double size) {
        return to_tensor(random.values(sizes, dtype, {-size, size}), dtype);
    };
    const std::vector<Variable> parameters{Variable(drawn({hidden, inputs}, 1 / std::sqrt(inputs))),
                                           Variable(drawn(hidden, 1)),
                                           Variable(drawn({inputs, hidden}, 1 / std::sqrt(hidden)))};
    Plain elements = random.values(shape, dtype, {-1, 1});
    if (random.one_in(5)) elements.values[random.integer(0, elements.size() - 1)] = random.pick({nan, inf});
    const Tensor input = to_tensor(elements, dtype), upstream = drawn(shape, 1.0 / rows);

    const auto f = [&](Tensor x) {
        const Tensor sums = by_matmul ? matmul(x, transpose(parameters[0], 0, 1)) + parameters[1]
                                      : linear(x, parameters[0], parameters[1]);
        const Tensor y = linear(activated(kind, sums), parameters[2]);
        const Tensor result = activated(kind, residual ? x + y : y);
        Tensors all = grad(sum(result * upstream), {parameters[0], parameters[1], parameters[2]});
        all.push_back(result);
        if (shows_hidden) all.push_back(sums);
        return all;
    };
    check_same(trace(f)(input), f(input), 500 * epsilon(dtype));
}

TEST_CASE("activations that a trace lays by columns give eager's step") {
    const int64_t batch = GENERATE(29, 64);
    const auto train = [&](bool traced) {
        manual_seed(2);
        const nn::Sequential net{nn::Dense(400, 200), nn::ReLU(), nn::Dense(200, 90), nn::Tanh(), nn::Dense(90, 7)};
        optim::SGD sgd(net.parameters(), {.lr = 0.1});
        const auto step = [&](Tensor x, Tensor y) { sgd.minimize(cross_entropy(net(x), y)); };
        const Tensor x = randn({batch, 400}), y = randint(7, {batch});
        traced ? trace(step)(x, y) : step(x, y);
        return values_and_gradients(net.parameters());
    };
    const Threads threads(GENERATE(1, 2, 5));
    check_same(train(true), train(false), 1e-6);
}

TEST_CASE("an op that follows a product reads its other inputs where the program does") {
    const Variable shift(ones({40})), weight(randn({40, 30}));
    const auto f = [&](Tensor x, Tensor scale, Tensor column) {
        const NoGrad no_grad;
        shift.assign(ones({40}));
        const Tensor y = linear(x, weight), later = linear(x * 2, weight);
        shift.assign(shift * 3);
        Tensor long_chain = y;
        for (int i = 0; i < 12; ++i) long_chain = sin(long_chain) + y;
        return Tensors{y + shift,
                       y * later,
                       later * scale,
                       later + column,
                       where(later > 0, later, y),
                       long_chain,
                       linear(x * 3, weight) + scale.to(f64),
                       transpose(linear(x * 4, weight), 0, 1) + 1};
    };
    const Tensor x = randn({40, 30}), scale = tensor(2.F), column = randn({40, 1});
    check_same(trace(f)(x, scale, column), f(x, scale, column), 1e-4);
}

TEST_CASE("every optimizer's rule can be the epilogue of a weight's gradient") {
    const Threads threads(GENERATE(1, 3));
    check_optimizer<optim::SGD>({.lr = 0.1, .momentum = 0.9, .weight_decay = 0.1});
    check_optimizer<optim::Adam>({.eps = 1e-3, .amsgrad = true});
    check_optimizer<optim::AdamW>({.eps = 1e-3});
    check_optimizer<optim::RMSprop>({.eps = 1e-3});
    check_optimizer<optim::Adagrad>({.eps = 1e-3});
    check_optimizer<optim::Adadelta>({});
}

TEST_CASE("gradients that are put off until the step are there for whoever wants them") {
    /// Reads the gradients before the rule does.
    struct Peeking : optim::SGD {
        using SGD::SGD;
        void step() override {
            set_lr(0.1 / (1 + sum(abs(parameters()[0].grad())).item<double>()));
            SGD::step();
        }
    };
    const int way = GENERATE(range(0, 5));
    CAPTURE(way);
    check_training([&](const nn::Sequential& net) {
        const std::vector<Variable> all = net.parameters();
        const auto first = std::make_shared<optim::SGD>(std::vector{all[2]}, optim::SGDOptions{.lr = 0.1});
        const auto every = std::make_shared<optim::SGD>(all, optim::SGDOptions{.lr = 0.1});
        const auto peeking = std::make_shared<Peeking>(all);
        return [=](const Tensor& x) {
            Tensor loss = mean(exp(net(x)));
            if (way == 0) return peeking->minimize(loss), loss;
            if (way == 1) every->zero_grad();
            loss.backward();
            if (way == 1) first->step();
            if (way == 2) optim::clip_grad_norm(all, 0.1);
            every->step();
            if (way == 3) every->zero_grad();
            return loss;
        };
    });
}

TEST_CASE("a traced step that throws leaves the weights as they were") {
    const nn::Sequential net = large_net();
    optim::Adam adam(net.parameters());
    const auto step = trace([&](Tensor x, Tensor y) { adam.minimize(cross_entropy(net(x), y)); });
    const Tensor x = randn({3, 170}).to(f64);
    step(x, tensor({0, 1, 2}).to(i64));
    const Tensor before = net.parameters()[0].value() * 1;
    CHECK_THROWS_AS(step(x, tensor({0, 1, 4}).to(i64)), Error);
    CHECK_THAT(net.parameters()[0].value(), equals(before));
}

} // namespace reel::testing
