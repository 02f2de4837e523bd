// Code that runs on the host, given tensors on a GPU. On the emulator, reading their memory crashes.
#include "../io/files.hpp"
#include "../support/matchers.hpp"

#include <reel/autograd/custom_elementwise.hpp>

#include <reel/data/image_encode.hpp>
#include <reel/io/npz.hpp>
// A machine with a GPU may lack it.
#if __has_include(<xtensor/containers/xadapt.hpp>)
#include <reel/xtensor.hpp>
#endif

#include <sstream>

namespace reel::testing {
namespace {

constexpr Device gpu = Device::cuda(), cpu = Device::cpu();

/// `f` gives on the GPU what it gives on the CPU.
template <class F>
void check_alike(const Tensor& x, const F& f) {
    const Tensor found = f(x.to(gpu));
    CHECK(found.device() == gpu);
    CHECK_THAT(found.to(cpu), near(f(x), 1e-5));
}

} // namespace

TEST_CASE("writers take tensors from the GPU, in any layout") {
    const TemporaryFolder folder;
    const Tensor x = transpose(randn({3, 5}), 0, 1), there = x.to(gpu), picture = randint(256, {3, 4, 6}, u8);
    io::write_npy(folder / "x.npy", there);
    CHECK_THAT(io::read_npy(folder / "x.npy"), equals(x));
    io::write_npz(folder / "x.npz", {{"x", there}});
    CHECK_THAT(io::read_npz(folder / "x.npz").at("x"), equals(x));
    io::write_safetensors(folder / "x.safetensors", {{"x", there}});
    CHECK_THAT(io::read_safetensors(folder / "x.safetensors").at("x"), equals(x));
    io::write_png(folder / "x.png", picture.to(gpu));
    CHECK(read_file(folder / "x.png") == data::text_of(image::encode_png(picture)));

    const auto example_on = [&](Device device) {
        data::Features features;
        data::set_strings(features, "words", {"a", "bc"});
        features.set("words", features["words"].to(device));
        features.set("x", x.to(device));
        features.set("n", arange(3, i32, device));
        CHECK(data::strings_of(features, "words") == std::vector<std::string>{"a", "bc"});
        return data::serialize_example(features);
    };
    const Tensor record = example_on(cpu);
    CHECK_THAT(example_on(gpu), equals(record));
    io::TFRecordWriter writer(folder / "x.tfrecord");
    writer.write(record.to(gpu));
    writer.close();
    CHECK_THAT(*data::tfrecords(folder / "x.tfrecord").begin(), equals(record));
    CHECK(data::text_of(data::bytes_of("text").to(gpu)) == "text");
}

TEST_CASE("what exists only on the CPU refuses a tensor on the GPU, by name") {
    const Tensor bytes = zeros(8, u8, gpu), picture = zeros({3, 5, 6}, f32, gpu);
#ifdef XTENSOR_VERSION_MAJOR
    CHECK_ERROR(as_xtensor<float>(picture), "as_xtensor", "cuda:0");
#endif
    CHECK_ERROR(data::decode_raw(bytes, f32), "decode_raw", "cuda:0");
    CHECK_ERROR(data::parse_example(bytes), "parse_example", "cuda:0");
    CHECK_ERROR(data::parse_example(bytes, {data::Feature::strings("x")}), "parse_example", "cuda:0");
    CHECK_ERROR(image::resize(picture, 2, 2), "image::resize", "cuda:0");
    CHECK_ERROR(image::center_crop(picture, 2, 2), "image::center_crop", "cuda:0");
    check_alike(rand({3, 5, 6}), [](const Tensor& x) { return image::pad(x, 2); });
    check_alike(rand({3, 5, 6}), [](const Tensor& x) { return image::normalize(x, {0.1, 0.2, 0.3}, 0.5); });
}

TEST_CASE("describe says of a dataset on the GPU what it says on the CPU") {
    const Tensor pictures = rand({6, 8, 8}), texts = randint('a', 'z', {6, 5}, u8), numbers = randn({6, 20});
    const auto described = [&](Device device) {
        std::ostringstream out;
        data::describe(data::from_tensor_slices(pictures.to(device), texts.to(device), numbers.to(device)).batch(4),
                       out);
        return out.str();
    };
    CHECK(described(gpu) == described(cpu));
}

TEST_CASE("anomaly mode finds the op that makes a NaN on the GPU") {
    const Variable w(tensor({1.F, 0.F}).to(gpu));
    const Tensor logits = full({1, 2}, std::numeric_limits<double>::infinity(), f32, gpu);
    const DetectAnomaly detect;
    CHECK_ERROR(log(w - 1), "anomaly", "`log`", "[1]");
    CHECK_ERROR(sum(sqrt(w) * 0).backward(), "anomaly", "the gradient of `sqrt`");
    CHECK_ERROR(cross_entropy(logits, zeros(1, i64, gpu)), "anomaly", "`cross_entropy`");
}

TEST_CASE("checkpoint recomputes on the GPU, with the same draws, and notices a change") {
    check_alike(randn(70), [](const Tensor& x) {
        manual_seed(4);
        const Variable w(x);
        sum(checkpoint([](const Tensor& v) { return tanh(v * rand_like(v)); }, Tensor(w))).backward();
        return w.grad();
    });
    const Variable w(ones(70, f32, gpu));
    double factor = 1;
    const Tensor loss = sum(checkpoint([&](const Tensor& v) { return tanh(v * factor); }, Tensor(w)));
    factor = 2;
    loss.backward();
    CHECK_ERROR(w.grad().to(cpu), "checkpoint", "another result", "eval mode");
}

TEST_CASE("derivatives of functions are taken on the GPU") {
    const Tensor point = randn(3, f64);
    const auto f = [](const Tensor& x) { return tanh(x) * sum(x); };
    const auto total = [&](const Tensor& x) { return sum(f(x)); };
    const auto constant = [](const Tensor& x) { return ones_like(x); };
    check_alike(point, [&](const Tensor& x) { return jacobian(f, x); });
    check_alike(point, [&](const Tensor& x) { return jacobian(f, x, {.forward_mode = true}); });
    check_alike(point, [&](const Tensor& x) { return jacobian(constant, x); });
    check_alike(zeros(0, f64), [&](const Tensor& x) { return jacobian(f, x); });
    check_alike(point, [&](const Tensor& x) { return hessian(total, x); });
    check_alike(point, [&](const Tensor& x) { return jvp(f, x, x).product; });
    check_alike(point, [&](const Tensor& x) { return vjp(f, x, x).product; });
    check_alike(point, [&](const Tensor& x) { return hvp(total, x, x).product; });
    CHECK(gradcheck(f, point.to(gpu), {.order = 2}));
}

TEST_CASE("users' own ops and gradients run on the GPU") {
    const Tensor point = randn(5, f64).to(gpu);
    const auto scaled = custom_elementwise<"scaled">([](auto x, auto by) { return tanh(x) * by; });
    const auto cube = custom_elementwise<"cube">([](auto x) { return x * x * x; }, [](auto x) { return 3 * x * x; });
    CHECK(gradcheck([&](const Tensor& x) { return scaled(cube(x), 2); }, point, {.order = 2}));

    const Variable used(point), unused(point);
    const auto backward = [](const Tensor& upstream) { return std::tuple{2 * upstream, Tensor()}; };
    sum(with_gradient("twice", 2 * point, {used, unused * 1}, backward) + unused).backward();
    CHECK_THAT(used.grad().to(cpu), equals(full(5, 2, f64)));
    CHECK_THAT(unused.grad().to(cpu), equals(ones(5, f64)));
}

} // namespace reel::testing
