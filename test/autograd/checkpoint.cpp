#include "../support/matchers.hpp"

#include <future>

namespace reel::testing {
namespace {

Tensor deep(Tensor x) {
    for (int i = 0; i < 10; ++i) x = sin(x);
    return x;
}

} // namespace

TEST_CASE("checkpoint gives the same bits for arguments, parameters and captured tensors") {
    const nn::Sequential block{nn::Dense(5, 7), nn::Tanh(), nn::Dense(7, 5)};
    const Variable x(randn({3, 5})), scale(randn(5));
    std::vector<Variable> all = block.parameters();
    all.insert(all.end(), {x, scale});
    const auto gradients = [&](const auto& call) {
        const Tensor captured = exp(scale);
        const auto f = [=](const Tensor& in, int power) { return pow(block(in) * captured, power); };
        return grad(sum(call(f, call(f, x, 2), 3) * captured), all);
    };
    const auto plain = gradients([](const auto& f, const Tensor& in, int power) { return f(in, power); });
    const auto saved = gradients([](const auto& f, const Tensor& in, int power) { return checkpoint(f, in, power); });
    for (size_t i = 0; i < all.size(); ++i) CHECK_THAT(saved[i], equals(plain[i]));

    sum(checkpoint(block, x.value())).backward();
    CHECK_THAT(all[0].grad(), equals(grad(sum(block(x)), {all[0]})[0]));
}

TEST_CASE("checkpoint keeps only what enters and leaves it, and nothing after the pass") {
    const Threads one(1);
    const Variable x(randn(1 << 18));
    const int64_t size = x.numel() * 4, before = bytes_in_use();
    Tensor plain = deep(deep(x));
    CHECK(bytes_in_use() - before >= 20 * size);
    plain = {};
    Tensor y = checkpoint(deep, checkpoint(deep, x));
    CHECK(bytes_in_use() - before < 2.1 * size);
    y = checkpoint([](const Tensor& in) { return checkpoint(deep, checkpoint(deep, in)); }, x);
    CHECK(bytes_in_use() - before < 1.1 * size);
    sum(y).backward({.retain_graph = true});
    CHECK(bytes_in_use() - before < 2.1 * size);
    CHECK_THAT(x.grad(), equals(grad(sum(deep(deep(x))), {x})[0]));
    y = {};
    x.zero_grad();
    CHECK(bytes_in_use() - before < 4096);
}

TEST_CASE("checkpoint runs its function once more for each pass, with several results too") {
    const Variable w(tensor(0.5));
    int runs = 0;
    const auto f = [&](const Tensor& x) {
        ++runs;
        return std::tuple{deep(x), exp(x), x > 0};
    };
    const auto [a, b, positive] = checkpoint(f, w);
    CHECK_THAT(grad(a + b, {w}, {.retain_graph = true})[0], equals(grad(deep(w) + exp(w), {w})[0]));
    CHECK(runs == 2);
    b.backward();
    CHECK_THAT(w.grad(), equals(exp(w.value())));
    CHECK(runs == 3);
    CHECK_ERROR(b.backward(), "already freed");
    const NoGrad guard;
    CHECK_FALSE(std::get<0>(checkpoint(f, w)).requires_grad());
}

TEST_CASE("checkpoint has higher orders, and may hold a gradient or a user's function") {
    const auto inner = [](const Tensor& x) {
        const Tensor y = with_gradient("exp", exp(x), {x}, [](const Tensor& g, const Tensor& out) { return g * out; });
        return grad(sum(sin(y)), {x}, {.create_graph = true})[0];
    };
    CHECK(gradcheck([&](const Tensor& x) { return checkpoint(inner, checkpoint(deep, x)); }, randn(3), {.order = 2}));
}

TEST_CASE("checkpoint repeats its random draws, and disturbs no later ones") {
    const Variable w(ones(67));
    Generator own(5);
    const auto noisy = [&](const Tensor& x) { return x * rand(67) * randn(67, own); };
    const auto run = [&](const auto& f) {
        manual_seed(1);
        own.manual_seed(5);
        const Tensor y = f(w), between = rand(3), gradient = grad(sum(y), {w})[0];
        return cat({gradient, between, rand(3), rand(3, own)});
    };
    const Holds plain = equals(run([&](const Tensor& x) { return noisy(noisy(x)); }));
    const auto nested = [&](const Tensor& x) { return noisy(checkpoint(noisy, x)); };
    CHECK_THAT(run([&](const Tensor& x) { return checkpoint(nested, x); }), plain);
}

TEST_CASE("checkpoint refuses to give the gradient of a forward pass that did not run") {
    const Variable w(tensor(2.F));
    const Tensor square = checkpoint([=] { return w * w; });
    w.assign(tensor(5.F));
    CHECK_ERROR(square.backward(), "checkpoint", "changed after the forward pass");

    float factor = 2;
    const Tensor scaled = checkpoint([&](const Tensor& x) { return x * factor; }, w);
    factor = 3;
    CHECK_ERROR(scaled.backward(), "checkpoint", "another result");
    CHECK_FALSE(w.has_grad());
}

TEST_CASE("a tape may be built by several threads in turn, and differentiated by several at once") {
    const Variable w(tensor(0.5));
    Tensor y = w, plain = w;
    for (int i = 0; i < 6; ++i) {
        const auto step = [y] { return checkpoint([y] { return deep(y) + y; }); };
        y = i % 2 ? step() : std::async(std::launch::async, step).get();
        plain = deep(plain) + plain;
    }
    const auto slope = [&] { return grad(y, {w}, {.retain_graph = true})[0]; };
    auto first = std::async(std::launch::async, slope), second = std::async(std::launch::async, slope);
    const Holds expected = equals(grad(plain, {w})[0]);
    CHECK_THAT(first.get(), expected);
    CHECK_THAT(second.get(), expected);
}

TEST_CASE("checkpoint runs again in the same way, whoever else holds its tensors by then") {
    const Variable w(randn({32, 32}));
    const auto column = [](const Tensor& x) { return sin(x[{Slice(), 3}]); };
    const Holds expected = equals(grad(sum(column(w * 2)), {w})[0]);
    const Tensor of_temporary = checkpoint(column, w * 2);
    CHECK_THAT(grad(sum(of_temporary), {w})[0], expected);

    const Tensor doubled = w * 2, by_reference = checkpoint([&] { return column(doubled); });
    const Tensor holder = doubled.detach();
    CHECK_THAT(grad(sum(by_reference), {w})[0], expected);
}

TEST_CASE("each pass through a checkpoint starts from the function's first state") {
    const Variable w(tensor(2.F));
    const Tensor y = checkpoint([calls = 0](const Tensor& x) mutable { return x * x * ++calls; }, w);
    for (int pass = 0; pass < 2; ++pass) CHECK_THAT(grad(y, {w}, {.retain_graph = true})[0], equals(tensor(4.F)));
}

} // namespace reel::testing
