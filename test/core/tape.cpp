#include "../support/matchers.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <functional>
#include <thread>

#include <pthread.h>

namespace reel::testing {
namespace {

float slope(const Variable& x) { return x.grad().item<float>(); }

void run_with_stack(size_t bytes, std::function<void()> work) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    REQUIRE(pthread_attr_setstacksize(&attributes, bytes) == 0);
    const auto run = [](void* f) -> void* {
        (*static_cast<std::function<void()>*>(f))();
        return nullptr;
    };
    pthread_t thread{};
    REQUIRE(pthread_create(&thread, &attributes, run, &work) == 0);
    pthread_join(thread, nullptr);
    pthread_attr_destroy(&attributes);
}

} // namespace

TEST_CASE("a tape a million deep is walked and freed on a 256 KB stack") {
    const Variable x(tensor(0.F));
    const int64_t before = bytes_in_use();
    const bool differentiate = GENERATE(false, true);
    Tensor value, asked;
    run_with_stack(256 << 10, [&] {
        Tensor y = x;
        for (int i = 0; i < 1'000'000; ++i) y = y + 1;
        value = y.detach();
        if (!differentiate) return;
        asked = grad(y, {x}, {.retain_graph = true})[0];
        y.backward();
    });
    CHECK_THAT(value, equals(tensor(1e6F)));
    if (differentiate) CHECK_THAT(stack({asked, x.grad()}), equals(ones(2)));
    CHECK(bytes_in_use() - before < 4096);
    release_cached_memory();
}

TEST_CASE("a result that is used twice gets both gradients before it passes them on") {
    const Variable x(tensor(3.F));
    const Tensor h = x * x;
    (2 * h + h * h).backward();
    CHECK(slope(x) == 120);
}

TEST_CASE("a tape with 2^100 paths visits each node once") {
    const Variable x(tensor(0.F));
    Tensor y = x;
    for (int i = 0; i < 100; ++i) y = y + y;
    CHECK(grad(y, {x})[0].item<float>() == 0x1p100F);
}

TEST_CASE("two gradients never alias") {
    const Variable a(tensor(2.F)), b(tensor(5.F));
    ((a + b) * a).backward();
    CHECK(slope(a) == 9);
    CHECK(slope(b) == 2);

    const Variable c(ones(3)), d(ones(3));
    const Tensor upstream = ones(3);
    (c + d).backward(upstream);
    const Tensor earlier = c.grad();
    sum(c).backward();
    CHECK_THAT(c.grad(), equals(full(3, 2.)));
    for (const Tensor& untouched : {d.grad(), earlier, upstream}) CHECK_THAT(untouched, equals(ones(3)));
}

TEST_CASE("the tape undoes broadcasting") {
    const Variable a(tensor({1.F, 2.F, 3.F}, {3, 1})), b(tensor({10.F, 20.F, 30.F, 40.F}));
    sum(a * b).backward();
    CHECK_THAT(a.grad(), equals(full({3, 1}, 100.)));
    CHECK_THAT(b.grad(), equals(full(4, 6.)));
}

TEST_CASE("backward gives the gradient of the forward pass that ran") {
    const Variable w(tensor(2.F));
    const Tensor y = w * w;
    SECTION("after assign") { w.assign(tensor(7.F)); }
    SECTION("after a step") { optim::SGD({w}, {.lr = 1}).minimize(w * 5); }
    SECTION("after a change of dtype") { w.to(f64); }
    w.zero_grad();
    y.backward();
    CHECK_THAT(w.grad(), equals(full({}, 4, w.dtype())));
}

TEST_CASE("updating a tensor does not reach what the tape saved") {
    const Variable w(zeros(2));
    Tensor factor = full(2, 3.), y = exp(w);
    const Tensor loss = sum(y) + sum(w * factor);
    factor += 1;
    y *= 5;
    CHECK_THAT(grad(sum(y), {w}, {.retain_graph = true})[0], equals(full(2, 5.)));
    {
        const NoGrad guard;
        y += 1;
    }
    loss.backward();
    CHECK_THAT(w.grad(), equals(full(2, 4.)));
}

TEST_CASE("a tracked tensor is updated in place only if no gradient reads it") {
    const Variable w(tensor({2.f, 4.f}));
    Tensor quotient = w * 3, product = w * 3;
    quotient += 1;
    quotient /= quotient;
    product -= 1;
    product *= w;
    CHECK_THAT(grad(sum(quotient), {w})[0], near(zeros(2)));
    CHECK_THAT(grad(sum(product), {w})[0], equals(tensor({11.f, 23.f})));
}

