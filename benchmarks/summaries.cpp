// Times summaries, as peers/summaries_peer.py does: summaries FOLDER. Each block of calls ends with a flush.
#include "timing.hpp"

#include <reel/reel.hpp>

#include <cstdio>

using namespace reel;

int main(int argc, char** argv) {
    if (argc != 2) {
        std::cerr << "usage: summaries FOLDER\n";
        return 2;
    }
    static const summary::Writer writer(argv[1]);
    timing::finish = [] { writer.flush(); };
    int64_t step = 0;
    const auto report = [](const char* name, const auto& call) {
        std::printf("{\"summary\": \"%s\", \"us\": %.3f}\n", name, 1e6 * timing::per_call(0.15, call));
    };

    const Tensor loss = tensor(0.5F), million = randn({1'000'000}), half_zeros = relu(million), few = randn({1000});
    report("scalar", [&](int64_t) { writer.scalar("train/loss", loss, ++step); });
    report("histogram of 1,000,000", [&](int64_t) { writer.histogram("million", million, ++step); });
    report("histogram of 1,000,000, half zeros", [&](int64_t) { writer.histogram("relu", half_zeros, ++step); });
    report("histogram of 1,000", [&](int64_t) { writer.histogram("few", few, ++step); });
    const Tensor images = rand({64, 3, 32, 32});
    report("grid of 64 images", [&](int64_t) { writer.images("grid", images, ++step); });
}
