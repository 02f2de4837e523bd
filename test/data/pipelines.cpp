#include "elements.hpp"

#include <catch2/matchers/catch_matchers_string.hpp>

#include <random>
#include <ranges>

using namespace reel;
using namespace reel::testing;
using Catch::Matchers::ContainsSubstring;

static_assert(std::ranges::input_range<data::Dataset<1>>);
static_assert(std::same_as<std::ranges::range_value_t<data::Dataset<1>>, Tensor>);
static_assert(std::same_as<std::ranges::range_value_t<data::Dataset<3>>, std::tuple<Tensor, Tensor, Tensor>>);

TEST_CASE("range counts as Python's does") {
    CHECK(values_of(data::range(4)) == Values{0, 1, 2, 3});
    CHECK(values_of(data::range(1, 8, 3)) == Values{1, 4, 7});
    CHECK(values_of(data::range(5, 1, -2)) == Values{5, 3});
    CHECK(values_of(data::range(5, 1)).empty());
    CHECK(values_of(data::range(-huge, huge, huge)) == Values{-huge, 0});
    CHECK(data::range(1).begin()->dtype() == i64);
    CHECK(data::range(1).begin()->rank() == 0);
    CHECK_THROWS_WITH(data::range(0, 5, 0), "range: the step must not be 0");
    CHECK_THROWS_AS(data::range(-huge, huge), Error);
}

TEST_CASE("from_tensor_slices gives rows, and from_tensors the whole") {
    Tensor x = reshape(arange(6), {3, 2});
    const auto rows = data::from_tensor_slices(x, arange(3, f64));
    const auto whole = data::from_tensors(x);
    x += 100;

    int64_t row = 0;
    for (auto& [a, b] : rows) {
        CHECK(a.to_vector<int64_t>() == Values{2 * row, 2 * row + 1});
        CHECK(b.dtype() == f64);
        CHECK(b.item<int64_t>() == row++);
    }
    CHECK(row == 3);
    CHECK(elements_of(whole) == Elements{up_to(6)});
    CHECK(whole.repeat().batch(4).begin()->shape() == Shape{4, 3, 2});
    CHECK(data::from_tensors(x, tensor(1)).cardinality() == 1);

    CHECK_THROWS_WITH(data::from_tensor_slices(x, arange(4)), ContainsSubstring("[3, 2] and component 1 has [4]"));
    CHECK_THROWS_WITH(data::from_tensor_slices(tensor(1)), ContainsSubstring("is a scalar"));
    CHECK_THROWS_WITH(data::from_tensors(x, Tensor()), ContainsSubstring("component 1 is an undefined tensor"));
}

TEST_CASE("batch keeps or drops a short last batch") {
    CHECK(elements_of(data::range(5).batch(4)) == Elements{{0, 1, 2, 3}, {4}});
    CHECK(elements_of(data::range(5).batch(2, {.drop_remainder = true})) == Elements{{0, 1}, {2, 3}});
    CHECK(elements_of(data::range(3).batch(huge)) == Elements{{0, 1, 2}});
    CHECK(elements_of(data::range(3).batch(2).repeat(2)) == Elements{{0, 1}, {2}, {0, 1}, {2}});
    CHECK(elements_of(data::range(3).repeat(2).batch(2)) == Elements{{0, 1}, {2, 0}, {1, 2}});
    CHECK(data::range(12).batch(2).batch(3).begin()->shape() == Shape{3, 2});
    CHECK_THROWS_WITH(data::range(3).batch(0), "batch: the size must be positive, not 0");
}

TEST_CASE("batch refuses elements that differ") {
    const auto ragged = data::range(3).map([](Tensor i) { return zeros(i.item<int64_t>()); });
    CHECK_THROWS_WITH(ragged.batch(3).begin(), ContainsSubstring("f32 [0]") && ContainsSubstring("f32 [1]"));
    const auto mixed = data::range(2).map([](Tensor i) { return i.item<bool>() ? i.to(f32) : i; });
    CHECK_THROWS_WITH(mixed.batch(2).begin(), ContainsSubstring("i64 []") && ContainsSubstring("f32 []"));
}