TEST_CASE("gradients add up until zero_grad") {
    const Variable w(ones(2));
    CHECK_FALSE(w.has_grad());
    CHECK_THAT(w.grad(), equals(zeros(2)));
    sum(w * 2).backward();
    Tensor(w).backward(tensor({1, 10}));
    CHECK_THAT(w.grad(), equals(tensor({3.F, 12.F})));
    CHECK_FALSE(w.grad().requires_grad());
    w.zero_grad();
    CHECK_FALSE(w.has_grad());
}

TEST_CASE("backward says why it cannot run") {
    const Variable w(ones(2));
    CHECK_ERROR((w * 2).backward(), "backward", "not a scalar", "[2]");
    CHECK_ERROR((w * 2).backward(ones(3)), "backward", "[2]", "[3]");
    CHECK_ERROR(tensor(1.F).backward(), "backward", "not tracked");
    const Tensor y = sum(w * w);
    y.backward();
    CHECK_ERROR(y.backward(), "backward", "already freed", "`sum`", "retain_graph");
    CHECK_ERROR(grad(y, {w}), "grad", "already freed");
}

TEST_CASE("a pass that fails changes no gradient") {
    const Variable early(tensor(1.F)), late(tensor(1.F));
    const Tensor spent = exp(early * 0);
    spent.backward();
    CHECK_ERROR((spent + late).backward(), "already freed");
    CHECK_FALSE(late.has_grad());
    CHECK((late * 2).requires_grad());
}

TEST_CASE("retain_graph allows another pass") {
    const Variable w(tensor(3.F));
    const Tensor y = w * w;
    y.backward({.retain_graph = true});
    CHECK(grad(y, {w}, {.retain_graph = true})[0].item<float>() == 6);
    y.backward();
    CHECK(slope(w) == 12);
}

TEST_CASE("backward frees saved tensors, and dropping a result frees its tape") {
    const int64_t megabyte = 1 << 20;
    const Variable w(tensor(1.F));
    const Tensor x = ones(megabyte / 4);
    const int64_t before = bytes_in_use();
    Tensor loss = sum(tanh(tanh(x * w)));
    CHECK((bytes_in_use() - before) / megabyte == 2);
    SECTION("backward") { loss.backward(); }
    SECTION("dropping") { loss = loss.detach(); }
    CHECK(bytes_in_use() - before < megabyte / 16);
}

TEST_CASE("grad touches no variable's gradient, and takes any tracked inputs") {
    const Variable x(tensor(3.F));
    const Tensor h = x * x, y = h * h;
    CHECK_THAT(stack(grad(y, {h, x, y, x})), equals(tensor({18.F, 108.F, 1.F, 108.F})));
    CHECK_FALSE(x.has_grad());
}

TEST_CASE("grad leaves the rest of the tape usable") {
    const Variable x(tensor(3.F)), other(tensor(2.F));
    const Tensor h = x * x, aside = other * other;
    CHECK(grad(h * aside, {h})[0].item<float>() == 4);
    (h + aside).backward();
    CHECK(slope(x) == 6);
    CHECK(slope(other) == 4);
}

TEST_CASE("grad takes an upstream gradient and unused inputs only when told") {
    const Variable x(tensor({1.F, 2.F})), unused(ones(3, f64));
    CHECK_THAT(grad(x * x, {x}, {.grad_output = tensor({1, 10})})[0], equals(tensor({2.F, 40.F})));
    CHECK_THAT(grad(sum(x), {x, unused}, {.allow_unused = true})[1], equals(zeros(3, f64)));
    CHECK(grad(sum(x), {}).empty());
    CHECK_ERROR(grad(x * x, {x}), "grad", "not a scalar");
    CHECK_ERROR(grad(sum(x), {x, unused}), "grad", "input 1", "allow_unused");
    CHECK_ERROR(grad(sum(x), {x.value()}), "grad", "input 0", "not tracked");
}

TEST_CASE("create_graph nests to any order") {
    const Variable x(tensor(2.F));
    Tensor y = x * x * x * x;
    for (const float expected : {32, 48, 48, 24}) {
        y = grad(y, {x}, {.create_graph = true})[0];
        CHECK(y.item<float>() == expected);
    }
    CHECK_FALSE(grad(x * x, {x})[0].requires_grad());
}

