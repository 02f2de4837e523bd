#include "../support/matchers.hpp"

#include <reel/runtime/sanitizer.hpp>

#include <catch2/generators/catch_generators.hpp>

#include <thread>

namespace reel::testing {
namespace {

constexpr int64_t megabyte = 1 << 20;

} // namespace

TEST_CASE("a steady training step takes no memory from the system") {
    // With more threads it is chance which of them first needs working memory, and when.
    const Threads threads(1);
    const int64_t width = GENERATE(8, 256, 1500);
    manual_seed(0);
    release_cached_memory();
    const nn::Sequential model{nn::Dense(784, width), nn::ReLU(), nn::Dense(width, 128), nn::Tanh(),
                               nn::Dense(128, 10)};
    optim::Adam adam(model.parameters());
    const auto train = [&](int steps) {
        for (int step = 0; step < steps; ++step) adam.minimize(cross_entropy(model(rand({64, 784})), randint(10, 64)));
    };
    train(3);
    const MemoryStats before = memory_stats();
    train(60); // long enough for the share of zeros, and with it the method of a product, to change
    CHECK(memory_stats().system_allocations == before.system_allocations);
    CHECK(memory_stats().reserved_bytes == before.reserved_bytes);
}

TEST_CASE("a training step on several threads takes at most a few blocks for each, however long it runs") {
    const Threads threads(2);
    const nn::Sequential model{nn::Dense(784, 256), nn::ReLU(), nn::Dense(256, 10)};
    optim::SGD sgd(model.parameters(), {.momentum = 0.9});
    const auto train = [&](int steps) {
        for (int step = 0; step < steps; ++step) sgd.minimize(cross_entropy(model(rand({64, 784})), randint(10, 64)));
    };
    train(3);
    const int64_t before = memory_stats().system_allocations;
    train(300);
    CHECK(memory_stats().system_allocations - before <= 16);
}

TEST_CASE("sizes that keep changing do not pile up in the cache") {
    release_cached_memory();
    const int64_t before = memory_stats().reserved_bytes, largest = 64 * megabyte;
    Random random(1);
    int64_t most = 0;
    for (int i = 0; i < 5000; ++i) {
        const detail::Scratch<char> block(random.size(largest));
        most = std::max(most, memory_stats().reserved_bytes);
    }
    // One block of every size would take 6.5 times the largest.
    CHECK(most - 3 * before < 5 * largest);
}

TEST_CASE("blocks are aligned, and do not overlap") {
    std::vector<Tensor> blocks;
    for (int64_t bytes = 0; bytes < 3 * megabyte; bytes += 1 + bytes / 16)
        blocks.push_back(full(bytes, std::ssize(blocks) % 256, u8));
    for (int64_t i = 0; i < std::ssize(blocks); ++i) {
        CHECK(reinterpret_cast<std::uintptr_t>(blocks[i].layout().data) % 64 == 0);
        CHECK(sum(blocks[i]).item<int64_t>() == i % 256 * blocks[i].numel());
    }
}

TEST_CASE("release_cached_memory gives back all that is not in use") {
    const Tensor kept = ones(megabyte);
    static_cast<void>(stack({ones(100), ones(100)}) + sum(ones(megabyte)));
    CHECK(memory_stats().cached_bytes >= 4 * megabyte);
    const int64_t in_use = bytes_in_use();
    release_cached_memory();
    CHECK(memory_stats().cached_bytes == 0);
    CHECK(memory_stats().reserved_bytes == in_use);
    CHECK(sum(kept).item<int64_t>() == megabyte);
}

TEST_CASE("an allocation that fails is an error, and the library stays usable") {
    const Variable w(ones(1));
    const int64_t before = bytes_in_use(), too_many = int64_t{1} << 55;
    CHECK_ERROR(zeros(too_many), "out of memory", "bytes");
    CHECK_ERROR(exp(expand(w, too_many)), "out of memory");
    CHECK(bytes_in_use() == before);
    sum(w * ones(100'000)).backward();
    CHECK_THAT(w.grad(), equals(full(1, 1e5)));
}

TEST_CASE("a thread whose lists are full of other sizes still reuses the block that it freed last") {
#ifdef REEL_ADDRESS_SANITIZER
    SKIP("under AddressSanitizer no block is reused");
#endif
    release_cached_memory();
    std::vector<Tensor> crowd(200);
    for (Tensor& block : crowd) block = zeros(100'000, u8);
    crowd.clear();
    const std::byte* const freed = zeros(5000, u8).layout().data;
    const std::byte* elsewhere = nullptr;
    std::thread([&] { elsewhere = zeros(5000, u8).layout().data; }).join();
    CHECK(elsewhere != freed);
    CHECK(zeros(5000, u8).layout().data == freed);
}

#ifdef REEL_ADDRESS_SANITIZER
TEST_CASE("AddressSanitizer sees the end of a block, a block that was freed, and the parts of a graph's arena") {
    const std::byte* data = nullptr;
    for (const int64_t bytes : {int64_t{5}, int64_t{64}, 3 * megabyte + 1}) {
        Tensor x = zeros(bytes, u8);
        data = x.layout().data;
        CHECK_FALSE(__asan_address_is_poisoned(data + bytes - 1));
        CHECK(__asan_address_is_poisoned(data + bytes));
        x = {};
        x = zeros(bytes, u8);
        CHECK(__asan_address_is_poisoned(data));
    }
    static int guarded = 0;
    static constexpr detail::Op probe{.name = "probe",
                                      .rule = [](const detail::Call& call) { return *call.inputs[0]; },
                                      .cpu =
                                          [](const detail::Call&, const detail::View& out) {
                                              guarded += __asan_address_is_poisoned(out.data + out.bytes()) &&
                                                         !__asan_address_is_poisoned(out.data);
                                          }};
    const auto probed = [](const Tensor& x) {
        const Tensor* const inputs[] = {&x};
        return detail::apply(probe, inputs, {}, detail::Overwrite::nothing);
    };
    static_cast<void>(trace([&](Tensor x) { return probed(probed(probed(x))); })(zeros(3)));
    CHECK(guarded == 3);
}
#endif

TEST_CASE("a lean vector does as a std::vector does, and gives its memory back") {
    const int64_t before = bytes_in_use();
    {
        detail::LeanVector<std::string> lean(2);
        std::vector<std::string> model(2);
        for (size_t step = 1; step < 300; ++step) {
            lean.push_back(lean[step % lean.size()] + "ab");
            model.push_back(model[step % model.size()] + "ab");
            if (step % 7 == 0) lean.pop_back(), model.pop_back();
            if (step % 50 == 0) lean.resize(step % 150 + 1), model.resize(step % 150 + 1);
            if (step % 11 == 0) lean = detail::LeanVector<std::string>(lean);
            REQUIRE(std::vector(lean.begin(), lean.end()) == model);
        }
    }
    CHECK(bytes_in_use() == before);
}

TEST_CASE("memory freed on another thread is used again") {
    const Threads threads(1);
    const auto make = [](std::vector<Tensor>& tensors) {
        for (int64_t i = 0; i < 100; ++i) tensors.push_back(full(1 + i * 1000, i));
    };
    const bool made_here = GENERATE(false, true);
    const int64_t before = bytes_in_use();
    int64_t first_round = 0;
    for (int round = 0; round < 10; ++round) {
        std::vector<Tensor> tensors;
        if (made_here)
            make(tensors);
        else
            std::thread(make, std::ref(tensors)).join();
        CHECK_THAT(tensors[99], equals(full(99'001, 99)));
        if (made_here) std::thread([&] { tensors.clear(); }).join();
        if (round == 0) first_round = memory_stats().reserved_bytes;
    }
    CHECK(bytes_in_use() == before);
    // The freeing thread may keep some for itself, but not 40 MB a round.
    CHECK(memory_stats().reserved_bytes - first_round < 16 * megabyte);
}

} // namespace reel::testing
