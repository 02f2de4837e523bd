// The headers that put kernels and other libraries into a program, against an installed library of another -march.
#include <reel/autograd/custom_elementwise.hpp>
#include <reel/data/images.hpp>
#include <reel/distributed.hpp>
#include <reel/reel.hpp>

using namespace reel;

int main() {
    constexpr auto swish = custom_elementwise<"swish">([](auto x) { return x * sigmoid(x); });
    const Tensor x = randn({67, 301}), w = randn({301, 45}) / 17;
    const auto fused = trace([&](const Tensor& input) { return swish(matmul(input, w) + 1) * 2; });
    const Tensor z = matmul(x, w) + 1;
    if (!allclose(distributed::Group().all_reduce(fused(x)), z * sigmoid(z) * 2, 1e-4, 1e-4)) return 1;
    try {
        static_cast<void>(data::image_folder("no such folder"));
    } catch (const Error&) {
        return 0;
    }
    return 2;
}
