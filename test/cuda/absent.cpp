// A program with the CUDA back end, on a machine that has no driver or no GPU.
#include "../support/matchers.hpp"

namespace reel::testing {

TEST_CASE("without a GPU the program runs, and asking for one is an error that changes nothing") {
    CHECK_FALSE(cuda::available());
    CHECK(cuda::device_count() == 0);
    CHECK_ERROR(ones(3).to(Device::cuda()), "cuda:0 is not available");
    CHECK_ERROR(zeros(3, f32, Device::cuda()), "cuda:0 is not available");
    CHECK_ERROR(cuda::synchronize(), "cuda:0 is not available");
    CHECK_ERROR(Device::cuda(-1), "-1");
    const nn::Dense layer(2, 3);
    CHECK_ERROR(layer.to(Device::cuda()), "cuda:0 is not available");
    CHECK(layer(ones(2)).device() == Device::cpu());
}

} // namespace reel::testing
