// Calls exit while workers are in a function that uses a global. The status is 1 if that global goes under them.
#include <reel/data/range.hpp>

#include <chrono>
#include <thread>

using namespace reel;
using namespace std::chrono_literals;

namespace {

constinit std::atomic<int> users = 0;

const struct Global {
    ~Global() {
        for (int look = 0; look < 20; ++look, std::this_thread::sleep_for(1ms))
            if (users > 0) std::_Exit(1);
    }
} global;

Tensor using_global(const Tensor& x) {
    ++users;
    std::this_thread::sleep_for(20ms);
    --users;
    return x;
}

} // namespace

int main() { // NOLINT(bugprone-exception-escape)
    auto cursor = data::range(1000).map(using_global, {.parallel = 2}).prefetch(100).cursor();
    const bool began = cursor.next().has_value();
    std::this_thread::sleep_for(30ms);
    std::exit(began ? 0 : 2);
}
