// Parameter groups, freezing, tied weights, clipping and averages. Their arithmetic is compared with PyTorch's in
// optimizer_runs.cpp.
#include "../support/matchers.hpp"

namespace reel::testing {
namespace {

struct Tied : nn::Module {
    nn::Embedding embed = add("embed", nn::Embedding(5, 3));
    nn::Dense head = add("head", nn::Dense(embed.weight));
    Tensor operator()(const Tensor& tokens) const { return head(embed(tokens)); }
};

Variable with_gradient(const Tensor& gradient) {
    const Variable w(zeros_like(gradient));
    w.set_grad(gradient);
    return w;
}

} // namespace

TEST_CASE("each group has its own options") {
    const Variable a = with_gradient(ones(3)), b = with_gradient(ones(2)), c = with_gradient(ones({}));
    optim::SGD sgd({{{a}, {.lr = 1}}, {{}, {}}, {{b}, {.lr = 2, .maximize = true}}});
    sgd.add_group({c}, {.lr = 3, .momentum = 0.5});
    sgd.step();
    sgd.set_lr(10, 0);
    sgd.step();
    CHECK_THAT(a.value(), equals(full(3, -11.)));
    CHECK_THAT(b.value(), equals(full(2, 4.)));
    CHECK(c.item<double>() == -7.5);

    CHECK_ERROR(sgd.add_group({b}, {}), "SGD", "one group only");
    CHECK_ERROR(sgd.add_group({Variable(ones(1))}, {.momentum = -1}), "SGD", "momentum");
    CHECK_ERROR(sgd.lr(4), "SGD", "no group 4");
    sgd.set_lr(0.5);
    CHECK((sgd.group_count() == 4 && sgd.lr() == 0.5 && sgd.lr(3) == 0.5));
}

TEST_CASE("the newer optimizers refuse senseless options") {
    const Variable w(zeros(1));
    CHECK_ERROR(optim::AdamW({w}, {.weight_decay = -1}), "AdamW", "weight_decay", "-1");
    CHECK_ERROR(optim::RMSprop({w}, {.alpha = 2}), "RMSprop", "alpha", "[0, 1]");
    CHECK_ERROR(optim::Adagrad({w}, {.lr_decay = nan}), "Adagrad", "lr_decay");
    CHECK_ERROR(optim::Adadelta({w}, {.rho = -0.1}), "Adadelta", "rho");
    CHECK_ERROR(optim::Adadelta({w}).set_momentum(0.5), "Adadelta", "no momentum");
    CHECK_ERROR(optim::Adam({w}).set_momentum(1), "Adam", "[0, 1)");
    CHECK_ERROR(optim::LBFGS({w}, {.history_size = 0}), "LBFGS", "history_size");
}

TEST_CASE("without decay, an infinite parameter stays infinite") {
    const Variable w(full(67, -inf));
    w.set_grad(ones(67));
    optim::Adam({w}).step();
    CHECK_THAT(w.value(), equals(full(67, -inf)));
}

TEST_CASE("a frozen module is a constant until it is unfrozen") {
    const nn::Dense body(2, 3), head(3, 1);
    const nn::Sequential model{body, head};
    optim::AdamW adam(model.parameters());
    const Tensor x = randn({4, 2}), before = body.weight.value(), head_before = head.weight.value();
    sum(model(x)).backward();
    const Tensor earlier = sum(model(x));

    body.freeze();
    CHECK_FALSE(body(x).requires_grad());
    CHECK_FALSE((body.weight * 2).requires_grad());
    earlier.backward();
    sum(model(x)).backward();
    CHECK_FALSE(body.weight.has_grad());
    body.weight.set_grad(ones({3, 2}));
    adam.step();
    CHECK_THAT(body.weight.value(), equals(before));
    CHECK_FALSE(equal(head.weight.value(), head_before));

    body.unfreeze();
    adam.minimize(sum(model(x)));
    CHECK_FALSE(equal(body.weight.value(), before));
}

TEST_CASE("gradients pass through a frozen layer") {
    const nn::Dense layer(2, 1);
    const Variable x(ones({1, 2}));
    layer.freeze();
    sum(layer(x)).backward();
    CHECK_THAT(x.grad(), equals(layer.weight.value()));
}

TEST_CASE("a tied weight has the gradients of both uses, and is stepped once") {
    const Tied model;
    const Tensor tokens = tensor({1, 4}), before = model.embed.weight.value();
    const Variable table(before), matrix(before);
    sum(linear(embedding(tokens, table), matrix)).backward();
    REQUIRE(model.parameters().size() == 1);
    optim::SGD(model.parameters(), {.lr = 1}).minimize(sum(model(tokens)));
    CHECK_THAT(model.head.weight.value(), near(before - table.grad() - matrix.grad()));
    CHECK_ERROR(nn::Dense(Variable(ones(3))), "Dense", "[3]");
    CHECK_ERROR(nn::Dense(table, Variable(ones(3))), "Dense", "bias", "[5, 3]");
}

TEST_CASE("a tied weight is saved under both names, and loaded from either") {
    const Tied saved, loaded;
    auto tensors = io::state_dict(saved);
    REQUIRE(tensors.size() == 2);
    for (const char* name : {"embed.weight", "head.weight"}) {
        const Tied fresh;
        io::load_state_dict(fresh, {{name, tensors.at(name)}});
        CHECK_THAT(fresh.head.weight.value(), equals(saved.embed.weight.value()));
    }
    const Tensor before = loaded.head.weight.value();
    tensors["head.weight"] += 1;
    CHECK_ERROR(io::load_state_dict(loaded, tensors), "\"head.weight\" and \"embed.weight\" differ", "tied");
    CHECK_ERROR(io::load_state_dict(loaded, {}), "missing: \"embed.weight\"");
    CHECK_THAT(loaded.head.weight.value(), equals(before));
}

TEST_CASE("clipping counts each gradient once, and changes no tensor that was taken from one") {
    const Tensor given = tensor({3.F, 0.F});
    const Variable a = with_gradient(given), b = with_gradient(tensor({-4.})), idle(ones(2));
    const Variable empty = with_gradient(zeros(0));
    CHECK(optim::clip_grad_norm({a, b, a, idle, empty}, 1).item<double>() == 5);
    CHECK_THAT(a.grad(), near(tensor({0.6F, 0.F})));
    CHECK_THAT(given, equals(tensor({3.F, 0.F})));
    optim::clip_grad_value({a, b, idle}, 0.7);
    CHECK_THAT(b.grad(), equals(tensor({-0.7})));
    CHECK_FALSE(idle.has_grad());
    CHECK(optim::clip_grad_norm({idle}, 1).item<double>() == 0);
    CHECK(optim::clip_grad_norm({}, 1).item<double>() == 0);
    CHECK_ERROR(optim::clip_grad_norm({a}, -1), "clip_grad_norm", "max_norm");
    CHECK_ERROR(optim::clip_grad_value({a}, nan), "clip_grad_value", "nan");
}

TEST_CASE("a norm that is not finite is an error on request, and otherwise shows") {
    const Variable a = with_gradient(tensor({1., nan}));
    CHECK_ERROR(optim::clip_grad_norm({a}, 1, 2, true), "clip_grad_norm", "nan");
    CHECK_THAT(a.grad(), equals(tensor({1., nan})));
    CHECK(std::isnan(optim::clip_grad_norm({a}, 1).item<double>()));
    CHECK_THAT(a.grad(), equals(tensor({nan, nan})));
}

TEST_CASE("an average stands in for the parameters while it is applied") {
    const Variable w = with_gradient(ones(2));
    optim::SGD sgd({w}, {.lr = 4});
    optim::MovingAverage average({w}, {.decay = 0.75});
    for (int step = 0; step < 2; ++step) sgd.step(), average.update();
    {
        const auto averaged = average.applied();
        CHECK_THAT(w.value(), equals(full(2, -5.)));
    }
    CHECK_THAT(w.value(), equals(full(2, -8.)));
    average.copy_to_parameters();
    sgd.step();
    CHECK_THAT(w.value(), equals(full(2, -9.)));
    CHECK_THAT(average.values().at(0), equals(full(2, -5.)));
    CHECK_ERROR(optim::MovingAverage({w}, {.decay = 2}), "MovingAverage", "decay");
}

TEST_CASE("L-BFGS backs away from where the loss is NaN, and leaves what is frozen") {
    const Variable x(tensor(3.)), target(tensor(0.5));
    target.freeze();
    optim::LBFGS lbfgs({x, target}, {.lr = 50, .max_iter = 100, .strong_wolfe = true});
    const Tensor first = lbfgs.minimize([&] { return x - target * log(x); });
    CHECK_THAT(first, near(tensor(3 - 0.5 * std::log(3))));
    CHECK_THAT(x.value(), near(tensor(0.5), 1e-4));
    CHECK(target.item<double>() == 0.5);
}

TEST_CASE("L-BFGS says how it must be called, and survives a closure that throws") {
    const Variable x(tensor(3.));
    optim::LBFGS lbfgs({x}, {.strong_wolfe = true});
    CHECK_ERROR(lbfgs.step(), "LBFGS", "minimize");
    CHECK_ERROR(lbfgs.step([&] { return x * x; }), "LBFGS", "backward");
    CHECK_ERROR(lbfgs.minimize([&] { return x.item<double>() == 3 ? x * x : Tensor(); }), "undefined");
    CHECK(x.item<double>() == 3);
    lbfgs.minimize([&] { return x * x; });
    CHECK_THAT(x.value(), near(tensor(0.)));
}

TEST_CASE("an average that was never updated does not bring back old values") {
    const Variable w(zeros(2));
    const optim::MovingAverage average({w});
    w.assign(ones(2));
    average.copy_to_parameters();
    CHECK_THAT(w.value(), equals(ones(2)));
    CHECK_THAT(average.values().at(0), equals(ones(2)));
}

TEST_CASE("optimizers are classes that a program can derive from") {
    struct Twice : optim::SGD {
        using SGD::SGD;
        void step() override { SGD::step(), SGD::step(); }
    };
    const Variable w = with_gradient(ones(2));
    Twice({w}, {.lr = 1}).step();
    CHECK_THAT(w.value(), equals(full(2, -2.)));
    const std::vector<Variable> list{w};
    CHECK(optim::Adam({{list, {.lr = 2}}}).lr() == 2);
    CHECK(optim::Adam({w}).group_count() == 1);
    CHECK(optim::Adam({w, w}).group_count() == 1);
}

} // namespace reel::testing
