#include "../io/files.hpp"
#include "../support/matchers.hpp"

#include <catch2/generators/catch_generators.hpp>

namespace reel::testing {
namespace {

constexpr Device cpu = Device::cpu(), gpu = Device::cuda();

struct Run {
    Variable w;
    optim::AdamW adam{{w}, {.lr = 0.1}};
    optim::MovingAverage average{{w}, {.decay = 0.5}};
    metrics::Mean norms;
    io::Checkpoint checkpoint{{"w", w}, {"optimizer", adam}, {"average", average}, {"norms", norms}};

    explicit Run(Device device) : w(linspace(-2, 2, 70)) { w.to(device); }

    void step() {
        adam.zero_grad();
        sum(w * w * w).backward();
        optim::clip_grad_value({w}, 5);
        norms.update(optim::clip_grad_norm({w}, 1), 2);
        adam.step();
        average.update();
    }
};

} // namespace

TEST_CASE("a run with clipping and an average goes from one device to the other through a checkpoint") {
    const TemporaryFolder folder;
    Run whole(cpu);
    for (const Device device : {gpu, cpu, gpu}) {
        Run run(device);
        run.checkpoint.resume(folder / "run");
        run.step();
        run.checkpoint.save(folder / "run");
        whole.step();
        CHECK((run.w.device() == device && run.average.values()[0].device() == device));
        CHECK_THAT(run.average.values()[0].to(cpu), near(whole.average.values()[0], 1e-5));
        CHECK_THAT(tensor(run.norms.value()), near(tensor(whole.norms.value()), 1e-5));
    }
}

TEST_CASE("L-BFGS finds the minimum on a GPU") {
    const Tensor target = linspace(1, 2, 9, f64);
    const Variable x(zeros(9, f64, gpu));
    optim::LBFGS({x}, {.strong_wolfe = true}).minimize([&] { return sum(exp(x) - x * target.to(gpu)); });
    CHECK_THAT(x.value().to(cpu), near(log(target), 1e-4));
}

TEST_CASE("metrics count on a GPU as on the CPU") {
    const Tensor scores = randn({300, 5}), labels = randint(5, {300});
    const auto on = [&](Device device) {
        metrics::Accuracy first, top3(3);
        metrics::ConfusionMatrix matrix(5);
        for (int batch = 0; batch < 2; ++batch) {
            for (metrics::Accuracy* accuracy : {&first, &top3}) accuracy->update(scores.to(device), labels.to(device));
            matrix.update(scores.to(device), labels.to(device));
        }
        return cat({tensor({first.value(), top3.value()}), flatten(matrix.value())});
    };
    CHECK_THAT(on(gpu), equals(on(cpu)));
}

TEST_CASE("f16 and bf16 are rounded and copied on a GPU as on the CPU") {
    const DType half = GENERATE(f16, bf16);
    const Tensor x = reshape(cat({randn(996) * exp(6 * randn(996)), tensor({nan, inf, -1e30, 65520.})}), {25, 40});
    const auto copies = [&](const Tensor& y) { return cat({y.to(half), flip(y.to(half), 0)}, 1); };
    CHECK_THAT(copies(x.to(gpu)).to(cpu).to(f32), equals(copies(x).to(f32)));
    CHECK_THAT(transpose(x.to(half).to(gpu), 0, 1).to(f64).to(cpu), equals(transpose(x, 0, 1).to(half).to(f64)));
    const auto rearranged = [&](Tensor y) {
        y.set(3, y[4]);
        return stack({y, roll(y, 3, 1), zeros_like(y), expand(arange(40, half, y.device()), y.shape())}, 1);
    };
    CHECK_THAT(rearranged(x.to(half).to(gpu)).to(cpu).to(f32), equals(rearranged(x.to(half)).to(f32)));
    CHECK_ERROR(zeros(2, half, gpu) + 1, "add", ".to(f32)");
}

} // namespace reel::testing
