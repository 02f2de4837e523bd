// Background work: ordered, bounded, on the kernels' threads, and gone with its iterator.
#include "elements.hpp"

#include <chrono>
#include <filesystem>
#include <future>
#include <mutex>
#include <random>
#include <set>
#include <thread>

namespace reel::testing {
namespace {

using namespace std::chrono_literals;

/// The deadline only keeps a failure from hanging.
bool eventually(const std::function<bool()>& condition) {
    for (int turn = 0; turn < 20'000 && !condition(); ++turn) std::this_thread::sleep_for(1ms);
    return condition();
}

int64_t thread_count() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

auto counting_into(std::atomic<int>& calls) {
    return [&calls](Tensor i) { return ++calls, i; };
}

void require_a_worker() {
    if (get_num_threads() < 2) SKIP("needs two cores");
}

} // namespace

TEST_CASE("an error of a worker comes at its place, as it was thrown") {
    auto cursor = data::range(10).map(throwing_on(6), {.parallel = 4}).prefetch(2).cursor();
    CHECK(outcomes_of(cursor, 6) == up_to(6));
    CHECK_THROWS_AS(cursor.next(), std::domain_error);
    CHECK(values_of(cursor) == Values{7, 8, 9});
}

TEST_CASE("prefetch works while its reader does not, up to its count") {
    require_a_worker();
    std::atomic<int> calls = 0;
    auto next = data::range(huge).map(counting_into(calls)).prefetch(3).begin();
    for (int read = 1; read < 4; ++read, ++next) {
        CHECK(eventually([&] { return calls == read + 3; }));
        std::this_thread::sleep_for(5ms);
        CHECK(calls == read + 3);
    }
}

TEST_CASE("a long prefetch stays within its count too") {
    std::atomic<int> calls = 0;
    auto cursor = data::range(huge).map(counting_into(calls)).prefetch(50).cursor();
    for (int read = 1; read < 3000; ++read) {
        REQUIRE(cursor.next()->item<int>() == read - 1);
        REQUIRE(calls <= read + 50);
        if (read % 700 == 0) (void)cursor.position();
    }
}

TEST_CASE("prefetch hands on what a generator has given, even if that then waits for the reader") {
    std::atomic<int> read = 0;
    std::atomic<bool> stuck = false;
    const auto source = data::from_generator([&, n = 0]() mutable {
        if (n == 100) stuck = !eventually([&] { return read == 100; });
        return n < 200 ? std::optional(tensor(n++)) : std::nullopt;
    });
    for ([[maybe_unused]] const Tensor& x : source.prefetch(64)) ++read;
    CHECK_FALSE(stuck);
}

TEST_CASE("a parallel map runs on several threads at once, but on no more than kernels do") {
    require_a_worker();
    std::mutex mutex;
    std::set<std::thread::id> threads;
    std::atomic<int> inside = 0;
    std::atomic<bool> met = false;
    const auto meet = [&](Tensor i) {
        if (++inside > 1) met = true;
        eventually([&] { return met.load(); });
        --inside;
        const std::lock_guard lock(mutex);
        threads.insert(std::this_thread::get_id());
        return i;
    };
    CHECK(values_of(data::range(500).map(meet, {.parallel = 64}).batch(7).prefetch(2)) == up_to(500));
    CHECK(met);
    CHECK(std::ssize(threads) <= get_num_threads());
}

TEST_CASE("a parallel map reads a bounded way ahead") {
    std::atomic<int> calls = 0;
    auto cursor = data::range(huge).map(counting_into(calls), {.parallel = 2}).cursor();
    CHECK(outcomes_of(cursor, 5000) == up_to(5000));
    std::this_thread::sleep_for(10ms);
    CHECK(calls <= 5000 + (2 * 2 + 1) * 32);
}

TEST_CASE("with one thread all the work is the reader's") {
    const int threads = get_num_threads();
    set_num_threads(1);
    const auto on_reader = [reader = std::this_thread::get_id()](Tensor i) {
        return i * (std::this_thread::get_id() == reader);
    };
    const Values values = values_of(data::range(300).prefetch(2).map(on_reader, {.parallel = 4}).prefetch(2));
    set_num_threads(threads);
    CHECK(values == up_to(300));
}

TEST_CASE("leaving an endless pipeline a thousand times leaves nothing behind") {
    std::atomic<int> calls = 0;
    const auto token = std::make_shared<int>();
    const auto source = data::from_generator([token] { return std::optional(zeros(1000)); });
    const auto endless = source.prefetch(2).map(counting_into(calls), {.parallel = 4}).prefetch(2);
    const auto holders = token.use_count();
    const auto leave = [&](int times) {
        for (int time = 0; time < times; ++time) {
            for ([[maybe_unused]] const Tensor& x : endless) break;
            REQUIRE(token.use_count() == holders);
        }
    };
    leave(100);
    const int64_t bytes = memory_stats().reserved_bytes;
    leave(1000);
    const int after = calls;
    std::this_thread::sleep_for(5ms);
    CHECK(calls == after);
    // Each thread's lists may fill up with blocks that another has made.
    CHECK(memory_stats().reserved_bytes <= bytes + (int64_t{8} << 20) * get_num_threads());
    if (std::filesystem::exists("/proc/self/task")) CHECK(thread_count() <= std::thread::hardware_concurrency() + 2);
}

TEST_CASE("a search for an element that never comes is cancelled") {
    require_a_worker();
    std::atomic<int> calls = 0;
    const auto first_only = data::range(huge).map(counting_into(calls)).filter([](Tensor i) { return i == 0; });
    for (const auto& dataset : {first_only.prefetch(1), first_only.prefetch(1).prefetch(1)}) {
        calls = 0;
        const auto next = dataset.begin();
        CHECK(eventually([&] { return calls > 100; }));
    }
}

TEST_CASE("workers record on the tape only if the pass was begun so") {
    const Variable w(tensor(2.F));
    const auto scaled = data::range(100).map([&](Tensor i) { return i * w; }, {.parallel = 2}).prefetch(4);
    for (const Tensor& x : scaled) x.backward();
    CHECK(w.grad().item<int>() == 4950);
    const NoGrad guard;
    for (const Tensor& x : scaled) REQUIRE_FALSE(x.requires_grad());
}

TEST_CASE("batches that workers fill in place equal those stacked afterwards, also after errors") {
    const auto make = [](Tensor i) {
        const int n = i.item<int>();
        if (n == 700) throw std::domain_error("bad");
        return transpose(reshape(arange(n == 1500 ? 8 : 6) + n, {2, -1}), 0, 1);
    };
    for (const int size : {2, 7, 32, 100, 5000}) {
        CAPTURE(size);
        const auto batches = data::range(2000).map(make, {.parallel = 4}).batch(size);
        CHECK(outcomes_of(batches) ==
              outcomes_of(data::range(2000).map(make).padded_batch(size, {.shapes = {{3, 2}}})));
        std::vector<Tensor> kept, expected;
        for (const Tensor& batch : data::range(600).map(make, {.parallel = 4}).batch(size)) kept.push_back(batch);
        for (int i = 0; i < 600; ++i) expected.push_back(make(tensor(i)));
        CHECK_THAT(cat(kept), equals(stack(expected)));
    }
}

TEST_CASE("readers, kernels and nested background stages share the threads under stress") {
    const auto rows = data::from_tensor_slices(arange(60)).cache();
    const auto trials = [&](unsigned seed) {
        std::mt19937 random(seed);
        const Tensor large = ones(200'000);
        int faults = 0;
        for (int trial = 0; trial < 150; ++trial) {
            auto dataset = rows;
            for (int stage = 0; stage < 4; ++stage) {
                const int n = 1 + static_cast<int>(random() % 5);
                const auto nested = [n](Tensor x) { return data::from_tensor_slices(x).prefetch(n); };
                switch (random() % 4) {
                case 0: dataset = dataset.prefetch(n); break;
                case 1: dataset = dataset.map([](Tensor i) { return i + 0; }, {.parallel = n}); break;
                case 2: dataset = dataset.batch(n).interleave(nested, {3, n + 1, 2}); break;
                default: dataset = dataset.batch(n).prefetch(1).unbatch();
                }
            }
            auto cursor = dataset.cursor();
            const auto stop = static_cast<int64_t>(random() % 61);
            for (int64_t i = 0; i < stop; ++i) {
                faults += cursor.next()->item<int64_t>() != i;
                if (random() % 16 == 0) faults += sum(large).item<int>() != 200'000;
                if (random() % 32 == 0) cursor.restore(cursor.position());
            }
        }
        return faults;
    };
    auto other = std::async(std::launch::async, trials, 1);
    CHECK(trials(2) == 0);
    CHECK(other.get() == 0);
}

} // namespace reel::testing