TEST_CASE("a batch equals its rows stacked, for any dtype and layout") {
    manual_seed(1);
    for (const DType dtype : {boolean, u8, i32, i64, f32, f64}) {
        const Tensor x = randint(dtype == boolean ? 2 : 200, {21, 5, 67}).to(dtype);
        for (const Tensor& table :
             {x, slice(x, 0, 1, 21, 2), slice(x, 1, 1, 3), slice(x, 2, 0, 67, 3), flatten(x, 1), transpose(x, 0, 2),
              select(select(x, 2, 5), 1, 1), slice(x, 1, 0, 0), expand(slice(x, 0, 0, 1), {9, 5, 67})}) {
            CAPTURE(dtype, table.shape());
            for (auto [rows, indices] : data::from_tensor_slices(table, arange(table.size(0))).shuffle(99).batch(10)) {
                std::vector<Tensor> expected;
                for (const int64_t i : indices.to_vector<int64_t>()) expected.push_back(select(table, 0, i));
                REQUIRE(rows.dtype() == dtype);
                REQUIRE(rows.shape() == stack(expected).shape());
                REQUIRE(rows.to_vector<int>() == stack(expected).to_vector<int>());
            }
        }
    }
}

TEST_CASE("gradients flow through slices, shuffle, batch and map") {
    const Variable w(tensor({1.F, 2.F, 3.F}));
    const auto rows = data::from_tensor_slices(w);
    for (const Tensor& x : rows.shuffle(3).batch(2).map([](Tensor x) { return x * x; })) sum(x).backward();
    CHECK(w.grad().to_vector<int>() == std::vector{2, 4, 6});
    CHECK(rows.begin()->requires_grad());
    const NoGrad no_grad;
    CHECK_FALSE(rows.batch(2).begin()->requires_grad());
}

TEST_CASE("shuffle gives a new order each iteration, and the same orders on a rerun") {
    const auto two_orders = [](data::ShuffleOptions options) {
        const auto dataset = data::range(50).shuffle(50, options);
        return std::pair{values_of(dataset), values_of(dataset.batch(7))};
    };
    const auto seeded = two_orders({.seed = 7});
    CHECK(seeded.first != seeded.second);
    CHECK(sorted(seeded.second) == up_to(50));
    manual_seed(99);
    CHECK(two_orders({.seed = 7}) == seeded);
    CHECK(two_orders({.seed = 8}) != seeded);

    manual_seed(3);
    const auto unseeded = two_orders({});
    CHECK(two_orders({}) != unseeded);
    manual_seed(3);
    CHECK(two_orders({}) == unseeded);

    const auto replayed = two_orders({.reshuffle_each_iteration = false});
    CHECK(replayed.first == replayed.second);
    CHECK(replayed.first != up_to(50));

    const Elements epochs = elements_of(data::range(50).shuffle(50).repeat(2).batch(50));
    CHECK(epochs[0] != epochs[1]);
    CHECK(sorted(epochs[1]) == up_to(50));
}

TEST_CASE("shuffle looks no further ahead than its buffer") {
    for (const int64_t buffer : {1, 2, 10}) {
        const Values order = values_of(data::range(300).shuffle(buffer, {.seed = 1}));
        int64_t furthest = 0;
        for (int64_t k = 0; k < 300; ++k) furthest = std::max(furthest, order[k] - k);
        CHECK(furthest == buffer - 1);
    }
    CHECK(sorted(values_of(data::range(5).shuffle(huge))) == up_to(5));
    CHECK_THROWS_WITH(data::range(3).shuffle(0), "shuffle: the buffer size must be positive, not 0");
}

TEST_CASE("a full buffer makes all orders equally likely") {
    std::map<Values, int> counts;
    for (const Values& order : elements_of(data::range(4).shuffle(4, {.seed = 5}).batch(4).repeat(2400)))
        ++counts[order];
    double chi_square = 0;
    for (const auto& [order, count] : counts) chi_square += (count - 100) * (count - 100) / 100.0;
    CHECK(counts.size() == 24);
    CHECK(chi_square < 50); // one in a thousand, with 23 degrees of freedom
}

TEST_CASE("map may change the number of components") {
    const auto pairs = data::range(3).map([](const Tensor& i) { return std::pair{i, i * 10}; });
    const auto triples = pairs.map([](auto a, auto b) { return std::tuple{a, b, a + b}; });
    CHECK(values_of(triples.map([](Tensor, Tensor, Tensor c) { return c; })) == Values{0, 11, 22});
    CHECK(values_of(data::range(-1, 2).map(relu)) == Values{0, 0, 1});
    CHECK(values_of(data::range(2).map([n = std::make_unique<int>(5)](Tensor i) { return i + *n; })) == Values{5, 6});
    CHECK_THROWS_WITH(data::range(1).map([](Tensor) { return Tensor(); }).begin(), ContainsSubstring("map: component"));
}

