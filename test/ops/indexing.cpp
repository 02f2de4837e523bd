// What the table cannot show of indexing: its spellings, its refusals, and when it copies.
#include "../support/matchers.hpp"

namespace reel::testing {
namespace {

Tensor counting(const Shape& shape) { return reshape(arange(shape.product(0, shape.rank()), f32), shape); }

template <class T>
concept Settable = requires { std::declval<T>().set(0, 1); };
template <class T>
concept PartAssignable = requires(T x, Tensor v) { x[0] = v; };
template <class T>
concept PartAddable = requires(T x, Tensor v) { x[0] += v; };
template <class Index>
concept Indexes = requires(Tensor x, Index index) { x[index]; };

static_assert(Settable<Tensor&> && !Settable<Tensor> && !Settable<const Tensor&>);
static_assert(!PartAssignable<Tensor> && !PartAssignable<Variable> && !PartAddable<Tensor> && !PartAddable<Variable>);
static_assert(Indexes<size_t> && Indexes<Tensor> && !Indexes<double> && !Indexes<bool>);

/// A copy of the whole tensor in each step would run far past the time limit of the test.
constexpr int64_t steps = 30'000, width = 256;

} // namespace

TEST_CASE("indices are spelled as in NumPy or in libtorch") {
    using namespace indexing;
    const Tensor x = counting({2, 3, 4});
    CHECK_THAT(x[1][-1], equals(tensor({20.F, 21.F, 22.F, 23.F})));
    CHECK_THAT((x[{0, 1, 2}]), equals(tensor(6.F)));
    CHECK_THAT((x[{1, Slice(1, none, 2), ellipsis, new_axis, tensor({3, 0})}]),
               equals(tensor({19.F, 16.F}, {1, 1, 2})));
    CHECK_THAT(x.index({"...", None, Slice(None, None, -2)}), equals(x[{Ellipsis, new_axis, tensor({3, 1})}]));
    CHECK_THAT(x[x > 21], equals(tensor({22.F, 23.F})));
    CHECK_THAT(Variable(x)[1], equals(select(x, 0, 1)));
    CHECK_THAT((Variable(x)[{Slice(), 1}]), equals(select(x, 1, 1)));
    CHECK((x[{0, Slice(), tensor({0, 1})}]).shape() == Shape{3, 2});
    CHECK((x[{tensor({0, 1}), Slice(), tensor({0, 1})}]).shape() == Shape{2, 3});
}

TEST_CASE("slices take the most extreme bounds and steps") {
    constexpr int64_t most = std::numeric_limits<int64_t>::max(), least = std::numeric_limits<int64_t>::min();
    const Tensor x = arange(4);
    CHECK_THAT(x[Slice(least, most, most)], equals(tensor({0})));
    CHECK_THAT(x[Slice(most, least, least)], equals(tensor({3})));
    CHECK_THAT(x[Slice(most, least, -1)], equals(tensor({3, 2, 1, 0})));
}

TEST_CASE("indexing explains what it refuses") {
    const Tensor x = zeros({2, 3});
    CHECK_ERROR(x[2], "index: index 2", "[2, 3]");
    CHECK_ERROR((x[{0, -4}]), "index: index -4", "axis 1", "[2, 3]");
    CHECK_ERROR(x[tensor({0, -3})], "index: index -3", "size 2");
    CHECK_ERROR((x[{tensor({0}), tensor({3})}]), "index: index 3", "size 3");
    CHECK_ERROR((x[{tensor({0, 1}), tensor({0, 1, 2})}]), "index", "[2]", "[3]", "broadcast");
    CHECK_ERROR(zeros({0, 3})[tensor({0})], "index", "size 0");
    CHECK_ERROR((x[{0, 0, 0}]), "index", "3 axes", "[2, 3]");
    CHECK_ERROR((x[{ellipsis, ellipsis}]), "index", "one ellipsis");
    CHECK_ERROR(x[Slice(0, 1, 0)], "index", "step");
    CHECK_ERROR(x[ones(3, boolean)], "index", "mask", "[3]", "[2, 3]");
    CHECK_ERROR(x[ones(2)], "index", "f32");
    CHECK_ERROR(x[ones(2, u8)], "index", "u8");
    CHECK_ERROR(x["abc"], "index", "...");
    CHECK_ERROR(x.index(std::vector<TensorIndex>(11, new_axis)), "index", "13 axes");
}

TEST_CASE("set changes no other tensor") {
    Tensor x = counting({2, 2});
    const Tensor copy = x;
    x.set(0, 9);
    const Tensor row = select(x, 0, 1);
    x.set(ellipsis, transpose(x, 0, 1));
    x.set(Slice(none, none, -1), x);
    CHECK_THAT(x, equals(tensor({9.F, 3.F, 9.F, 2.F}, {2, 2})));
    CHECK_THAT(copy, equals(counting({2, 2})));
    CHECK_THAT(row, equals(tensor({2.F, 3.F})));

    const Variable w(tensor({1.F, 2.F}));
    Tensor y = exp(w), z = w;
    const Tensor total = sum(y);
    y.set(0, 0);
    z.set(0, 0);
    CHECK_THAT(grad(total, {w})[0], near(exp(tensor({1.F, 2.F}))));
}

TEST_CASE("a set that throws changes nothing") {
    Tensor x = zeros({3, 2}, u8);
    CHECK_ERROR(x.set(tensor({0, 1, 3}), 1), "set: index 3", "size 3");
    CHECK_ERROR(x.set({Slice(1), tensor({0, 2})}, 1), "set: index 2", "size 2");
    CHECK_ERROR(x.set(3, 1), "set: index 3", "[3, 2]");
    CHECK_ERROR(x.set(0, ones(3)), "set", "[3]", "[2]", "broadcast");
    CHECK_ERROR(x.set(x == 0, ones(3)), "set", "[3]", "[6]");
    CHECK_ERROR(x.set(0, 256), "set", "256", "u8");
    CHECK_THAT(x, equals(zeros({3, 2}, u8)));
}

TEST_CASE("of repeated indices the last write wins, and takes the gradient") {
    const Variable v(tensor({1.F, 2.F, 3.F}));
    Tensor x = zeros(2);
    x.set(tensor({1, 0, -1}), v);
    CHECK_THAT(x, equals(tensor({2.F, 3.F})));
    CHECK_THAT(grad(sum(x), {v})[0], equals(tensor({0.F, 1.F, 1.F})));
}

TEST_CASE("set writes in place when nothing else holds the memory") {
    const Variable w(ones(4));
    Tensor x = zeros({64, 4});
    const std::byte* const memory = x.layout().data;
    const auto stays = [&] { return x.layout().data == memory; };
    x.set(0, w);
    CHECK(stays());
    x.set(1, x[0] * w);
    CHECK(stays());
    x.set(tensor({2, 3}), x[1]);
    CHECK(stays());
    x.set({4, tensor({0})}, 5);
    CHECK(stays());
    CHECK_THAT(grad(sum(x), {w})[0], equals(full(4, 7.F)));
}

TEST_CASE("the gradient of a tensor that was then set is its own") {
    const Variable w(ones(3));
    Tensor x = w * 1;
    x.set(0, 0);
    const Tensor between = x;
    x.set(1, 0);
    const auto gradients = grad(sum(x * 2), {w, between, x});
    CHECK_THAT(gradients[0], equals(tensor({0.F, 0.F, 2.F})));
    CHECK_THAT(gradients[1], equals(tensor({2.F, 0.F, 2.F})));
    CHECK_THAT(gradients[2], equals(tensor({2.F, 2.F, 2.F})));
}

TEST_CASE("the gradients of parts add up when they lie in memory as the parts do") {
    for (const int64_t axis : {0, 1, 2}) {
        const Variable x(zeros({4, 6, 68}));
        const Tensor upstream = counting(x.shape());
        const std::vector<Tensor> halves = chunk(x, 2, axis);
        cat({halves[1], halves[0]}, axis).backward(upstream);
        CHECK_THAT(x.grad(), equals(roll(upstream, x.size(axis) / 2, axis)));
    }
}

TEST_CASE("loops over the parts of one tensor take linear time, in both orders of gradient") {
    const Variable w(ones({steps, width}));
    const auto check = [&](const auto& rebuilt) {
        const Tensor y = rebuilt(Tensor(w));
        const Tensor first = grad(sum(y * y), {w}, {.create_graph = true})[0];
        CHECK(sum(first != 2).item<int>() == 0);
        CHECK(sum(grad(sum(first * first), {w})[0] != 8).item<int>() == 0);
    };
    check([](const Tensor& x) { return stack(unbind(x)); });
    check([](const Tensor& x) {
        std::vector<Tensor> rows;
        for (int64_t i = 0; i < steps; ++i) {
            const Tensor at = tensor({i});
            rows.push_back(i % 3 == 0   ? x[at]
                           : i % 3 == 1 ? index_select(x, 0, at)
                                        : gather(x, 0, expand(at, {1, width})));
        }
        return cat(rows);
    });
    check([](const Tensor& x) {
        Tensor y = zeros(x.shape());
        for (int64_t i = 0; i < steps; ++i) y.set(i % 2 ? TensorIndex(i) : tensor({i}), x[{i, Slice()}]);
        return y;
    });
}

} // namespace reel::testing
