// The kernels that join, select, put, scan and sort, at sizes that the table of ops does not reach.
#include "../support/matchers.hpp"

namespace reel::testing {
namespace {

constexpr Device gpu = Device::cuda(), cpu = Device::cpu();

/// `f` makes its own views, so that they are views on the GPU too.
template <class F, class... Tensors>
void check_same(const F& f, const Tensors&... inputs) {
    CHECK_THAT(f(inputs.to(gpu)...).to(cpu), equals(f(inputs...)));
}

/// Sums of these are exact in any order.
Tensor whole_numbers(const Shape& shape, DType dtype = f32) { return (randint(9, shape) - 4).to(dtype); }

/// Half of them are the same.
Tensor skewed_indices(int64_t length, const Shape& shape) {
    return where(rand(shape) < 0.5, length / 2, randint(length, shape));
}

Tensor embedding_gradient(const Tensor& table, const Tensor& indices, const Tensor& upstream) {
    const Variable weight(table);
    return grad(sum(embedding(indices, weight) * upstream), {weight})[0];
}

/// With ties, both zeros, infinities and NaN.
Tensor hard_to_sort(const Shape& shape, DType dtype) {
    if (!is_floating(dtype)) return (randint(600, shape) * (dtype == i64 ? 1LL << 40 : 77'777) - 5'000'000).to(dtype);
    const Tensor special = tensor({0., -0., inf, -inf, nan, -nan, 1., -1.})[randint(8, shape)];
    return where(rand(shape) < 0.1, special, randn(shape).to(f64)).to(dtype);
}

bool is_real_gpu() { return cuda::device_name() != "emulator"; }

} // namespace

TEST_CASE("joins take many inputs, of any width, alignment and dtype") {
    manual_seed(1);
    for (const DType dtype : {u8, f16, f32, f64})
        for (const int64_t width : {1, 2, 16}) {
            const Tensor x = randint(100, {3, 150 * width}).to(dtype);
            check_same([&](const Tensor& a) { return stack(split(a, width, 1), 1).to(f64); }, x);
            check_same([&](const Tensor& a) { return cat({slice(a, 1, width, -width), a, a}, 1).to(f64); }, x);
        }
    check_same([](const Tensor& a) { return cat({a, a, transpose(a, 0, 1), a.to(i32), a}, 1); }, whole_numbers({8, 8}));
}

TEST_CASE("rows are taken in words as wide as their alignment allows") {
    manual_seed(2);
    for (const DType dtype : {u8, f32, f64})
        for (const int64_t start : {0, 1, 2, 4})
            check_same([&](const Tensor& a, const Tensor& at) { return narrow(a, 1, start, 32)[at]; },
                       randint(100, {20, 48}).to(dtype), randint(20, {50}) - 10);
}

TEST_CASE("the gradient of an embedding sums repeated rows, for small and large tables") {
    manual_seed(3);
    struct Case {
        int64_t rows, width, count;
    };
    std::vector<Case> cases = {{5, 132, 2048}, {7, 3, 100}, {3000, 8, 700}, {70'000, 4, 9000}, {2, 1, 20'000}};
    if (is_real_gpu()) cases.insert(cases.end(), {{65, 128, 2048}, {50'000, 768, 16'384}});
    for (const auto [rows, width, count] : cases) {
        CAPTURE(rows, width, count);
        const Tensor table = zeros({rows, width}), at = skewed_indices(rows, count);
        check_same(embedding_gradient, table, at, whole_numbers({count, width}));
        const Tensor upstream = randn({count, width}).to(gpu);
        const auto rounded = [&] { return embedding_gradient(table.to(gpu), at.to(gpu), upstream).to(cpu); };
        CHECK_THAT(rounded(), equals(rounded()));
    }
}

TEST_CASE("of repeated positions the last write wins, and all sums count") {
    manual_seed(4);
    struct Case {
        int64_t lines, length, count;
    };
    for (const auto [lines, length, count] :
         {Case{1, 300, 5000}, {3, 40, 700}, {512, 9, 70}, {40, 5, 6}, {20'000, 2, 3}})
        for (const int64_t axis : {0, 1}) {
            CAPTURE(lines, length, count, axis);
            const auto shape = [&](int64_t along) { return axis == 0 ? Shape(along, lines) : Shape(lines, along); };
            const Tensor x = whole_numbers(shape(length)), values = whole_numbers(shape(count));
            const auto both = [&](const Tensor& a, const Tensor& at, const Tensor& source) {
                const Tensor index = expand(at, source.shape());
                return stack({scatter(a, axis, index, source), scatter_add(a, axis, index, source)});
            };
            check_same(both, x, skewed_indices(length, shape(count)), values);
            check_same(both, x, unsqueeze(skewed_indices(length, count).to(i32), 1 - axis), values);
        }
}

TEST_CASE("an index out of range is refused at the next read, and changes nothing") {
    for (const int64_t count : {3, 5000})
        for (const int64_t length : {4, 2000}) {
            const Tensor at = where(arange(count) == 1, length, 2).to(gpu), values = ones({count, 4}, f32, gpu);
            const std::string text = "index " + std::to_string(length) + " is out of range for an axis of size";
            Tensor x = zeros({length, 4}, f32, gpu);
            CHECK_ERROR(index_select(x, 0, at).to(cpu), "index_select", text.c_str());
            CHECK_ERROR(index_add(x, 0, at, values).to(cpu), "index_add", text.c_str());
            CHECK_ERROR((x.set(at, values), x.to(cpu)), "set", text.c_str());
            CHECK(sum(x[0] + x[-1]).item<float>() == 0);
        }
    CHECK_ERROR(zeros(4, f32, gpu)[arange(2)], "cuda:0", "cpu");
    CHECK_THAT((arange(6, i64, gpu)[{Slice(1, 3)}].to(cpu)), equals(arange(1, 3)));
}

TEST_CASE("long masks and counts become positions") {
    manual_seed(5);
    for (const double share : {0., 0.01, 0.6})
        check_same([](const Tensor& mask) { return nonzero(mask); }, rand({7, 41, 103}) < share);
    const Tensor counts = randint(3, {9000});
    check_same([](const Tensor& a) { return repeat_interleave(a); }, counts);
    CHECK_ERROR(repeat_interleave(counts.to(gpu) - 1), "must not be negative");
}

TEST_CASE("scans cut long lines into pieces, along and across memory") {
    manual_seed(6);
    for (const Shape& shape : {Shape(1, 70'001), Shape(3, 5000), Shape(5000, 3), Shape(700, 100)})
        for (const int64_t axis : {0, 1}) {
            CAPTURE(shape, axis);
            check_same([&](const Tensor& a) { return cumsum(a, axis); }, whole_numbers(shape));
        }
    check_same([](const Tensor& a) { return cumsum(a > 0, 0); }, whole_numbers(5000));
    const auto gradient = [](const Tensor& a) {
        const Variable x(a);
        const Tensor products = cumprod(x, 0), first = grad(sum(products), {x}, {.create_graph = true})[0];
        return stack({products, first, grad(sum(first * a), {x})[0]}).detach();
    };
    Tensor signs = randint(2, {5000}).to(f64) * 2 - 1;
    signs.set(4000, 0);
    check_same(gradient, signs);
}

TEST_CASE("a running product is right where a part of its line would overflow or vanish") {
    for (const int64_t length : {40, 5000}) {
        const auto line = [&](double first, double others) {
            Tensor x = full(length, others, f64);
            x.set(0, first);
            return x;
        };
        Tensor late_infinity = line(0, 1e200), and_back = line(0x1p-1000, 1);
        late_infinity.set(length - 3, inf);
        and_back.set(Slice(length - 16, length - 13), 0x1p600);
        for (const Tensor& x : {line(0, 1e200), line(0, 1e30).to(f32), line(inf, 1e-200), late_infinity, and_back})
            check_same([](const Tensor& a) { return cumprod(a, 0); }, x);
        const auto gradient_of_first_two = [](const Tensor& a) {
            const Variable x(a);
            return grad(sum(slice(cumprod(x, 0), 0, 0, 2)), {x})[0];
        };
        check_same(gradient_of_first_two, line(0, 0x1p600));
    }
}

TEST_CASE("sorts are stable and order NaN as the CPU does, in short and long rows") {
    manual_seed(7);
    for (const DType dtype : {u8, i32, i64, f32, f64})
        for (const Shape& shape : {Shape(70, 9), Shape(2, 700), Shape(2, 4500)}) {
            CAPTURE(dtype, shape);
            const bool descending = dtype == u8 || dtype == i64 || dtype == f32;
            check_same([&](const Tensor& a) { return argsort(a, 1, descending); }, hard_to_sort(shape, dtype));
        }
    const Shape shape = is_real_gpu() ? Shape(1, 30'000'001) : Shape(9, 9000);
    check_same([](const Tensor& a) { return argsort(a); }, hard_to_sort(shape, is_real_gpu() ? f32 : u8));
}

TEST_CASE("topk and median search long rows") {
    manual_seed(8);
    const Tensor x = hard_to_sort({2, 140'000}, f32);
    check_same([](const Tensor& a) { return topk(a, 7).indices; }, x);
    check_same([](const Tensor& a) { return topk(a, 5000, 1, false).indices; }, x);
    check_same([](const Tensor& a) { return median(a, 1); }, randint(256, x.shape(), u8));
    const auto chosen = [](const Tensor& a) {
        const Variable rows(a);
        return grad(sum(median(rows, 1)), {rows})[0];
    };
    for (const DType dtype : {f32, f64})
        check_same(chosen, stack({hard_to_sort(5000, dtype), whole_numbers(5000, dtype)}));
}

TEST_CASE("pads and rolls move whole words where the last axis stays") {
    manual_seed(9);
    for (const DType dtype : {u8, f32}) {
        const Tensor x = randint(100, {3, 5, 32}).to(dtype);
        check_same([](const Tensor& a) { return roll(a, {1, 2}, {0, 1}); }, x);
        check_same([](const Tensor& a) { return pad(a, {0, 0, 2, 1}, {.value = 7}); }, x);
        check_same([](const Tensor& a) { return pad(slice(a, 2, 2, 18), {0, 0, 2, 1}, {PadMode::reflect}); }, x);
    }
}

TEST_CASE("large permutes are copied in tiles") {
    manual_seed(10);
    for (const DType dtype : {u8, f32, f64})
        for (const Axes& order : {Axes(0, 2, 1), Axes(2, 1, 0), Axes(2, 0, 1)})
            check_same([&](const Tensor& a) { return contiguous(permute(slice(a, 2, 1, 70), order)); },
                       randint(100, {33, 31, 70}).to(dtype));
}

TEST_CASE("dot products cut long lines into pieces") {
    manual_seed(11);
    for (const int64_t length : {5, 1000, 40'001})
        check_same([](const Tensor& a, const Tensor& b) { return einsum("ij,ij->i", a, b); },
                   whole_numbers({3, length}), whole_numbers({3, length}));
}

TEST_CASE("a few of each of many short rows are found by a search") {
    const Tensor x = hard_to_sort({1000, 1100}, f32);
    check_same([](const Tensor& a) { return topk(a, 5).indices; }, x);
    check_same([](const Tensor& a) { return median(a, 1); }, x);
}

} // namespace reel::testing
