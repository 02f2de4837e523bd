#include "../support/matchers.hpp"

namespace reel::testing {

TEST_CASE("a hook sees the whole gradient once, and may replace it") {
    const Variable w(tensor({1.F, 2.F}));
    const Tensor h = w * 3;
    std::vector<Tensor> seen;
    register_hook(h, [&](const Tensor& gradient) { seen.push_back(gradient); });
    register_hook(h, [](const Tensor& gradient) { return gradient.to(f64) * 10; });
    register_hook(h, [](const Tensor& gradient) { return gradient + 1; });
    sum(h * h + h).backward();
    REQUIRE(seen.size() == 1);
    CHECK_THAT(seen[0], equals(tensor({7.F, 13.F})));
    CHECK_THAT(w.grad(), equals(tensor({213.F, 393.F})));
}

TEST_CASE("a variable's hook acts on each pass, before the gradient is added, until it is removed") {
    const Variable w(tensor(3.F));
    const Hook clip = register_hook(w, [](const Tensor& gradient) { return clamp(gradient, -1, 1); });
    for (int pass = 0; pass < 2; ++pass) (w * w).backward();
    CHECK(w.grad().item<float>() == 2);
    CHECK(grad(w * w, {w})[0].item<float>() == 1);
    clip.remove();
    clip.remove();
    (w * w).backward();
    CHECK(w.grad().item<float>() == 8);
}

TEST_CASE("a hook may remove itself and add others, which wait for the next pass") {
    const Variable w(tensor(3.F));
    Hook once;
    once = register_hook(w, [&](const Tensor& gradient) {
        once.remove();
        register_hook(w, [](const Tensor& later) { return -later; });
        return gradient * 2;
    });
    CHECK(grad(w * w, {w})[0].item<float>() == 12);
    CHECK(grad(w * w, {w})[0].item<float>() == -6);
}

TEST_CASE("a hook is differentiated with the pass, and its handle may outlive the tensor") {
    const Variable w(tensor(3.F));
    Hook hook;
    {
        const Tensor h = w * 1;
        hook = register_hook(h, [](const Tensor& gradient) { return gradient * gradient; });
        const Tensor slope = grad(h * h, {w}, {.create_graph = true})[0];
        CHECK(slope.item<float>() == 36);
        hook.remove();
        CHECK(grad(slope, {w})[0].item<float>() == 24);
    }
    hook.remove();
}

TEST_CASE("a pass frees what hooks have captured, so one that holds its own tape leaks nothing") {
    const Variable w(full(1000, 3.));
    const auto step = [&] {
        const Tensor h = w * 2, loss = sum(h);
        register_hook(h, [h](const Tensor& gradient) { return gradient * h; });
        register_hook(h, [loss](const Tensor&) {});
        w.zero_grad();
        loss.backward();
    };
    step();
    const int64_t before = bytes_in_use();
    for (int i = 0; i < 20; ++i) step();
    CHECK(bytes_in_use() == before);
    CHECK_THAT(w.grad(), equals(full(1000, 12.)));
}

TEST_CASE("a hook whose captures were freed is an error in a later pass, and one that owns nothing still runs") {
    const Variable w(tensor(3.F));
    const Tensor h = w * 1;
    register_hook(h, [](const Tensor& gradient) { return gradient + 1; });
    const Hook holding = register_hook(h, [h](const Tensor& gradient) { return gradient * h; });
    for (const bool retain : {true, false}) h.backward({.retain_graph = retain});
    CHECK(w.grad().item<float>() == 12);
    CHECK_ERROR(grad(h * 5, {h}), "register_hook", "freed", "retain_graph");
    holding.remove();
    CHECK(grad(h * 5, {h})[0].item<float>() == 6);
}

TEST_CASE("a hook that throws or gives a wrong shape changes no gradient") {
    const Variable a(ones(2)), b(ones(2));
    CHECK_ERROR(register_hook(ones(2), [](const Tensor&) {}), "register_hook", "not tracked");
    const Hook wrong = register_hook(a, [](const Tensor&) { return ones(3); });
    CHECK_ERROR(sum(a * b).backward(), "register_hook", "[2]", "[3]");
    wrong.remove();
    register_hook(a, [](const Tensor&) { throw std::logic_error("mine"); });
    CHECK_THROWS_AS(sum(a * b).backward(), std::logic_error);
    CHECK_FALSE(b.has_grad());
    CHECK((a * 2).requires_grad());
}

TEST_CASE("an index that takes everything still gives a tensor with a gradient of its own") {
    const Variable w(ones(2));
    const Tensor whole = w[Slice()];
    register_hook(whole, [](const Tensor& gradient) { return gradient * 10; });
    sum(whole + w).backward();
    CHECK_THAT(w.grad(), equals(full(2, 11.)));
}

} // namespace reel::testing
