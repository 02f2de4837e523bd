#include "../support/matchers.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <cfenv>

namespace reel::testing {
namespace {

/// Takes five steps from [1, -2, 0.5] on sum(w^4) / 4 + (step - 2) sum(w). `after` is where PyTorch 2.14 gets in f64.
template <class Optimizer, class Options>
void check_against_pytorch(const Options& options, std::initializer_list<double> after) {
    // A tail alone, body and tail, and enough for several threads, all in one optimizer and in both dtypes.
    std::vector<Variable> parameters;
    for (const DType dtype : floating_dtypes)
        for (const int64_t copies : {1, 23, 5003})
            parameters.emplace_back(expand(tensor({1., -2., .5}).to(dtype), {copies, 3}));
    Optimizer optimizer(parameters, options);
    for (int step = 0; step < 5; ++step) {
        const Threads threads(1 + step * 3 / 2);
        optimizer.zero_grad();
        for (const Variable& w : parameters) (sum(pow(w, 4)) / 4 + (step - 2) * sum(w)).backward();
        optimizer.step();
    }
    for (const Variable& w : parameters)
        CHECK_THAT(w.value(), near(expand(tensor(after).to(w.dtype()), w.shape()), 16 * epsilon(w.dtype())));
}

void step_with(optim::Optimizer& optimizer, const Variable& w, double gradient) {
    w.set_grad(full(w.shape(), gradient));
    optimizer.step();
}

bool keeps_denormals() {
    const volatile float tiny = std::numeric_limits<float>::denorm_min();
    const volatile float doubled = tiny * 2;
    return doubled > 0;
}

} // namespace

TEST_CASE("SGD follows PyTorch") {
    const auto check = check_against_pytorch<optim::SGD, optim::SGDOptions>;
    check({}, {0.9950000268889893, -1.9610529195835906, 0.4993684149542372});
    check({.lr = .05}, {0.7526978295873964, -1.1697416037321295, 0.4499181993288898});
    check({.lr = .05, .dampening = .3}, {0.7526978295873964, -1.1697416037321295, 0.4499181993288898});
    check({.lr = .05, .weight_decay = .1}, {0.734166447873563, -1.148529221325014, 0.43692760947419274});
    check({.lr = .05, .momentum = .9}, {0.6577164460108958, 0.6818294642928384, 0.6968264808959374});
    check({.lr = .05, .momentum = .9, .dampening = .3}, {0.8087487251468303, 0.5083238038662133, 0.7565044928340634});
    check({.lr = .05, .momentum = .9, .nesterov = true}, {0.4316319335716927, 0.4701537047295844, 0.5292273381658317});
    check({.lr = .05, .momentum = .8, .dampening = .3, .weight_decay = .1},
          {0.7662292177041368, 0.1262625218989379, 0.6661301611986282});
    check({.lr = .05, .momentum = .8, .weight_decay = .1, .nesterov = true},
          {0.43507059437226664, 0.013203957150120453, 0.45308974592960294});
}

TEST_CASE("Adam follows PyTorch") {
    const auto check = check_against_pytorch<optim::Adam, optim::AdamOptions>;
    check({}, {1.0003631633150247, -1.9950820041191113, 0.5025632370582079});
    check({.lr = .1}, {0.9667931004386454, -1.5292258158896896, 0.7219639683421911});
    check({.lr = .1, .betas = {.5, .8}}, {0.8361975737760052, -1.5665325997079103, 0.5709183672602407});
    check({.lr = .1, .betas = {0, 0}}, {0.7000000039976061, -1.5000000011313677, 0.40000000239956496});
    check({.lr = .1, .eps = .5}, {0.9757989001880406, -1.5552385373042483, 0.6737517429455343});
    check({.lr = .1, .weight_decay = .2}, {0.9120070762377241, -1.5274635169238038, 0.6961046511807534});
}

TEST_CASE("a new rate applies to the momentum already gathered") {
    const Variable w(zeros(67));
    optim::SGD sgd({w}, {.lr = 0.1, .momentum = 0.9});
    step_with(sgd, w, 1);
    sgd.set_lr(0.01);
    step_with(sgd, w, 1);
    CHECK(sgd.lr() == 0.01);
    CHECK_THAT(w.value(), near(full(67, -0.119), 1e-7));
}

TEST_CASE("decay changes neither the gradient nor a parameter that has none") {
    const Variable w(full(67, 2.)), idle(full(67, 2.));
    optim::SGD sgd({w, idle}, {.lr = 0.1, .weight_decay = 0.1});
    step_with(sgd, w, 0.5);
    CHECK_THAT(w.value(), near(full(67, 1.93)));
    CHECK_THAT(w.grad(), equals(full(67, 0.5)));
    CHECK_THAT(idle.value(), equals(full(67, 2.)));
}

TEST_CASE("Adam counts each parameter's own steps") {
    const Variable early(zeros(3)), late(zeros(3));
    optim::Adam adam({early, late}, {.lr = 0.1});
    step_with(adam, early, 1);
    step_with(adam, late, 1);
    CHECK_THAT(early.value(), near(full(3, -0.2)));
    CHECK_THAT(late.value(), near(full(3, -0.1)));
}

TEST_CASE("Adam's averages decay through the denormals, and the floating-point mode stays as it was") {
    const Threads threads(GENERATE(1, 2));
    const int rounding = std::fegetround();
    const Variable w(zeros(10'003));
    optim::Adam adam({w});
    step_with(adam, w, 1);
    for (int step = 0; step < 2000; ++step) step_with(adam, w, 0);
    // As PyTorch computes it in f64.
    CHECK_THAT(w.value(), near(full(w.shape(), -0.0060055077), 1e-8));
    CHECK(keeps_denormals());
    CHECK(std::fegetround() == rounding);
    // This product reaches the other thread too.
    CHECK_THAT(full(1'000'000, 0x1p-140) * 2, Holds(Plain(1'000'000, 0x1p-139), f32));
}

TEST_CASE("a step changes no tensor that was taken from a parameter") {
    const Tensor initial = ones(67);
    const Variable w(initial), twin(initial);
    optim::SGD sgd({w}, {.lr = 1, .momentum = 0.5});
    w.set_grad(w.value());
    sgd.step();
    const Tensor view = slice(w.value(), 0, 1);
    sgd.step();
    CHECK_THAT(w.value(), equals(full(67, -1.5)));
    CHECK_THAT(view, equals(zeros(66)));
    for (const Tensor& untouched : {initial, twin.value(), w.grad()}) CHECK_THAT(untouched, equals(ones(67)));
}

TEST_CASE("a copy of an optimizer goes on from the same state, on its own") {
    const Variable w(zeros(3));
    optim::SGD original({w}, {.lr = 1, .momentum = 0.5});
    step_with(original, w, 1);
    optim::SGD copy = original;
    step_with(original, w, 0);
    step_with(copy, w, 0);
    CHECK_THAT(w.value(), equals(full(3, -2.)));
}

TEST_CASE("an optimizer follows its parameter into another dtype") {
    const Variable w(zeros(67));
    optim::SGD sgd({w}, {.lr = 1, .momentum = 0.5});
    step_with(sgd, w, 1);
    w.to(f64);
    step_with(sgd, w, 1);
    CHECK_THAT(w.value(), equals(full(67, -2.5, f64)));
}

TEST_CASE("minimize forgets old gradients, and steps a parameter once however often it is listed") {
    const Variable w(tensor(3.F)), empty(zeros(0));
    w.set_grad(tensor(100.F));
    optim::SGD({w, empty, w}, {.lr = 0.25}).minimize(w * w + sum(empty));
    CHECK_THAT(w.value(), equals(tensor(1.5F)));
}

TEST_CASE("optimizers refuse senseless options") {
    const Variable w(zeros(1));
    CHECK_ERROR(optim::SGD(nn::ReLU().parameters()), "SGD", "no parameters");
    CHECK_ERROR(optim::SGD({w}, {.lr = -1}), "SGD", "lr", "-1");
    CHECK_ERROR(optim::SGD({w}, {.momentum = -0.5}), "SGD", "momentum", "-0.5");
    CHECK_ERROR(optim::SGD({w}, {.nesterov = true}), "SGD", "nesterov");
    CHECK_ERROR(optim::SGD({w}, {.momentum = 0.9, .dampening = 0.1, .nesterov = true}), "SGD", "dampening");
    CHECK_ERROR(optim::Adam({w}, {.betas = {0.9, 1}}), "Adam", "betas", "[0, 1)");
    CHECK_ERROR(optim::Adam({w}, {.eps = nan}), "Adam", "eps", "nan");
    CHECK_ERROR(optim::Adam({w}).set_lr(inf), "Adam", "lr", "inf");
}

} // namespace reel::testing
