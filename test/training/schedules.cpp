// What PyTorch's schedules do otherwise or lack. The rest is in optimizer_runs.cpp.
#include "../support/matchers.hpp"

#include <cmath>

namespace reel::testing {
namespace {

Tensor rates_of(const optim::Curve& curve, int count) {
    optim::SGD sgd({Variable(zeros(1))}, {.lr = 1});
    std::vector<double> rates;
    for (optim::Schedule schedule(sgd, curve); schedule.steps() < count; schedule.step()) rates.push_back(sgd.lr());
    return tensor(rates);
}

} // namespace

TEST_CASE("curves stay at their last rate") {
    CHECK_THAT(rates_of(optim::cosine_lr(2, 0.2), 5), near(tensor({1., 0.6, 0.2, 0.2, 0.2})));
    CHECK_THAT(rates_of(optim::one_cycle_lr(4, {.pct_start = 0.5, .div_factor = 2, .final_div_factor = 5}), 6),
               near(tensor({0.5, 1., 0.55, 0.1, 0.1, 0.1})));
}

TEST_CASE("a warm-up wastes no step at rate zero, and may be empty") {
    CHECK_THAT(rates_of(optim::warmup_lr(3), 5), near(tensor({0.25, 0.5, 0.75, 1., 1.})));
    CHECK_THAT(rates_of(optim::warmup_lr(2, {}, {.start_factor = 0}), 4), near(tensor({0., 0.5, 1., 1.})));
    CHECK_THAT(rates_of(optim::warmup_lr(0, optim::step_lr(1, 0.5)), 3), near(tensor({1., 0.5, 0.25})));
}

TEST_CASE("a cycle whose phases are empty has finite rates") {
    for (const int steps : {1, 2, 4})
        for (const double share : {0., 0.25, 0.5, 1.})
            for (const bool three : {false, true}) {
                const Tensor rates =
                    rates_of(optim::one_cycle_lr(steps, {.pct_start = share, .three_phase = three}), 5);
                CHECK(all((rates > 0) & (rates <= 1)).item<bool>());
            }
}

TEST_CASE("a schedule keeps what a plateau did to the rate, and takes in a new group") {
    optim::SGD sgd({Variable(zeros(1))}, {.lr = 1});
    optim::Schedule schedule(sgd, optim::warmup_lr(3));
    optim::ReduceLROnPlateau plateau(sgd, {.factor = 0.5, .patience = 0});
    CHECK_FALSE(plateau.step(1));
    CHECK(plateau.step(nan));
    sgd.add_group({Variable(zeros(1))}, {.lr = 8});
    schedule.step();
    CHECK(std::abs(sgd.lr(0) - 0.25) < 1e-12);
    CHECK(std::abs(sgd.lr(1) - 4) < 1e-12);
}

TEST_CASE("a negative metric that stands still is a plateau") {
    optim::SGD sgd({Variable(zeros(1))});
    optim::ReduceLROnPlateau plateau(sgd, {.patience = 0});
    CHECK_FALSE(plateau.step(-2));
    CHECK(plateau.step(-2));
}

TEST_CASE("schedules refuse senseless options") {
    optim::SGD sgd({Variable(zeros(1))});
    CHECK_ERROR(optim::step_lr(0), "step_lr", "step_size", "0");
    CHECK_ERROR(optim::cosine_lr(-2), "cosine_lr", "-2");
    CHECK_ERROR(optim::warmup_lr(5, {}, {.start_factor = 2}), "warmup_lr", "start_factor");
    CHECK_ERROR(optim::one_cycle_lr(5, {.max_momentum = 1}), "one_cycle_lr", "momentum");
    CHECK_ERROR(optim::Schedule(sgd, optim::lambda_lr([](int64_t) { return -1; })), "lr", "negative");
    CHECK_ERROR(optim::Schedule(sgd, {}), "Schedule", "empty");
    CHECK_ERROR(optim::ReduceLROnPlateau(sgd, {.factor = 1}), "ReduceLROnPlateau", "factor");
}

TEST_CASE("a schedule comes back from a rate of zero that something else set") {
    optim::SGD sgd({Variable(zeros(1))}, {.lr = 1});
    optim::Schedule warmup(sgd, optim::warmup_lr(2, {}, {.start_factor = 0})), decay(sgd, optim::step_lr(2, 0.5));
    for (const double product : {0.5, 0.5, 0.5, 0.25}) {
        warmup.step(), decay.step();
        CHECK(sgd.lr() == product);
    }
    sgd.set_lr(0);
    decay.step();
    sgd.set_lr(4);
    decay.step();
    CHECK(sgd.lr() == 2);
}

} // namespace reel::testing
