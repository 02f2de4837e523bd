// A program of its own, because a thread that another test started would stay.
#include <reel/reel.hpp>

#include <catch2/catch_test_macros.hpp>

#include <filesystem>

namespace reel::testing {

TEST_CASE("set_num_threads(1) starts no thread") {
    const std::filesystem::path tasks = "/proc/self/task";
    if (!std::filesystem::exists(tasks)) SKIP("this system does not list a process's threads");
    const auto threads = [&] { return std::distance(std::filesystem::directory_iterator(tasks), {}); };
    const auto before = threads();
    const int cores = get_num_threads();

    set_num_threads(1);
    const nn::Sequential model{nn::Dense(784, 512), nn::Tanh(), nn::Dense(512, 10)};
    optim::Adam adam(model.parameters());
    const auto step = [&] { adam.minimize(cross_entropy(model(randn({256, 784})), randint(10, 256))); };
    step();
    CHECK(threads() == before);

    // The same work does start one when allowed to, so the check above could have failed.
    set_num_threads(2);
    step();
    if (cores > 1) CHECK(threads() > before);
}

} // namespace reel::testing
