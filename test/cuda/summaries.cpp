#include "../summary/events.hpp"

#include <reel/reel.hpp>

using namespace reel;

TEST_CASE("summaries of tensors on a GPU are those of the CPU") {
    const TemporaryFolder folder;
    for (const Device device : {Device::cpu(), Device::cuda()}) {
        const summary::Writer log(folder.path());
        const Tensor x = transpose(reshape(arange(30), {5, 6}).to(device), 0, 1), step = x[{0, 1}];
        log.scalar("scalar", x[{2, 3}], step);
        log.histogram("histogram", x, step);
        log.image("image", x, step);
    }
    const auto points = events::points_in(folder.path());
    REQUIRE(points.size() == 6);
    for (int i = 0; i < 3; ++i) {
        CHECK(points[i + 3].step == 6);
        CHECK(points[i + 3].value == points[i].value);
    }
}
