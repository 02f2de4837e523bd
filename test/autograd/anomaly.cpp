#include "../support/matchers.hpp"

#include <future>

namespace reel::testing {

TEST_CASE("anomaly mode names the gradient that first made a NaN") {
    const Variable x(tensor({0.F, 4.F}));
    const auto loss = [&] { return sum(where(x > 0, log(x * 1), 0)); };
    {
        const DetectAnomaly guard;
        CHECK_ERROR(loss().backward(), "gradient of `log`", "[0]");
        CHECK_ERROR(grad(loss(), {x}, {.create_graph = true}), "gradient of `log`");
        CHECK_ERROR(exp(x).backward(full(2, nan)), "flows into `exp`");
        CHECK_FALSE(x.has_grad());
    }
    loss().backward();
    CHECK_THAT(x.grad(), equals(tensor({nan, 0.25}, f32)));
}

TEST_CASE("anomaly mode names the op that first made a NaN, and where") {
    Tensor x = reshape(65 - arange(67, f32), {1, 67});
    const DetectAnomaly guard;
    CHECK_ERROR(exp(sqrt(x)), "`sqrt`", "[0, 66]", "[1, 67]");
    CHECK_ERROR(matmul(full({1, 1}, inf), x), "`matmul`", "[0, 65]");
    CHECK_ERROR(x *= inf, "`mul`", "[0, 65]");
    CHECK(sum(x).item<float>() == 2144);
    CHECK_ERROR(with_gradient("mine", full(1, nan), {x}, [](const Tensor& upstream) { return upstream; }), "`mine`");
}

TEST_CASE("anomaly mode lets pass the NaNs that were given, that a gradient masks, and those of other threads") {
    const Tensor data = tensor({1., nan});
    const Variable exponent(tensor(2.));
    const DetectAnomaly guard;
    CHECK_THAT(nan_to_num(data * 2), equals(tensor({2., 0.})));
    CHECK(grad(pow(tensor(0.), exponent), {exponent})[0].item<double>() == 0);
    CHECK_THAT(std::async(std::launch::async, [] { return log(tensor(-1.)); }).get(), equals(tensor(nan)));
}

} // namespace reel::testing