TEST_CASE("a map cannot change the data that it is given") {
    const auto dataset = data::from_tensor_slices(arange(3)).map([](Tensor x) { return x += 1; });
    CHECK(values_of(dataset.repeat(2)) == Values{1, 2, 3, 1, 2, 3});
}

TEST_CASE("an error surfaces at its element, and the iterator goes on") {
    auto next =
        data::range(8).map([](Tensor i) { return i.item<int>() == 6 ? throw std::domain_error("six") : i; }).begin();
    for (int i = 0; i < 5; ++i) ++next;
    CHECK(next->item<int>() == 5);
    CHECK_THROWS_AS(++next, std::domain_error);
    CHECK((++next)->item<int>() == 7);
    CHECK(++next == std::default_sentinel);
    CHECK(++next == std::default_sentinel);
    CHECK_THROWS_AS(*next, Error);
}

TEST_CASE("nothing runs before it is needed") {
    int calls = 0;
    const auto counted = data::range(huge).map([&](Tensor i) {
        ++calls;
        return i;
    });
    CHECK(counted.shuffle(4).batch(2).take(3).cardinality() == 3);
    CHECK(values_of(counted.take(0)).empty());
    CHECK(calls == 0);
    CHECK(values_of(counted.batch(2).take(3)) == up_to(6));
    CHECK(calls == 6);
}

TEST_CASE("repeat without a count is endless, unless there is nothing to repeat") {
    CHECK(values_of(data::range(2).repeat().take(5)) == Values{0, 1, 0, 1, 0});
    CHECK(data::range(2).repeat().batch(3).repeat(2).cardinality() == data::infinite);
    CHECK(data::range(huge).repeat(2).cardinality() == data::unknown);
    CHECK(values_of(data::range(0).repeat()).empty());
    CHECK(values_of(data::range(2).batch(3, {.drop_remainder = true}).repeat()).empty());
    CHECK(data::range(0).repeat().cardinality() == 0);
}

TEST_CASE("iterators keep their own place") {
    const auto dataset = data::range(5).batch(2);
    auto first = dataset.begin(), second = dataset.begin();
    const Tensor kept = *first;
    CHECK((++first)->to_vector<int64_t>() == Values{2, 3});
    CHECK(second->to_vector<int64_t>() == Values{0, 1});
    CHECK(kept.to_vector<int64_t>() == Values{0, 1});
}

TEST_CASE("a steady pipeline takes no tensor memory from the system") {
    const auto batches = data::from_tensor_slices(zeros({1000, 28, 28}, u8)).shuffle(1000).batch(64);
    elements_of(batches);
    const int64_t before = memory_stats().system_allocations;
    elements_of(batches);
    CHECK(memory_stats().system_allocations == before);
}

TEST_CASE("random pipelines agree with a model made of lists") {
    std::mt19937 random(11); // NOLINT(bugprone-random-generator-seed)
    const auto draw = [&](int bound) { return static_cast<int64_t>(random() % bound); };
    for (int trial = 0; trial < 300; ++trial) {
        Values model = up_to(draw(20));
        auto dataset = draw(2) ? data::range(std::ssize(model)) : data::from_tensor_slices(tensor(model));
        for (int stage = 0; stage < 4; ++stage) {
            Values next;
            const int64_t kind = draw(4), n = draw(4);
            if (kind == 0) {
                dataset = dataset.repeat(n);
                for (int i = 0; i < n; ++i) next.insert(next.end(), model.begin(), model.end());
            } else if (kind == 1) {
                const int64_t count = draw(16) - 1;
                dataset = dataset.take(count);
                next = model;
                if (count >= 0 && count < std::ssize(next)) next.resize(count);
            } else if (kind == 2) {
                const bool drop = draw(2);
                dataset = dataset.batch(n + 1, {.drop_remainder = drop}).map([](Tensor x) { return sum(x); });
                for (int64_t i = 0; i < std::ssize(model); ++i) {
                    if (i % (n + 1) == 0) next.push_back(0);
                    next.back() += model[i];
                }
                if (drop && std::ssize(model) % (n + 1) != 0) next.pop_back();
            } else {
                dataset = dataset.shuffle(1);
                next = model;
            }
            model = next;
        }
        CAPTURE(trial);
        REQUIRE(values_of(dataset) == model);
        REQUIRE(dataset.cardinality() == std::ssize(model));
        REQUIRE(sorted(values_of(dataset.shuffle(1 + draw(30)))) == sorted(model));
    }
}
