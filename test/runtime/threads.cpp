#include "../support/matchers.hpp"

#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <atomic>
#include <future>

namespace reel::testing {
namespace {

nn::Sequential seeded_model() {
    manual_seed(0);
    return {nn::Dense(200, 128), nn::ReLU(), nn::Dense(128, 10)};
}

/// Calls `work(i)` on four threads at once.
template <class F>
std::vector<Tensor> on_four_threads(const F& work) {
    std::vector<std::future<Tensor>> running(4);
    for (size_t i = 0; i < running.size(); ++i) running[i] = std::async(std::launch::async, work, i);
    std::vector<Tensor> results(running.size());
    std::ranges::transform(running, results.begin(), &std::future<Tensor>::get);
    return results;
}

} // namespace

TEST_CASE("the thread count is what was set, and must be positive") {
    const Threads threads(3);
    CHECK_ERROR(set_num_threads(0), "set_num_threads", "not 0");
    CHECK_ERROR(set_num_threads(max_threads + 1), "set_num_threads");
    CHECK(get_num_threads() == 3);
}

TEST_CASE("parallel_for covers each index once, also when nested") {
    const Threads threads(GENERATE(1, 2, 3, 7));
    for (const int64_t count : {0, 1, 2, 6, 7, 8, 101}) {
        std::vector<std::atomic<int>> visits(count * count);
        detail::parallel_for(count, 1, [&](detail::Range rows) {
            detail::parallel_for(count, 1, [&](detail::Range cols) {
                for (int64_t row = rows.begin; row < rows.end; ++row)
                    for (int64_t col = cols.begin; col < cols.end; ++col) ++visits[row * count + col];
            });
        });
        CHECK(std::ranges::all_of(visits, [](const std::atomic<int>& times) { return times == 1; }));
    }
}

TEST_CASE("an exception in any part reaches the caller, and the threads go on working") {
    const Threads threads(GENERATE(1, 2, 7));
    for (int round = 0; round < 200; ++round) {
        const auto fail_in_some = [&](int part) {
            if (part == round % 7 || round % 10 == 0) throw Error("a part failed");
        };
        CHECK_ERROR(detail::run_parts(7, fail_in_some), "a part failed");
        std::atomic<int> done = 0;
        detail::run_parts(7, [&](int) { ++done; });
        CHECK(done == 7);
    }
}

TEST_CASE("several user threads train at once, each to the bits of a lone run") {
    const Threads threads(2);
    const Tensor x = rand({64, 200}), labels = randint(10, 64);
    const auto train = [&](const nn::Sequential& model) {
        optim::Adam adam(model.parameters());
        for (int step = 0; step < 100; ++step) adam.minimize(cross_entropy(model(x), labels));
        return model.parameters()[0].value();
    };
    const Holds alone = equals(train(seeded_model()));
    const nn::Sequential models[] = {seeded_model(), seeded_model(), seeded_model(), seeded_model()};
    for (const Tensor& weight : on_four_threads([&](size_t i) { return train(models[i]); })) CHECK_THAT(weight, alone);
}

TEST_CASE("several user threads take gradients of one model, and NoGrad binds only its own") {
    const nn::Sequential model = seeded_model();
    const Tensor x = rand({64, 200});
    const auto gradient = [&](size_t) {
        Tensor last;
        for (int i = 0; i < 50; ++i) last = grad(mean(model(x)), model.parameters())[0];
        return last;
    };
    const Holds alone = equals(gradient(0));
    const NoGrad guard;
    for (const Tensor& found : on_four_threads(gradient)) CHECK_THAT(found, alone);
}

TEST_CASE("the thread count may change while other threads compute") {
    const Threads threads(2);
    const Tensor x = ones(200'000);
    const auto work = [&](size_t i) {
        Tensor total = zeros({});
        for (int round = 0; round < 50; ++round) {
            if (i == 0) set_num_threads(1 + round % 4);
            total += mean(x + x);
        }
        return total;
    };
    for (const Tensor& total : on_four_threads(work)) CHECK_THAT(total, equals(tensor(100.F)));
}

} // namespace reel::testing
