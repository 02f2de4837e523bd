#include "../io/files.hpp"
#include "../support/matchers.hpp"

#include <reel/cuda/kernel_cache.hpp>

#include <sstream>
#include <thread>

#include <dlfcn.h>

namespace reel::testing {
namespace {

constexpr Device gpu = Device::cuda(), cpu = Device::cpu();

nn::Sequential small_model() {
    manual_seed(3);
    return {nn::Dense(70, 90), nn::Tanh(), nn::Dense(90, 5)};
}

} // namespace

TEST_CASE("a tensor comes back from the GPU as it went, in any layout and of any size") {
    REQUIRE(cuda::available());
    const Tensor x = randn({3, 4, 5});
    for (const Tensor& sent : {x, permute(x, {2, 0, 1}), slice(x, 1, 1, 3), expand(x[0][0], {6, 5}), zeros({0, 2}),
                               tensor(7), x > 0, arange(5'000'000, i64)}) {
        const Tensor there = sent.to(gpu);
        CHECK(there.device() == gpu);
        CHECK(equal(there.to(cpu), sent));
    }
    CHECK(tensor({1.5F, 2.F}).to(gpu).to_vector<double>() == std::vector{1.5, 2.});
    std::ostringstream text;
    text << tensor({1, 2}).to(gpu);
    CHECK(text.str() == "tensor([1, 2], shape=[2], dtype=i64, device=cuda:0)");
}

TEST_CASE("an upload takes its values when it is called") {
    Tensor x = zeros(300'000);
    Tensor sent[64];
    for (Tensor& copy : sent) copy = (x += 1).to(gpu);
    for (int i = 0; i < 64; ++i) CHECK(equal(sent[i].to(cpu), full(300'000, i + 1.0)));
}

TEST_CASE("gradients flow back through a move, and follow a variable that has moved") {
    const Variable w(tensor({1.F, 2.F}));
    sum(square(Tensor(w).to(gpu))).backward();
    CHECK_THAT(w.grad(), equals(tensor({2.F, 4.F})));
    const Tensor loss = sum(w * 3);
    w.to(gpu);
    loss.backward();
    CHECK(w.grad().device() == gpu);
    CHECK_THAT(w.grad().to(cpu), equals(tensor({5.F, 7.F})));
    w.assign(ones(2));
    CHECK(w.device() == gpu);
}

TEST_CASE("mixing devices is an error that names both, but a number goes with any") {
    const Tensor x = ones({2, 2}, f32, gpu);
    CHECK_ERROR(x + ones(2), "add", "cuda:0", "cpu");
    CHECK_ERROR(ones(1) * x, "mul", "cuda:0", "cpu");
    CHECK_ERROR(matmul(x, ones({2, 2})), "matmul", "cuda:0", "cpu");
    CHECK_ERROR(x * Variable(tensor(2.F)), "cuda:0", "cpu");
    CHECK_ERROR((Variable(x) * 2).backward(ones({2, 2})), "cuda:0", "cpu");
    CHECK_ERROR(x.to(Device::cuda(60)), "cuda:60 is not available");
    CHECK_THAT((tensor(3.F) * x + 1).to(cpu), equals(full({2, 2}, 4.0)));
}

TEST_CASE("two GPUs exchange tensors, and do not mix them") {
    if (cuda::device_count() < 2) SKIP("this machine has one GPU");
    const Tensor first = arange(5, f32, gpu), second = first.to(Device::cuda(1));
    CHECK_ERROR(first + second, "cuda:0", "cuda:1");
    CHECK_THAT(((second * 2).to(gpu) + first).to(cpu), equals(arange(5, f32) * 3));
}

TEST_CASE("a model trains as on the CPU, even if it moves after its optimizer has stepped") {
    const Tensor x = randn({100, 70}), y = randn({100, 5});
    const auto train = [&](Device later) {
        const nn::Sequential model = small_model();
        optim::Adam adam(model.parameters());
        adam.minimize(mse_loss(model(x), y));
        model.to(later);
        for (int step = 0; step < 5; ++step) adam.minimize(mse_loss(model(x.to(later)), y.to(later)));
        return model(x.to(later)).to(cpu);
    };
    CHECK_THAT(train(gpu), near(train(cpu), 1e-4));
}

TEST_CASE("a steady training step takes no memory from the driver, and never waits for the GPU") {
    const nn::Sequential model = small_model();
    model.to(gpu);
    optim::Adam adam(model.parameters());
    const auto train = [&] {
        for (int step = 0; step < 3; ++step)
            adam.minimize(cross_entropy(model(randn({100, 70}).to(gpu)), randint(5, {100}).to(gpu)));
    };
    train();
    // Only the emulator counts the waits.
    const auto waits = reinterpret_cast<int64_t (*)()>(dlsym(RTLD_DEFAULT, "emulated_waits"));
    const int64_t allocations = cuda::memory_stats().system_allocations, waited = waits ? waits() : 0;
    train();
    CHECK(cuda::memory_stats().system_allocations == allocations);
    if (waits) CHECK(waits() == waited);
}

TEST_CASE("the profiler counts a GPU's memory, and leaves a refusal to the next read") {
    const nn::Dense layer(70, 5);
    layer.to(gpu);
    const Tensor x = randn({2, 70}).to(gpu), wrong = tensor({1, 9}).to(gpu);
    CHECK(summary::table(layer, x).multiply_adds == 700);
    summary::Profiler profiler;
    const Tensor loss = cross_entropy(layer(x), wrong);
    const summary::Profile profile = profiler.stop();
    CHECK(profile.total(summary::Phase::forward, "linear").bytes == 40);
    CHECK(profile.peak_gpu_bytes >= 1400);
    CHECK_ERROR(loss.item<float>(), "cross_entropy", "9", "5");
}

TEST_CASE("a value that a kernel refuses is thrown at the next read, and no optimizer steps meanwhile") {
    const nn::Sequential model = small_model();
    model.to(gpu);
    optim::SGD sgd(model.parameters(), {.lr = 0.1});
    const Tensor x = randn({2, 70}).to(gpu), before = model(x).to(cpu);
    const auto bad_step = [&] {
        sgd.minimize(cross_entropy(model(x), tensor({1, 9}).to(gpu)));
        cuda::synchronize();
    };
    CHECK_ERROR(bad_step(), "cross_entropy", "9", "5");
    CHECK_THAT(model(x).to(cpu), equals(before));
    sgd.minimize(cross_entropy(model(x), tensor({1, 4}).to(gpu)));
    CHECK_FALSE(equal(model(x).to(cpu), before));
    CHECK_ERROR(floor_divide(tensor({4, 5}).to(gpu), 0).to(cpu), "floor_divide", "division by zero");
}

TEST_CASE("memory is counted and given back, and running out of it is an error that leaves the GPU usable") {
    cuda::release_cached_memory();
    const MemoryStats before = cuda::memory_stats();
    CHECK(before.cached_bytes == 0);
    static_cast<void>(zeros(1 << 20, f32, gpu));
    CHECK(cuda::memory_stats().cached_bytes == 4 << 20);
    CHECK_ERROR(zeros(int64_t{1} << 40, f32, gpu), "out of memory on cuda:0", "are free");
    CHECK(cuda::memory_stats().reserved_bytes == before.reserved_bytes);
    CHECK(sum(ones(10, f32, gpu)).item<float>() == 10);
}

TEST_CASE("sizes that keep changing do not pile up") {
    cuda::release_cached_memory();
    for (int64_t size = 1 << 20; size < 200 << 20; size += size / 4)
        static_cast<void>(detail::new_array(size, u8, gpu));
    CHECK(cuda::memory_stats().reserved_bytes < int64_t{900} << 20);
    cuda::release_cached_memory();
}

TEST_CASE("threads share a GPU") {
    double totals[4] = {};
    {
        std::jthread threads[4];
        for (int i = 0; i < 4; ++i)
            threads[i] = std::jthread([&totals, i] {
                for (int round = 0; round < 10; ++round)
                    totals[i] += sum(matmul(full({10, 70}, i * 1.0).to(gpu), ones({70, 10}, f32, gpu))).item<double>();
            });
    }
    for (int i = 0; i < 4; ++i) CHECK(totals[i] == i * 70'000);
}

TEST_CASE("the kernel cache gives back only whole code, for the very same source") {
    const TemporaryFolder folder;
    // NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the variable
    const char* const usual = std::getenv("XDG_CACHE_HOME");
    const std::string kept = usual ? usual : "";
    setenv("XDG_CACHE_HOME", (folder / "cache").c_str(), 1);
    const cuda::CachedKernel kernel("source"), other("other source");
    setenv("XDG_CACHE_HOME", "/dev/null", 1);
    const cuda::CachedKernel unwritable("source");
    setenv("XDG_CACHE_HOME", kept.c_str(), 1);
    // NOLINTEND(concurrency-mt-unsafe)

    const std::string code("co\0de", 5);
    CHECK(kernel.read().empty());
    kernel.write(code);
    CHECK(kernel.read() == code);
    CHECK(other.read().empty());
    unwritable.write(code);
    CHECK(unwritable.read().empty());
    for (const auto& file : std::filesystem::directory_iterator(folder / "cache/reel/kernels"))
        std::filesystem::resize_file(file, file.file_size() - 1);
    CHECK(kernel.read().empty());
}

} // namespace reel::testing
