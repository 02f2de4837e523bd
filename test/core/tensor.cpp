// Making and reading tensors, and the rule that no tensor changes because another did.
#include "../support/matchers.hpp"

#include <array>

namespace reel::testing {
namespace {

const void* memory_of(const Tensor& x) { return x.layout().data; }

template <class T>
concept Incrementable = requires(T&& x) { std::forward<T>(x) += 1; };

} // namespace

TEST_CASE("a tensor takes its dtype from the C++ type") {
    CHECK(tensor(1.F).dtype() == f32);
    CHECK(tensor({1., 2.}).dtype() == f64);
    CHECK(tensor({1, 2}).dtype() == i64);
    CHECK(tensor(true).dtype() == boolean);
    CHECK(tensor(std::vector<std::int32_t>{1}).dtype() == i32);
    CHECK(tensor(std::vector<std::uint8_t>{1}).dtype() == u8);
    CHECK_THAT(tensor(std::vector<std::int16_t>{-1}), Holds(Plain(1, -1), i32));
    CHECK_THAT(tensor(std::vector<std::uint32_t>{4'000'000'000}), Holds(Plain(1, 4e9), i64));
    CHECK(tensor(std::vector{true, false}).to_vector<bool>() == std::vector{true, false});
}

TEST_CASE("a tensor tells its shape and values") {
    const Tensor x = tensor({1.5F, 2.F, 3.F, 4.F, 5.F, 6.F}, {2, 3});
    CHECK(x.shape() == Shape{2, 3});
    CHECK(x.rank() == 2);
    CHECK(x.numel() == 6);
    CHECK(x.size(-1) == 3);
    CHECK(x.device() == Device::cpu());
    CHECK(transpose(x, 0, 1).to_vector<int>() == std::vector{1, 4, 2, 5, 3, 6});
    CHECK(select(select(x, 0, 1), 0, 2).item<double>() == 6);
    CHECK(tensor(3.F).rank() == 0);
    CHECK(tensor(std::vector<float>{}).to_vector<float>().empty());
    CHECK_ERROR(x.item<float>(), "item", "[2, 3]");
    CHECK_ERROR(x.size(2), "size", "axis 2");
    CHECK_ERROR(tensor(1).size(0), "size", "scalar");
    CHECK_ERROR(x.to(Device::cuda()), "cuda:0", "not available");
}

TEST_CASE("full, zeros and ones fill any dtype") {
    for (const DType dtype : all_dtypes)
        for (const Shape& shape : {Shape{}, Shape{0}, Shape{67}, Shape{300, 301}}) {
            CHECK_THAT(zeros(shape, dtype), Holds(Plain(shape, 0), dtype));
            CHECK_THAT(ones(shape, dtype), Holds(Plain(shape, 1), dtype));
        }
    CHECK_THAT(full(2, 0.1), Holds(Plain(2, 0.1), f32));
    CHECK_THAT(full(2, 0.1, f64), Holds(Plain(2, 0.1), f64));
    CHECK_THAT(full(2, 7), Holds(Plain(2, 7), i64));
    CHECK_THAT(full(2, true), Holds(Plain(2, 1), boolean));
    CHECK(full({}, std::numeric_limits<int64_t>::max()).item<int64_t>() == std::numeric_limits<int64_t>::max());
    CHECK_ERROR(full(2, 256, u8), "full", "256", "u8");
    CHECK_ERROR(full(2, nan, i64), "full", "nan", "i64");
}

TEST_CASE("arange counts up or down") {
    CHECK_THAT(arange(3), equals(tensor({0, 1, 2})));
    CHECK_THAT(arange(5, -2, -3), equals(tensor({5, 2, -1})));
    CHECK_THAT(arange(0, 1, 0.3), equals(tensor({0.F, .3F, .6F, .9F})));
    CHECK_THAT(arange(2, f64), equals(tensor({0., 1.})));
    CHECK_THAT(arange(4, 4), equals(zeros(0, i64)));
    CHECK(sum(arange(100'001)).item<int64_t>() == 5'000'050'000);
    const int64_t big = int64_t{1} << 62;
    CHECK(arange(big, big + 2).to_vector<int64_t>() == std::vector{big, big + 1});
    CHECK_ERROR(arange(0, 5, 0), "arange", "step of 0");
    CHECK_ERROR(arange(5, 0), "arange", "from 5 to 0");
    CHECK_ERROR(arange(0, inf), "arange", "inf");
}

TEST_CASE("an impossible shape is an error") {
    const int64_t huge = int64_t{1} << 32;
    CHECK_ERROR(zeros({2, -3}), "[2, -3]", "negative");
    CHECK_ERROR(zeros({huge, huge}), "too many elements");
    CHECK_ERROR(zeros({huge, 0, huge}), "too many elements");
    CHECK_ERROR(reshape(zeros(0), {huge, huge}), "too many elements");
    CHECK_ERROR(expand(ones(1), {huge, 1}) + expand(ones(1), huge), "too many elements");
    CHECK_ERROR(zeros(std::vector(max_rank + 1, 1)), "at most 12");
    CHECK_ERROR(stack({zeros(std::vector(max_rank, 1))}), "at most 12");
    CHECK_ERROR(tensor({1, 2, 3}, {2, 2}), "3 values", "[2, 2]");
}

TEST_CASE("the highest rank works") {
    const Variable x(reshape(arange(4096, f32), std::vector(max_rank, 2)));
    const Tensor reversed = permute(x, {11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0});
    CHECK(slice(flatten(reversed), 0, 0, 3).to_vector<int>() == std::vector{0, 2048, 1024});
    sum(sum(reversed + x, {0, 2, 4, 6, 8, 10})).backward();
    CHECK_THAT(x.grad(), equals(full(x.shape(), 2.)));
}

TEST_CASE("using an undefined tensor is an error") {
    const Tensor undefined;
    CHECK_FALSE(undefined.defined());
    CHECK_ERROR(undefined.shape(), "undefined");
    CHECK_ERROR(undefined + 1, "undefined");
    CHECK_ERROR(stack({ones(1), undefined}), "undefined");
    CHECK_ERROR(undefined.backward(), "undefined");
    CHECK_ERROR(Variable(undefined), "undefined");
}

TEST_CASE("a tensor copies the vector that it is made from") {
    std::vector<float> values{1, 2};
    const Tensor x = tensor(values);
    values[0] = 9;
    CHECK_THAT(x, equals(tensor({1.F, 2.F})));
}

TEST_CASE("a view shares memory, and keeps it alive") {
    Tensor x = reshape(arange(6), {2, 3});
    for (const Tensor& view : {flatten(x), transpose(x, 0, 1), slice(x, 1, 0, 3, 2), select(x, 1, 0),
                               expand(x, {4, 2, 3}), contiguous(x), x.to(i64), x.detach()})
        CHECK(memory_of(view) == memory_of(x));
    const Tensor column = select(x, 1, 2);
    x = Tensor();
    const Tensor next_in_line_for_the_memory = zeros(6, i64);
    CHECK_THAT(column, equals(tensor({2, 5})));
}

TEST_CASE("slice clips bounds and steps of any size") {
    using Limits = std::numeric_limits<int64_t>;
    CHECK_THAT(slice(arange(3), 0, Limits::min(), Limits::max()), equals(arange(3)));
    CHECK_THAT(slice(arange(3), 0, 1, 3, Limits::max()), equals(tensor({1})));
    CHECK_THAT(slice(arange(3), 0, 7), equals(arange(0)));
}

TEST_CASE("adding a matrix's transpose to it changes no earlier copy") {
    Tensor m = tensor({1, 2, 3, 4}, {2, 2});
    SECTION("alone") { m += transpose(m, 0, 1); }
    SECTION("with a copy and a view held") {
        const Tensor copy = m, row = select(m, 0, 1);
        m += transpose(m, 0, 1);
        CHECK_THAT(copy, equals(tensor({1, 2, 3, 4}, {2, 2})));
        CHECK_THAT(row, equals(tensor({3, 4})));
    }
    CHECK_THAT(m, equals(tensor({2, 5, 5, 8}, {2, 2})));
}

TEST_CASE("writing to a view changes neither its source nor its siblings") {
    Tensor source = ones(4), left = slice(source, 0, 0, 3), right = slice(source, 0, 1, 4);
    left *= 5;
    CHECK_THAT(source, equals(ones(4)));
    left = slice(source, 0, 0, 3);
    source = Tensor();
    left -= 3;
    CHECK_THAT(left, equals(full(3, -2.)));
    CHECK_THAT(right, equals(ones(3)));

    Tensor repeated = expand(ones(1), 3);
    CHECK_THAT(repeated += arange(3), equals(tensor({1.F, 2.F, 3.F})));
}

TEST_CASE("a tensor that alone owns its memory is updated in place") {
    Tensor x = full(67, 3.);
    const void* const memory = memory_of(x);
    x += 3;
    x -= 1;
    x *= full(67, 4);
    x /= tensor(2.);
    CHECK(memory_of(x) == memory);
    CHECK_THAT(x, equals(full(67, 10.)));
}

TEST_CASE("an update keeps the left side's shape and dtype, or fails and changes nothing") {
    Tensor x = ones(2), counts = ones(2, i32), flags = ones(2, boolean);
    CHECK_THAT(x += ones(2, f64), equals(full(2, 2.)));
    CHECK_THAT(counts += ones(2, i64), equals(full(2, 2, i32)));
    CHECK_ERROR(x += ones({3, 2}), "add", "[3, 2]", "[2]");
    CHECK_ERROR(counts *= 0.5, "mul", "f32", "i32");
    CHECK_ERROR(counts /= 2, "div", "f32", "i32");
    CHECK_ERROR(flags += 1, "add", "i64", "boolean");
    CHECK_THAT(x, equals(full(2, 2.)));
    CHECK_THAT(counts, equals(full(2, 2, i32)));
}

TEST_CASE("writing to a temporary does not compile") {
    STATIC_CHECK(Incrementable<Tensor&>);
    STATIC_CHECK_FALSE(Incrementable<Tensor>);
    STATIC_CHECK_FALSE(Incrementable<const Tensor&>);
    STATIC_CHECK_FALSE(Incrementable<Variable&>);
    STATIC_CHECK(std::is_assignable_v<Tensor&, Tensor>);
    STATIC_CHECK_FALSE(std::is_assignable_v<Tensor, Tensor>);
    STATIC_CHECK_FALSE(std::is_assignable_v<Tensor, const Tensor&>);
    STATIC_CHECK_FALSE(std::is_assignable_v<Variable, const Variable&>);
}

TEST_CASE("a shape counts negative positions from the end, and refuses others out of range") {
    const Shape shape = zeros({4, 2}).shape();
    CHECK(shape[-1] == 2);
    CHECK(shape[-2] == 4);
    CHECK_ERROR(shape[2], "position 2", "[4, 2]");
    CHECK_ERROR(shape[-3], "position -3");
    CHECK_ERROR(Shape().back(), "out of range");
}

TEST_CASE("sizes, dtypes and variables can be spelled as users of PyTorch spell them") {
    CHECK(zeros(std::array<size_t, 2>{2, 3}).shape() == Shape{2, 3});
    CHECK_THAT(arange(1, 4, f32), equals(tensor({1, 2, 3}, f32)));
    CHECK(tensor(3.F, f64).dtype() == f64);
    const std::vector<Variable> variables{Variable(tensor({1.F})), Variable(tensor({2.F}))};
    CHECK_THAT(stack(variables), equals(tensor({1.F, 2.F}, {2, 1})));
    CHECK(variables[1].item<float>() == 2);
    CHECK(variables[1].size(-1) == 1);
}

} // namespace reel::testing
