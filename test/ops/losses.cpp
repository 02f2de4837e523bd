#include "../support/matchers.hpp"

#include <reel/reel.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <cmath>
#include <limits>

namespace reel::testing {

TEST_CASE("binary cross-entropy of large logits is finite, and so is its gradient") {
    struct Case {
        float logit, target, loss, gradient;
    };
    const int64_t length = GENERATE(1, 67);
    for (const Case& each : {Case{60, 0, 60, 1}, Case{0, 1, 0.693147F, -0.5F}, Case{-120, 0, 0, 0}}) {
        const Variable logits(full(length, each.logit));
        const Tensor losses =
            binary_cross_entropy_with_logits(logits, full(length, each.target), {.reduction = Reduction::none});
        CHECK_THAT(losses, near(full(length, each.loss)));
        CHECK_THAT(grad(sum(losses), {logits})[0], near(full(length, each.gradient)));
    }
}

TEST_CASE("a tiny binary cross-entropy keeps its digits") {
    CHECK_THAT(binary_cross_entropy_with_logits(tensor(-20.F), tensor(0.F)) / std::exp(-20.), near(tensor(1.F)));
    CHECK_THAT(binary_cross_entropy(tensor(1e-10F), tensor(0.F)) / 1e-10, near(tensor(1.F)));
}

TEST_CASE("binary_cross_entropy bounds its logarithms, and takes boolean targets") {
    CHECK_THAT(binary_cross_entropy(tensor({0.F, 1.F, 0.F, 1.F}), tensor({true, false, false, true}),
                                    {.reduction = Reduction::none}),
               equals(tensor({100.F, 100.F, 0.F, 0.F})));
}

TEST_CASE("binary_cross_entropy finds one value outside [0, 1] among many") {
    const int64_t length = GENERATE(1, 67, 100'003);
    const Tensor half = full(length, 0.5), last = arange(length) == length - 1;
    CHECK_ERROR(binary_cross_entropy(where(last, 1.5, half), half), "binary_cross_entropy", "probabilities", "1.5");
    CHECK_ERROR(binary_cross_entropy(where(last, std::nan(""), half), half), "binary_cross_entropy", "nan");
    CHECK_ERROR(binary_cross_entropy(half, where(last, -2, half)), "binary_cross_entropy", "targets", "-2");
}

TEST_CASE("pos_weight has a gradient") {
    const Variable pos_weight(tensor(3.F));
    binary_cross_entropy_with_logits(zeros(4), tensor({1.F, 1.F, 1.F, 0.F}), {.pos_weight = pos_weight}).backward();
    CHECK_THAT(pos_weight.grad(), near(tensor(0.75F * 0.693147F)));
}

TEST_CASE("a weight may broadcast, and then counts once for each element") {
    const Tensor x = tensor({1.F, 2.F, 3.F, 4.F}, {2, 2}), weight = tensor({1.F, 3.F});
    CHECK_THAT(l1_loss(x, zeros({2, 2}), {.weight = weight}), near(tensor(22.F / 8)));
    CHECK_THAT(huber_loss(x, zeros({2, 2}), {.weight = weight}), near(tensor(18.F / 4)));
}

TEST_CASE("the mean of very many losses is accurate, and the same for any number of threads") {
    const Tensor x = full(5'000'003, 0.1), target = zeros(5'000'003), loss = l1_loss(x, target);
    CHECK_THAT(loss * 10, near(tensor(1.F)));
    const Threads threads(3);
    CHECK_THAT(l1_loss(x, target), equals(loss));
}

TEST_CASE("cross_entropy of one-hot probabilities is that of their labels") {
    const int64_t classes = GENERATE(3, 67, 5003);
    manual_seed(1);
    const Variable logits(randn({9, classes}, f64));
    const Tensor labels = randint(classes, 9), probabilities = one_hot(labels, classes).to(f64);
    const CrossEntropyOptions options{
        .reduction = Reduction::sum, .weight = rand(classes, f64), .label_smoothing = 0.2};
    CHECK_THAT(cross_entropy(logits, probabilities), near(cross_entropy(logits, labels), 1e-13));
    CHECK_THAT(cross_entropy(logits, probabilities, options), near(cross_entropy(logits, labels, options), 1e-13));
    CHECK_THAT(grad(cross_entropy(logits, probabilities, options), {logits})[0],
               near(grad(cross_entropy(logits, labels, options), {logits})[0], 1e-13));
}

TEST_CASE("a logit of -infinity makes cross_entropy what it is in PyTorch") {
    const Variable logits(tensor({-std::numeric_limits<float>::infinity(), 0.F, 1.F}, {1, 3}));
    const Tensor label = tensor({1});
    CHECK_THAT(cross_entropy(logits, label, {.weight = tensor({0.F, 1.F, 1.F})}), near(tensor(1.3132616F)));
    const Tensor smoothed = cross_entropy(logits, label, {.label_smoothing = 0.1});
    CHECK(smoothed.item<float>() == std::numeric_limits<float>::infinity());
    CHECK_THAT(grad(smoothed, {logits})[0], near(tensor({-0.0333333F, -0.6643919F, 0.6977252F}, {1, 3})));
    const Tensor soft = cross_entropy(logits, tensor({0.F, 0.5F, 0.5F}, {1, 3}));
    CHECK(std::isnan(soft.item<float>()));
    CHECK_THAT(grad(soft, {logits})[0], near(tensor({0.F, -0.2310586F, 0.2310586F}, {1, 3})));
}

TEST_CASE("with every label ignored, a weighted loss is zero and so is its gradient") {
    const Variable x(ones({67, 4}));
    const Tensor labels = full(67, -100), weight = ones(4);
    for (const Tensor& loss : {nll_loss(x, labels, {.weight = weight}),
                               cross_entropy(x, labels, {.weight = weight, .label_smoothing = 0.1})}) {
        CHECK(loss.item<float>() == 0);
        CHECK_THAT(grad(loss, {x})[0], equals(zeros({67, 4})));
    }
}

TEST_CASE("losses name themselves and the values that they refuse") {
    const Tensor x = zeros({2, 4}), labels = tensor({1, 3});
    CHECK_ERROR(l1_loss(zeros({3, 1}), zeros(3)), "l1_loss", "[3, 1]", "[3]");
    CHECK_ERROR(smooth_l1_loss(zeros({3, 1}), zeros(3), {.beta = 0}), "smooth_l1_loss", "[3, 1]", "[3]");
    CHECK_ERROR(binary_cross_entropy_with_logits(x, zeros(4)), "binary_cross_entropy_with_logits", "[2, 4]", "[4]");
    CHECK_ERROR(binary_cross_entropy_with_logits(x, x, {.pos_weight = ones(2)}), "pos_weight", "[2]", "[2, 4]");
    CHECK_ERROR(mse_loss(x, x, {.weight = ones({3, 2, 4})}), "mse_loss", "weight", "[3, 2, 4]");
    CHECK_ERROR(mse_loss(x, x, {.reduction = Reduction::batchmean}), "mse_loss", "batchmean");
    CHECK_ERROR(huber_loss(x, x, {.delta = -1}), "huber_loss", "delta", "-1");
    CHECK_ERROR(smooth_l1_loss(x, x, {.beta = -1}), "smooth_l1_loss", "beta", "-1");
    CHECK_ERROR(kl_div(x, zeros(3)), "kl_div", "[2, 4]", "[3]");
    CHECK_ERROR(nll_loss(zeros({67, 4}), where(arange(67) == 66, 4, 0)), "nll_loss", "label 4", "position 66");
    CHECK_ERROR(nll_loss(x, labels, {.weight = ones(3)}), "nll_loss", "[3]", "4 classes");
    CHECK_ERROR(nll_loss(x, labels, {.weight = Variable(ones(4))}), "nll_loss", "gradient", "detach");
    CHECK_ERROR(cross_entropy(x, labels, {.label_smoothing = 1.5}), "cross_entropy", "label_smoothing", "1.5");
    CHECK_ERROR(cross_entropy(x, x, {.ignore_index = 0}), "cross_entropy", "ignore_index");
    CHECK_ERROR(cross_entropy(x, zeros({2, 3})), "cross_entropy", "[2, 4]", "[2, 3]");
}

} // namespace reel::testing
