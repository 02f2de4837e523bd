// Datasets whose elements are on a GPU, or on their way there.
#include "../support/matchers.hpp"

#include <dlfcn.h>

namespace reel::testing {
namespace {

constexpr Device gpu = Device::cuda(), cpu = Device::cpu();

/// The emulator is slow, and cannot show a missing wait anyway.
bool emulated() { return dlsym(RTLD_DEFAULT, "emulated_waits") != nullptr; }

/// `make(device)` gives the same elements on both devices.
template <class Make>
void check_same_elements(const Make& make) {
    std::vector<Tensor> wanted;
    for (const Tensor& x : make(cpu)) wanted.push_back(x);
    size_t count = 0;
    for (const Tensor& x : make(gpu)) {
        CHECK(x.device() == gpu);
        CHECK_THAT(x.to(cpu), equals(wanted.at(count++)));
    }
    CHECK(count == wanted.size());
}

/// Batch i is all i.
data::Dataset<1> constant_batches(int64_t count, int64_t size) {
    return data::range(count).map([=](const Tensor& i) { return full(size, i.item<int64_t>(), f32); });
}

} // namespace

TEST_CASE("stages work on tensors that live on the GPU") {
    const Tensor table = randn({21, 3, 2});
    const auto rows = [&](Device at) { return data::from_tensor_slices(table.to(at)); };
    const auto negated = [](const Tensor& x) { return -x; };
    check_same_elements([&](Device at) { return rows(at).shuffle(21, {.seed = 1}).batch(8); });
    check_same_elements([&](Device at) { return rows(at).batch(21).unbatch().window(3); });
    check_same_elements([&](Device at) { return data::from_tensor_slices(transpose(table.to(at), 1, 2)).batch(8); });
    check_same_elements(
        [&](Device at) { return rows(at).map(negated).prefetch(2).take(9).cache().repeat(2).batch(4); });
    check_same_elements([&](Device at) { return rows(at).map(negated, {.parallel = 2}).batch(4); });
    check_same_elements([&](Device at) { return rows(at).filter([](const Tensor& x) { return sum(x) > 0; }); });
    check_same_elements([&](Device at) {
        return data::zip(rows(at), rows(at).skip(1)).map([](const Tensor& a, const Tensor& b) { return a + b; });
    });
    check_same_elements([&](Device at) {
        const auto ragged = [=](const Tensor& i) { return ones(i.item<int64_t>(), f32, at); };
        return data::range(7).map(ragged).padded_batch(4, {.values = {-1}});
    });
    const auto mixed = rows(cpu).take(1).concatenate(rows(gpu));
    CHECK_ERROR(*mixed.batch(2).begin(), "batch", "cpu", "cuda:0");
    CHECK_ERROR(*mixed.padded_batch(2).begin(), "padded_batch", "cpu", "cuda:0");
}

TEST_CASE("prefetch_to gives every element on the device, in any layout") {
    const Tensor table = randn({21, 3, 4});
    const auto rows = data::from_tensor_slices(table);
    for (const int64_t count : {data::autotune, 0, 1, 9}) {
        check_same_elements([&](Device at) { return rows.batch(8).prefetch_to(at, count); });
        check_same_elements([&](Device at) { return rows.repeat(2).prefetch_to(at, count); });
    }
    for (const Tensor& x :
         {transpose(table, 0, 2), slice(table, 1, 1), expand(table[0], {2, 3, 4}), zeros(0), tensor(1), table.to(gpu)})
        check_same_elements([&](Device at) { return data::from_tensors(x).prefetch_to(at); });
    CHECK(rows.batch(8).prefetch_to(gpu).element_spec()[0].shape == Shape(-1, 3, 4));
    CHECK_ERROR(rows.prefetch_to(gpu, -3), "prefetch_to", "positive");
    CHECK_ERROR(rows.prefetch_to(Device::cuda(60)), "cuda:60", "not available");

    const Variable w(ones({4, 2}));
    for (const Tensor& x : data::from_tensor_slices(Tensor(w)).batch(2).prefetch_to(gpu)) sum(x).backward();
    CHECK_THAT(w.grad(), equals(ones({4, 2})));
}

TEST_CASE("an error comes through prefetch_to at its place") {
    const auto picky = [](const Tensor& i) { return i.item<int>() == 1 ? reshape(i, 2) : i; };
    auto cursor = data::range(3).map(picky).prefetch_to(gpu).cursor();
    CHECK(cursor.next().value().item<int>() == 0);
    CHECK_ERROR(cursor.next(), "reshape");
    CHECK(cursor.next().value().item<int>() == 2);
}

TEST_CASE("a cursor is restored through prefetch_to, on any device, and with tensors that wait on the GPU") {
    const auto batches = data::from_tensor_slices(arange(40)).shuffle(40, {.seed = 2}).batch(4);
    const auto check_resumes = [](const data::Dataset<1>& saved, const data::Dataset<1>& restored, Device device) {
        auto first = saved.cursor(), second = restored.cursor();
        for (int i = 0; i < 3; ++i) REQUIRE(first.next());
        second.restore(first.position());
        for (int i = 3; i < 10; ++i) {
            const Tensor found = second.next().value();
            CHECK(found.device() == device);
            CHECK_THAT(found.to(cpu), equals(first.next().value().to(cpu)));
        }
        CHECK_FALSE(second.next());
    };
    check_resumes(batches.prefetch_to(gpu, 3), batches.prefetch_to(gpu, 3), gpu);
    check_resumes(batches.prefetch_to(gpu), batches.prefetch_to(cpu), cpu);
    check_resumes(batches.prefetch(), batches.prefetch_to(gpu), gpu);
    const auto buffered = batches.prefetch_to(gpu).shuffle(5, {.seed = 3});
    check_resumes(buffered, buffered, gpu);
}

TEST_CASE("an upload does not overwrite a block that queued kernels have yet to read") {
    const int64_t size = emulated() ? 100 : 1 << 16;
    const Tensor ballast = zeros(emulated() ? 1 : 1 << 26, f32, gpu);
    std::vector<Tensor> sums;
    for (const Tensor& x : constant_batches(24, size).prefetch_to(gpu)) {
        // The GPU falls far behind, so the batch's block is back in the cache long before it is read.
        for (int i = 0; i < 20; ++i) static_cast<void>(ballast + 1);
        sums.push_back(sum(x));
    }
    for (int64_t i = 0; i < std::ssize(sums); ++i) CHECK(sums[i].item<int64_t>() == i * size);
}

TEST_CASE("kernels wait for a batch's upload, also for one that is dropped unread") {
    // It takes far longer to copy than a launch does, and its end arrives last.
    const int64_t size = emulated() ? 100 : 6 << 20;
    const Tensor ballast = zeros(emulated() ? 1 : 1 << 26, f32, gpu);
    std::vector<Tensor> batches;
    for (const Tensor& x : constant_batches(8, size)) batches.push_back(x + 1);
    const auto uploaded =
        data::range(8).map([&](const Tensor& i) { return batches[i.item<size_t>()]; }).prefetch_to(gpu, 1);
    // A copy starts when the kernels before it end, just as the next kernel would.
    const auto delay = [&] {
        for (int i = 0; i < 100; ++i) static_cast<void>(ballast + 1);
    };
    for (int round = 0; round < 3; ++round) {
        std::vector<Tensor> ends;
        delay();
        for (const Tensor& x : uploaded) ends.push_back(x[size - 1] + 0);
        for (int i = 0; i < 8; ++i) CHECK(ends[i].item<int>() == i + 1);

        delay();
        {
            auto cursor = uploaded.cursor();
            REQUIRE(cursor.next());
            static_cast<void>(sum(batches[0])); // time for the background work to begin the next
        }
        const Tensor reused[] = {zeros(size, f32, gpu), zeros(size, f32, gpu), zeros(size, f32, gpu)};
        cuda::synchronize();
        for (const Tensor& x : reused) CHECK(sum(x).item<float>() == 0);
    }
}

} // namespace reel::testing
