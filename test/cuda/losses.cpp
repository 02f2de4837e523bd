// Softmax and the class losses, at sizes that reach each way of sharing a line among threads.
#include "../support/matchers.hpp"

#include <functional>

#include <dlfcn.h>

namespace reel::testing {
namespace {

constexpr Device gpu = Device::cuda(), cpu = Device::cpu();
constexpr double infinity = std::numeric_limits<double>::infinity();

/// The CPU computes in f64.
void check_with_gradient(const Tensor& x, const std::function<Tensor(const Tensor&)>& f) {
    const Variable here(x.to(f64)), there(x.to(gpu));
    const Tensor wanted = f(here), found = f(there), upstream = randn(wanted.shape());
    wanted.backward(upstream);
    found.backward(upstream.to(gpu));
    CHECK_THAT(found.to(cpu), near(wanted.to(f32), 1e-5));
    CHECK_THAT(there.grad().to(cpu), near(here.grad().to(f32), 2e-5));
}

} // namespace

TEST_CASE("softmax on the GPU agrees along short, long and strided lines") {
    manual_seed(1);
    for (const Shape& shape : {Shape(300, 10), Shape(70, 65), Shape(5, 1500), Shape(2, 50'257), Shape(3, 1100, 37),
                               Shape(2, 9000, 3), Shape(9, 5, 100)}) {
        CAPTURE(shape);
        const Tensor x = 3 * randn(shape);
        check_with_gradient(x, [](const Tensor& v) { return softmax(v, 1); });
        check_with_gradient(x, [](const Tensor& v) { return log_softmax(v, 1); });
    }
}

TEST_CASE("softmax on the GPU treats masked, infinite and NaN scores as on the CPU") {
    for (const int64_t length : {3, 70, 3000}) {
        Tensor x = randn({6, length});
        x.set({0, Slice(0, length - 1)}, -infinity);
        x.set(1, -infinity);
        x.set({2, 1}, infinity);
        x.set({3, 2}, std::numeric_limits<double>::quiet_NaN());
        x.set(4, std::numeric_limits<float>::lowest());
        x.set({5, 0}, 1e30);
        CHECK_THAT(softmax(x.to(gpu), 1).to(cpu), near(softmax(x, 1)));
        CHECK_THAT(log_softmax(x.to(gpu), 1).to(cpu), near(log_softmax(x, 1)));
    }
}

TEST_CASE("the class losses on the GPU agree over many blocks, with every option") {
    manual_seed(2);
    for (const Shape& shape :
         {Shape(64, 10), Shape(600, 65), Shape(3, 50'257), Shape(20, 9000), Shape(2, 21, 13, 9), Shape(2, 700, 40)}) {
        const int64_t classes = shape[1];
        const Tensor x = 3 * randn(shape), weight = rand(classes) + 0.5, shares = softmax(randn(shape), 1);
        const Tensor drawn = randint(classes, shape.erased(1)), labels = where(rand(drawn.shape()) < 0.2, -100, drawn);
        for (const Reduction reduction : {Reduction::mean, Reduction::none}) {
            CAPTURE(shape, reduction);
            check_with_gradient(
                x, [&](const Tensor& v) { return cross_entropy(v, labels.to(v.device()), {.reduction = reduction}); });
            check_with_gradient(x, [&](const Tensor& v) {
                return cross_entropy(v, labels.to(i32).to(v.device()),
                                     {.reduction = reduction, .weight = weight.to(v.device()), .label_smoothing = 0.1});
            });
            check_with_gradient(
                x, [&](const Tensor& v) { return cross_entropy(v, shares.to(v.device()), {.reduction = reduction}); });
            check_with_gradient(x, [&](const Tensor& v) {
                return nll_loss(v, labels.to(v.device()), {.reduction = reduction, .weight = weight.to(v.device())});
            });
        }
    }
}

TEST_CASE("a mean cross-entropy on the GPU repeats to the bit, and is one launch each way") {
    const Variable x(randn({2048, 65}).to(gpu));
    const Tensor labels = randint(65, 2048).to(gpu), one = ones({}, f32, gpu), first = cross_entropy(x, labels);
    for (int i = 0; i < 3; ++i) CHECK(cross_entropy(x, labels).item<float>() == first.item<float>());
    // Only the emulator counts the launches.
    const auto launches = reinterpret_cast<int64_t (*)()>(dlsym(RTLD_DEFAULT, "emulated_launches"));
    if (!launches) return;
    const int64_t before = launches();
    cross_entropy(x, labels).backward(one);
    CHECK(launches() == before + 2);
}

TEST_CASE("a label that is no class is refused at the next read, and the GPU goes on") {
    const Tensor x = zeros({3, 5}, f32, gpu), labels = tensor({1, 7, 2}).to(gpu);
    const char* const words = "label 7 (at position 1) is out of range for 5 classes";
    CHECK_ERROR(cross_entropy(x, labels).item<float>(), "cross_entropy", words);
    CHECK_ERROR(nll_loss(x, labels).item<float>(), "nll_loss", words);
    CHECK_ERROR(one_hot(labels, 5).to(cpu), "one_hot", words);
    CHECK_THAT(cross_entropy(x, labels, {.ignore_index = 7}).to(cpu), near(log(tensor(5.F))));
}

} // namespace reel::testing
