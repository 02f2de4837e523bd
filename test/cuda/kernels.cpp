// The elementwise, reduction, matmul and optimizer kernels, at sizes that the table of ops does not reach.
#include "../support/matchers.hpp"

#include <reel/cuda/matrix_layout.hpp>

namespace reel::testing {
namespace {

constexpr Device gpu = Device::cuda(), cpu = Device::cpu();

/// `f` makes its own views, so that they are views on the GPU too.
template <class F, class... Tensors>
void check_as_on_cpu(double tolerance, const F& f, const Tensors&... inputs) {
    CHECK_THAT(f(inputs.to(gpu)...).to(cpu), near(f(inputs...), tolerance));
}

bool is_real_gpu() { return cuda::device_name() != "emulator"; }

} // namespace

TEST_CASE("elementwise ops take packs of four only where every operand allows") {
    const Tensor x = randn({9, 12, 16});
    for (const int64_t start : {0, 1, 4})
        for (const int64_t stop : {12, 13, 16})
            check_as_on_cpu(
                1e-6,
                [&](const Tensor& a) {
                    const Tensor part = slice(a, 2, start, stop);
                    return where(part > 0, part * slice(a, 2, 0, 1), part[0] + 1);
                },
                x);
    check_as_on_cpu(0, [](const Tensor& a) { return a.to(f32) + a.to(i64); }, randint(256, {40, 8}, u8));
    check_as_on_cpu(0, [](const Tensor& a) { return where(a > 0, a, a[0]); }, randn((1 << 21) + 3));
}

TEST_CASE("signed integers wrap as on the CPU") {
    const auto wrapped = [](const Tensor& a) { return stack({a + 1, a - 1, a * a, -a}); };
    for (const Tensor& x : {tensor({INT32_MIN, -3, INT32_MAX}, i32), tensor({INT64_MIN, int64_t{-3}, INT64_MAX})})
        CHECK(equal(wrapped(x.to(gpu)).to(cpu), wrapped(x)));
}

TEST_CASE("every conversion is the CPU's, for values that do not fit too") {
    const Tensor values = tensor({0., -0., 1., -1.5, 255.9, 300., 3e9, -1e19, 1e-40, 65519.9, 1e300, inf, nan});
    for (const DType from : {boolean, u8, i32, i64, f32, f64, f16, bf16})
        for (const DType to : {boolean, u8, i32, i64, f32, f64, f16, bf16})
            check_as_on_cpu(0, [&](const Tensor& a) { return a.to(to).to(f64); }, values.to(from));
}

TEST_CASE("reductions agree for long and short lines, along and across memory") {
    Random random(5);
    for (int trial = 0; trial < 60; ++trial) {
        const Shape shape = random.shape(static_cast<int>(random.integer(1, 4)), random.pick({300, 20'000, 150'000}));
        const Axes order = random.permutation(shape.rank());
        Axes axes;
        for (int axis = 0; axis < shape.rank(); ++axis)
            if (random.one_in(2)) axes.push_back(axis);
        CAPTURE(shape, order, axes);
        const Tensor x = randint(-9, 10, shape, f32);
        check_as_on_cpu(0, [&](const Tensor& a) { return sum(permute(a, order), axes); }, x);
        check_as_on_cpu(0, [&](const Tensor& a) { return argmax(permute(a, order), axes); }, x);
    }
}

TEST_CASE("a long sum of f32 loses nothing") {
    const Tensor many = expand(ones({1, 2}, f32, gpu), {18'000'000, 2});
    CHECK_THAT(sum(many, 0).to(cpu), equals(full(2, 18e6)));
}

TEST_CASE("positions beyond 2^32 are reached") {
    if (!is_real_gpu()) SKIP("the emulator is too slow");
    const int64_t columns = (int64_t{1} << 31) + 3;
    const Tensor rows = reshape(tensor({1, 2}, u8), {2, 1}).to(gpu) * expand(ones(1, u8, gpu), columns);
    CHECK(sum(rows).item<int64_t>() == 3 * columns);
    CHECK(argmax(rows).item<int64_t>() == columns);
    CHECK(sum(rows + 1).item<int64_t>() == 5 * columns);
}

TEST_CASE("cuBLAS is given a matrix in place if one step is 1 and the other clears it") {
    using cuda::matrix_layout, cuda::MatrixLayout;
    CHECK(matrix_layout(3, 5, 8, 1, 40) == MatrixLayout{true, 8, 40});
    CHECK(matrix_layout(3, 5, 1, 4, 0) == MatrixLayout{false, 4, 0});
    CHECK(matrix_layout(1, 5, 0, 1, 0) == MatrixLayout{true, 5, 0});
    CHECK(matrix_layout(1, 5, 9, 2, 0) == MatrixLayout{false, 2, 0});
    CHECK(matrix_layout(3, 1, 7, 0, 0) == MatrixLayout{true, 7, 0});
    CHECK_FALSE(matrix_layout(3, 5, 0, 1, 0));
    CHECK_FALSE(matrix_layout(3, 5, 10, 2, 0));
}

TEST_CASE("products agree for every layout of either side, and for batches that broadcast") {
    using Arrange = Tensor (*)(const Tensor&, int64_t, int64_t);
    const Arrange arrangements[] = {
        [](const Tensor& x, int64_t rows, int64_t cols) {
            return contiguous(x[{0, 0, Slice(0, rows), Slice(0, cols)}]);
        },
        [](const Tensor& x, int64_t rows, int64_t cols) {
            return x[{0, Slice(), Slice(1, rows + 1), Slice(1, cols + 1)}];
        },
        [](const Tensor& x, int64_t rows, int64_t cols) {
            return transpose(x[{Slice(), Slice(), Slice(0, cols), Slice(0, rows)}], 2, 3);
        },
        [](const Tensor& x, int64_t rows, int64_t cols) {
            return x[{Slice(), Slice(0, 1), Slice(0, 2 * rows, 2), Slice(0, 2 * cols, 2)}];
        },
        [](const Tensor& x, int64_t rows, int64_t cols) { return expand(x[{0, 0, 0, Slice(0, cols)}], {rows, cols}); }};
    for (const DType dtype : {f32, f64, i64}) {
        const Tensor x = randint(-5, 6, {2, 3, 140, 140}, dtype);
        for (const Arrange left : arrangements)
            for (const Arrange right : arrangements)
                for (const int64_t rows : {1, 13})
                    check_as_on_cpu(
                        0, [&](const Tensor& a) { return matmul(left(a, rows, 70), right(a, 70, 14 - rows)); }, x);
    }
}

TEST_CASE("a dense layer adds its bias, whether or not cuBLAS can") {
    for (const DType dtype : floating_dtypes)
        check_as_on_cpu(
            1e-5, [](const Tensor& x, const Tensor& w, const Tensor& b) { return linear(x, w, b[Slice(1, 62, 2)]); },
            randn({20, 80}, dtype), randn({31, 80}, dtype), randn(62, dtype));
}

TEST_CASE("f32 products keep all their bits unless another precision is chosen") {
    const Tensor a = randn({128, 256}), b = randn({256, 128}), exact = matmul(a.to(f64), b.to(f64));
    const auto error_with = [&](cuda::Precision precision) {
        cuda::set_precision(precision);
        const Tensor product = matmul(a.to(gpu), b.to(gpu)).to(cpu);
        cuda::set_precision(cuda::Precision::f32);
        return (norm(product - exact) / norm(exact)).item<double>();
    };
    REQUIRE(cuda::precision() == cuda::Precision::f32);
    CHECK(error_with(cuda::Precision::f32) < 1e-6);
    const double tf32 = error_with(cuda::Precision::tf32), brain = error_with(cuda::Precision::bf16);
    CHECK((tf32 > 1e-5 && tf32 < 1e-3));
    CHECK((brain > 1e-3 && brain < 1e-2));
}

TEST_CASE("every optimizer steps as on the CPU, for many parameters of any size and dtype") {
    const auto check = [](const auto& make) {
        const auto stepped = [&](Device device) {
            manual_seed(0);
            std::vector<Variable> parameters;
            parameters.reserve(70);
            for (int i = 0; i < 70; ++i)
                parameters.emplace_back(randn(i % 9 == 1 ? 1500 + i : i % 4, i < 68 ? f32 : f64).to(device));
            auto optimizer = make(parameters);
            for (int step = 0; step < 3; ++step) {
                optimizer.zero_grad();
                for (size_t i = step % 2; i < parameters.size(); ++i)
                    parameters[i].set_grad(randn(parameters[i].shape()));
                optimizer.step();
            }
            std::vector<Tensor> values;
            values.reserve(parameters.size());
            for (const Variable& parameter : parameters) values.push_back(parameter.value().to(cpu).to(f64));
            return cat(values);
        };
        CHECK_THAT(stepped(gpu), near(stepped(cpu), 1e-5));
    };
    check([](const auto& p) { return optim::SGD(p, {.lr = 0.1}); });
    check([](const auto& p) {
        return optim::SGD(p, {.lr = 0.1, .momentum = 0.9, .weight_decay = 0.1, .nesterov = true});
    });
    check([](const auto& p) { return optim::Adam(p, {.lr = 0.1}); });
    check([](const auto& p) { return optim::AdamW(p, {.lr = 0.1, .amsgrad = true}); });
    check([](const auto& p) { return optim::RMSprop(p, {.momentum = 0.5, .centered = true}); });
    check([](const auto& p) { return optim::Adagrad(p); });
    check([](const auto& p) { return optim::Adadelta(p); });
}

} // namespace reel::testing