TEST_CASE("a penalty on the gradient trains through backward") {
    const Variable x(tensor(3.F)), w(tensor(2.F));
    const Tensor y = w * x * x;
    (y + pow(grad(y, {x}, {.create_graph = true})[0], 2)).backward();
    CHECK(slope(w) == 9 + 144);
}

TEST_CASE("NoGrad records nothing, nests, and ends with its scope") {
    const Variable w(tensor(3.F));
    const Tensor earlier = w * w;
    {
        const NoGrad outer;
        {
            const NoGrad inner;
        }
        CHECK_FALSE((w * w).requires_grad());
        CHECK(grad(earlier, {w}, {.create_graph = true})[0].requires_grad());
        earlier.backward();
        CHECK_FALSE((earlier + 1).requires_grad());
    }
    CHECK(slope(w) == 6);
    CHECK((w * w).requires_grad());
}

TEST_CASE("detach stops the gradient") {
    const Variable w(tensor(3.F));
    (w * detach(w * w) + w.value()).backward();
    CHECK(slope(w) == 9);
}

TEST_CASE("an op with no gradient refuses a tracked input") {
    constexpr detail::Op opaque{.name = "opaque", .rule = [](const detail::Call& call) { return call[0]; }};
    const Tensor tracked = Variable(ones(2)), detached = tracked.detach();
    CHECK_ERROR(detail::apply(opaque, {&tracked}), "opaque", "no gradient");
    CHECK_THAT(detail::apply(opaque, {&detached}), equals(ones(2)));
}

TEST_CASE("copies of a Variable are handles, and tensors taken from it are values") {
    const Tensor initial = ones(2);
    const Variable w(initial), handle = w;
    const Tensor before = w;
    handle.assign(tensor({4, 5}));
    Tensor taken = w.value();
    taken += 1;
    CHECK(handle.is(w));
    CHECK_FALSE(Variable(initial).is(w));
    CHECK_THAT(w.value(), equals(tensor({4.F, 5.F})));
    CHECK_THAT(before, equals(ones(2)));
    CHECK_THAT(initial, equals(ones(2)));
}

TEST_CASE("a Variable starts a tape of its own") {
    const Variable source(tensor(3.F)), derived(source * 2);
    derived.assign(derived + source);
    (derived * derived).backward();
    CHECK(slope(derived) == 18);
    CHECK_FALSE(source.has_grad());
}

TEST_CASE("a Variable keeps its shape and stays floating-point") {
    const Variable w(ones(2));
    w.set_grad(tensor({1, 2}));
    w.to(f64);
    CHECK_THAT(w.value(), equals(ones(2, f64)));
    CHECK_THAT(w.grad(), equals(tensor({1., 2.})));
    CHECK_ERROR(w.assign(ones(3)), "assign", "[2]", "[3]");
    CHECK_ERROR(w.set_grad(ones(1)), "set_grad", "[2]", "[1]");
    CHECK_ERROR(w.to(i64), "Variable", "i64");
    CHECK_ERROR(Variable(arange(3)), "Variable", "i64", ".to(f32)");
}

TEST_CASE("a view that changes nothing still has a gradient of its own") {
    const Tensor h = Variable(tensor({3.F})) * 2;
    for (const Tensor& y : {reshape(h, 1), expand(h, 1), transpose(h, 0, 0), permute(h, 0), slice(h, 0, 0)})
        CHECK(grad(y * h, {y})[0].item<float>() == 6);
}

TEST_CASE("a gradient has the dtype that its variable has now") {
    const Variable w(ones(100));
    const Tensor before = w;
    w.to(f64);
    before.backward(ones(100));
    CHECK_THAT(w.grad(), equals(ones(100, f64)));
}

TEST_CASE("threads can add to one variable's gradient at once") {
    const Variable w(ones(4));
    const auto add_ones = [&] {
        for (int i = 0; i < 20'000; ++i) sum(w * 1).backward();
    };
    std::thread other(add_ones);
    add_ones();
    other.join();
    CHECK_THAT(w.grad(), equals(full(4, 40'000.F)));
}

TEST_CASE("parts of a variable give their gradients in the dtype that it has by then") {
    for (const auto& [before, after] : {std::pair{f32, f64}, std::pair{f64, f32}}) {
        const Variable w(ones(3, before));
        const Tensor y = sum(w[tensor({0, 2})]) + w[1] + sum(w[tensor({2, 2})]) + w[0];
        w.to(after);
        y.backward();
        CHECK_THAT(w.grad(), equals(tensor({2, 1, 3}).to(after)));
    }
}

} // namespace reel::testing
