// The refusals of the shape, gather and scatter ops, and their cases that are too large or too odd for the table.
#include "../support/matchers.hpp"

namespace reel::testing {
namespace {

constexpr int64_t most = std::numeric_limits<int64_t>::max(), least = std::numeric_limits<int64_t>::min();

template <class F>
Tensor on_threads(int count, const F& f) {
    const int before = get_num_threads();
    set_num_threads(count);
    Tensor result = f();
    set_num_threads(before);
    return result;
}

} // namespace

TEST_CASE("shape ops explain what they refuse") {
    const Tensor x = zeros({2, 3});
    CHECK_ERROR(unsqueeze(x, 3), "unsqueeze", "axis 3", "[-3, 2]");
    CHECK_ERROR(unsqueeze(zeros(std::vector(12, 1)), 0), "unsqueeze", "13 axes");
    CHECK_ERROR(unflatten(x, 1, {2, -1}), "unflatten", "[2, 3]", "[2, -1]");
    CHECK_ERROR(unflatten(x, 1, {most, most}), "unflatten", "[2, 3]");
    CHECK_ERROR(movedim(x, {0, 1}, {0, -2}), "movedim", "[0, -2]", "twice");
    CHECK_ERROR(narrow(x, 1, 2, most), "narrow", "from 2", "[2, 3]");
    CHECK_ERROR(broadcast_to(x, {3, 3}), "broadcast_to", "[2, 3]", "[3, 3]");
    CHECK_ERROR(cat(std::vector<Tensor>()), "cat", "at least one");
    CHECK_ERROR(cat({x, zeros({2, 4})}), "cat", "axis 0", "[2, 3]", "tensor 1 has [2, 4]");
    CHECK_ERROR(split(x, {1, 1}, 1), "split", "add up to 2", "[2, 3]");
    CHECK_ERROR(split(x, {3, -1}), "split", "-1");
    CHECK_ERROR(chunk(x, 0), "chunk", "not 0");
    CHECK_ERROR(repeat(x, 2), "repeat", "[2, 3]", "[2]", "tile");
    CHECK_ERROR(tile(x, most), "tile", "too many");
    CHECK_ERROR(repeat_interleave(x, tensor({1, -1}), 0), "repeat_interleave", "-1");
    CHECK_ERROR(repeat_interleave(tensor({most, most})), "repeat_interleave", "2^56");
    CHECK_ERROR(roll(x, {1, 1}, 0), "roll", "[1, 1]", "[0]");
    CHECK_ERROR(pad(x, {1, 1, 1}), "pad", "[2, 3]", "[1, 1, 1]");
    CHECK_ERROR(pad(x, {-2, -2}), "pad", "[-2, -2]", "size 3");
    CHECK_ERROR(pad(x, {most, most}), "pad", "2^56");
    CHECK_ERROR(pad(x, {3, 0}, {.mode = PadMode::reflect}), "pad", "at most 2", "not 3");
    CHECK_ERROR(pad(zeros(0), {1, 0}, {.mode = PadMode::replicate}), "pad", "at most 0");
    CHECK_ERROR(diagonal(x, 0, 1, -1), "diagonal", "1 and -1");
    CHECK_ERROR(diag(zeros(2), least), "diag", "too many");
    CHECK_ERROR(tril(zeros(2)), "tril", "[2]");
}

TEST_CASE("gather and scatter explain what they refuse") {
    const Tensor x = zeros({2, 3}), beyond = tensor({0, 3}, {1, 2});
    CHECK_ERROR(gather(x, 1, beyond), "gather: index 3", "size 3");
    CHECK_ERROR(gather(x, 1, -beyond), "gather: index -3", "size 3");
    CHECK_ERROR(gather(x, 1, zeros({3, 1}, i64)), "gather", "[3, 1]", "[2, 3]");
    CHECK_ERROR(gather(x, 1, x), "gather", "f32", ".to(i64)");
    CHECK_ERROR(take_along_dim(x, beyond, 1), "take_along_dim: index 3", "size 3");
    CHECK_ERROR(scatter(x, 1, beyond, 1), "scatter: index 3", "size 3");
    CHECK_ERROR(scatter(x, 1, beyond, zeros({1, 1})), "scatter", "[1, 2]", "[1, 1]");
    CHECK_ERROR(scatter_add(x, 1, beyond, x.to(f64)), "scatter_add", "f64", "f32");
    CHECK_ERROR(scatter_add(zeros(0), 0, tensor({0}), 1), "scatter_add", "size 0");
    CHECK_ERROR(index_select(x, 0, tensor({least})), "index_select", "-9223372036854775808", "size 2");
    CHECK_ERROR(index_select(x, 0, beyond), "index_select", "vector", "[1, 2]");
    CHECK_ERROR(index_add(x, 0, tensor({0, 2}), x), "index_add: index 2", "size 2");
    CHECK_ERROR(index_add(x, 0, tensor({0}), x), "index_add", "[1, 3]", "[2, 3]");
    CHECK_ERROR(masked_fill(x, x, 0), "masked_fill", "boolean", "f32");
    CHECK_ERROR(masked_select(x, ones(2, boolean)), "masked_select", "[2, 3]", "[2]");
}

TEST_CASE("an index out of range is found at any place in a long list") {
    for (const int64_t place : {0, 66, 49'999, 99'999}) {
        Tensor index = zeros(100'000, i64);
        index.set(place, 5);
        CHECK_ERROR(gather(zeros(5), 0, index), "gather: index 5");
        CHECK_ERROR(scatter_add(zeros(5), 0, index, 1), "scatter_add: index 5");
        CHECK_ERROR(index_select(zeros({5, 8}), 0, index), "index_select: index 5");
    }
}

TEST_CASE("offsets and shifts may be of any size") {
    const Tensor x = reshape(arange(6), {2, 3});
    CHECK(diagonal(x, least).shape() == Shape{0});
    CHECK_THAT(tril(x, most), equals(x));
    CHECK_THAT(triu(x, least), equals(x));
    CHECK_THAT(roll(x, {least, most}, {1, 1}), equals(roll(x, -1, 1)));
    CHECK(split(x, most).size() == 1);
}

TEST_CASE("pad copies borders on any axis and of any dtype") {
    const Tensor x = tensor({1, 2, 3});
    CHECK_THAT(pad(x, {2, 1}, {.mode = PadMode::reflect}), equals(tensor({3, 2, 1, 2, 3, 2})));
    CHECK_THAT(pad(x, {2, -1}, {.mode = PadMode::replicate}), equals(tensor({1, 1, 1, 2})));
    CHECK_THAT(pad(x, {1, 3}, {.mode = PadMode::circular}), equals(tensor({3, 1, 2, 3, 1, 2, 3})));
}

TEST_CASE("stack takes the columns of one tensor in any order and at any spacing") {
    const Tensor x = reshape(arange(5 * 6 * 7), {5, 6, 7});
    for (const std::vector<int64_t>& picks : {std::vector<int64_t>{1, 3, 5}, {0, 1, 3}, {4, 3, 2}, {2, 2}, {0, 6}}) {
        std::vector<Tensor> columns;
        columns.reserve(picks.size());
        for (const int64_t pick : picks) columns.push_back(select(x, 2, pick));
        for (int64_t axis = 0; axis < 3; ++axis) {
            CAPTURE(picks, axis);
            CHECK(all(stack(columns, axis) == movedim(index_select(x, 2, tensor(picks)), 2, axis)).item<bool>());
        }
    }
}

TEST_CASE("the gradients of repeated indices add up") {
    for (const int64_t copies : {1, 67}) {
        const Variable x(tensor({5.F, 6.F, 7.F}));
        const Tensor index = tile(tensor({2, 0, 2, 2}), copies), upstream = tile(tensor({1.F, 2.F, 3.F, 4.F}), copies);
        for (const Tensor& y : {gather(x, 0, index), index_select(x, 0, index), x[index]})
            CHECK_THAT(grad(y, {x}, {.grad_output = upstream})[0], equals(tensor({2.F, 0.F, 8.F}) * copies));
    }
}

TEST_CASE("large tensors, which are copied and written in slabs, give what their parts do") {
    const Tensor x = transpose(randn({16, 300, 200}), 1, 2), source = randn(x.shape()), each = randint(200, x.shape());
    const Tensor list = randint(200, 200);
    const auto all = [&](const auto& part, int64_t axis) {
        const Tensor a = part(x), b = part(source), index = part(each);
        return stack({contiguous(a), scatter(a, axis, index, b), scatter_add(a, axis, index, b),
                      index_add(a, axis, list, b), gather(a, axis, index), roll(a, 7, axis),
                      pad(a, {2, -2, -1, 1}, {.mode = PadMode::reflect})},
                     axis);
    };
    const Tensor whole = all([](const Tensor& t) { return t; }, 1);
    for (const int i : {0, 7, 8, 15})
        CHECK(sum(whole[i] != all([&](const Tensor& t) { return t[i]; }, 0)).item<int>() == 0);
}

TEST_CASE("a large index finds scattered elements") {
    const Tensor x = arange(1'000'000), index = randint(1'000'000, 200'000);
    CHECK(sum(x[index] != index).item<int>() == 0);
    CHECK(sum(scatter_add(x * 0, 0, index, 1) * x).item<int64_t>() == sum(index).item<int64_t>());
    const Tensor table = reshape(x, {100, 10'000}), rows = randint(100, {3, 10'000});
    CHECK(sum(gather(table, 0, rows) != rows * 10'000 + table[0]).item<int>() == 0);
}

TEST_CASE("colliding writes give the same bits for any number of threads") {
    for (const Shape& shape : {Shape{400'000, 1}, Shape{20'000, 3}, Shape{4000, 67}, Shape{30, 5000}})
        for (const int64_t length : {int64_t{7}, shape[0]}) {
            const Tensor x = randn({length, shape[1]}), source = randn(shape), each = randint(length, shape);
            const auto all = [&] {
                Tensor written = x;
                written.set(select(each, 1, 0), source);
                return stack({scatter(x, 0, each, source), scatter_add(x, 0, each, source),
                              index_add(x, 0, select(each, 1, 0), source), written});
            };
            const Tensor alone = on_threads(1, all);
            for (const int threads : {2, 5}) CHECK_THAT(on_threads(threads, all), equals(alone));
        }
}

} // namespace reel::testing
