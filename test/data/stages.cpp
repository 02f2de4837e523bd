// What stages_peer.py cannot ask of tf.data: errors, limits, names, gradients and reel's own rules.
#include "elements.hpp"

namespace reel::testing {
namespace {

/// Element i is 1, 2, ..., lengths[i].
data::Dataset<1> sequences(std::initializer_list<int> lengths) {
    return data::from_tensor_slices(tensor(lengths)).map([](Tensor n) { return arange(n.item<int>()) + 1; });
}

} // namespace

TEST_CASE("a generator starts afresh in each pass, and its elements may differ in length") {
    const auto dataset = data::from_generator([n = 0]() mutable -> std::optional<Tensor> {
        if (n == 3) return {};
        return arange(++n);
    });
    CHECK(elements_of(dataset.repeat(2)) == Elements{{0}, {0, 1}, {0, 1, 2}, {0}, {0, 1}, {0, 1, 2}});
    CHECK(dataset.cardinality() == data::unknown);
    CHECK(dataset.element_spec() == data::ElementSpec{{i64, {-1}}});
    const auto pairs = data::from_generator([] { return std::optional(std::pair{ones(2), tensor(1)}); });
    CHECK(std::get<0>(*pairs.batch(3).begin()).shape() == Shape{3, 2});
}

TEST_CASE("a random-access source is a function or a container") {
    const auto squares = data::from_source(4, [](int64_t i) { return tensor(i * i); }, {.parallel = 2});
    CHECK(values_of(squares) == Values{0, 1, 4, 9});
    CHECK(squares.cardinality() == 4);
    CHECK(elements_of(data::from_source(std::vector{arange(1), arange(2)})) == Elements{{0}, {0, 1}});
    CHECK_ERROR(data::from_source(-1, [](int64_t i) { return tensor(i); }), "from_source", "-1");
}

TEST_CASE("named components keep their names through every stage") {
    const auto rows = data::from_tensor_slices({{"x", reshape(arange(12), {6, 2})}, {"y", arange(6) * 10}});
    const auto extended = rows.filter([](const data::Features& row) { return row["y"] > 0; })
                              .map([](data::Features row) {
                                  row.set("y", row["y"] + 1);
                                  row.set("z", sum(row["x"]));
                                  return row;
                              })
                              .enumerate()
                              .batch(2)
                              .unbatch()
                              .cache()
                              .padded_batch(5);
    const data::Features batch = *extended.begin();
    CHECK(batch.names() == std::vector<std::string>{"index", "x", "y", "z"});
    CHECK(batch["y"].to_vector<int64_t>() == Values{11, 21, 31, 41, 51});
    CHECK(batch["z"].to_vector<int64_t>() == Values{5, 9, 13, 17, 21});
    CHECK(rows.begin()->size() == 2);
    CHECK(values_of(rows.map([](const data::Features& row) { return row["y"]; })) == Values{0, 10, 20, 30, 40, 50});
    CHECK_ERROR(batch["label"], "\"label\"", R"("index", "x", "y", "z")");
    CHECK_ERROR(data::from_tensor_slices({{"x", ones(2)}, {"x", ones(2)}}), "two are called \"x\"");
    CHECK_ERROR(data::from_tensor_slices({{"x", ones(2)}, {"y", ones(3)}}), "component \"y\" has [3]");
    CHECK_ERROR(data::from_tensor_slices(data::Features()), "empty");
    CHECK_ERROR(zip(rows, rows).begin(), "zip", "\"x\"");
}

TEST_CASE("batch matches named components whatever their order") {
    const auto first = data::from_tensors({{"a", tensor(1)}, {"b", tensor(2)}});
    const auto second = data::from_tensors({{"b", tensor(4)}, {"a", tensor(3)}});
    CHECK((*first.concatenate(second).batch(2).begin())["a"].to_vector<int64_t>() == Values{1, 3});
    const auto other = data::from_tensors(std::map<std::string, Tensor>{{"a", tensor(1)}, {"c", tensor(2)}});
    CHECK_ERROR(first.concatenate(other).batch(2).begin(), "only some have the component \"b\"");
}

TEST_CASE("padded_batch pads to given shapes with given values, and never cuts") {
    const auto pairs = sequences({1, 3}).map([](Tensor x) { return std::tuple{x, reshape(x, {1, -1}).to(f32)}; });
    const auto [a, b] = *pairs.padded_batch(2, {.shapes = {{4}, {2, -1}}, .values = {-1, 0.5}}).begin();
    CHECK_THAT(a, equals(tensor({1, -1, -1, -1, 1, 2, 3, -1}, {2, 4})));
    CHECK_THAT(b, equals(tensor({1.F, .5F, .5F, .5F, .5F, .5F, 1.F, 2.F, 3.F, .5F, .5F, .5F}, {2, 2, 3})));
    CHECK_ERROR(sequences({1, 3}).padded_batch(2, {.shapes = {{2}}}).begin(), "[3]", "does not fit in [2]");
    CHECK_ERROR(pairs.padded_batch(2, {.shapes = {{4}}}).begin(), "2 components", "1 shapes");
    CHECK_ERROR(sequences({1}).padded_batch(2, {.shapes = {{2, 2}}}).begin(), "cannot be padded to [2, 2]");
    CHECK_ERROR(data::from_tensors(zeros(1, u8)).padded_batch(1, {.values = {-1}}).begin(), "does not fit in u8");
}

TEST_CASE("gradients flow through padding, windows and unbatch") {
    const Variable w(tensor({1.F, 2.F, 3.F}));
    const auto windows = data::from_tensors(w).unbatch().window(2, {.shift = 1});
    for (const Tensor& x : windows.padded_batch(3, {.values = {9}})) {
        CHECK_THAT(x, equals(tensor({1.F, 2.F, 2.F, 3.F, 3.F, 9.F}, {3, 2})));
        sum(x).backward();
    }
    CHECK_THAT(w.grad(), equals(tensor({1.F, 2.F, 2.F})));
}

TEST_CASE("buckets include their lower boundary, and can pad to their upper one") {
    const auto input = sequences({1, 3, 2, 4, 1});
    CHECK(elements_of(input.bucket_by_sequence_length({3}, {2, 2})) ==
          Elements{{1, 0, 1, 2}, {1, 2, 3, 0, 1, 2, 3, 4}, {1}});
    CHECK(elements_of(input.bucket_by_sequence_length({3, 6}, {3, 9, 9}, {.pad_to_bucket_boundary = true})) ==
          Elements{{1, 0, 1, 2, 1, 0}, {1, 2, 3, 0, 0, 1, 2, 3, 4, 0}});
    const auto by_value = data::range(4).bucket_by_sequence_length([](Tensor i) { return i; }, {1}, {1, 3});
    CHECK(elements_of(by_value) == Elements{{0}, {1, 2, 3}});
    CHECK_ERROR(elements_of(input.bucket_by_sequence_length({4}, {9, 9}, {.pad_to_bucket_boundary = true})),
                "length 4");
    CHECK_ERROR(elements_of(input.bucket_by_sequence_length({3}, {2, 2}, {.no_padding = true})), "must agree");
    CHECK_ERROR(input.bucket_by_sequence_length({3, 3}, {1, 1, 1}), "must rise");
    CHECK_ERROR(input.bucket_by_sequence_length({3}, {1}), "2 buckets");
}

TEST_CASE("interleave takes blocks in turn") {
    const auto six = [](Tensor i) { return data::from_tensors(i).repeat(6); };
    for (const int parallel : {1, 4})
        CHECK(values_of(
                  data::range(1, 6).interleave(six, {.cycle_length = 2, .block_length = 4, .parallel = parallel})) ==
              Values{1, 1, 1, 1, 2, 2, 2, 2, 1, 1, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 3, 3, 4, 4, 5, 5, 5, 5, 5, 5});
    CHECK(values_of(data::range(2).interleave(six, {.cycle_length = huge, .block_length = huge})).size() == 12);
}

TEST_CASE("the datasets that outlast a wide cycle keep their turns") {
    const auto uneven = [](Tensor i) { return data::from_tensors(i).repeat(i.item<int>() % 400 == 7 ? 3 : 0); };
    CHECK(values_of(data::range(1000).interleave(uneven, {1000})) == Values{7, 407, 807, 7, 407, 807, 7, 407, 807});
}

TEST_CASE("settings are checked when a stage is made, and huge ones cost nothing") {
    const auto input = data::range(3);
    CHECK_ERROR(input.window(2, {.shift = 0}), "window: the shift must be positive");
    CHECK_ERROR(input.shard(2, 2), "shard: the index must be in [0, 1], not 2");
    CHECK_ERROR(input.prefetch(-2), "prefetch");
    CHECK_ERROR(input.map(relu, {.parallel = 0}), "parallel");
    CHECK_ERROR(input.split(4), "4 is more than the 3");
    CHECK_ERROR(input.split(1.5), "[0, 1]");
    CHECK_ERROR(input.repeat().split(0.5), "endless");
    CHECK_ERROR(input.repeat().cache(), "endless");
    CHECK_ERROR(input.unbatch().begin(), "unbatch", "scalar");
    CHECK(elements_of(input.window(huge, {.shift = huge, .stride = huge})) == Elements{{0}});
    CHECK(values_of(input.prefetch(huge).shard(huge, 1)) == Values{1});
}

TEST_CASE("a chain of stages has a limit, and a list has none") {
    auto chain = data::range(1);
    for (int stage = 1; stage < data::max_stages; ++stage) chain = chain.concatenate(data::range(0));
    CHECK(values_of(chain) == Values{0});
    CHECK_ERROR(chain.take(1), "more than 1000 stages");
    CHECK(values_of(data::concatenate(std::vector(5000, data::range(2)))).size() == 10'000);
}

TEST_CASE("concatenate takes a list in braces") {
    CHECK(values_of(data::concatenate({data::range(2), data::range(0), data::range(2, 5)})) == up_to(5));
}

TEST_CASE("an error costs only its own element") {
    const auto faulty = data::range(7).map(throwing_on(2));
    CHECK(outcomes_of(faulty.batch(3)) == Values{-1, 0 + 1 + 3, 4 + 5 + 6});
    CHECK(outcomes_of(faulty.window(2)) == Values{1, -1, 7, 11});
    const auto pairs = zip(faulty, data::range(7)).map([](Tensor a, Tensor b) { return 10 * a + b; });
    CHECK(outcomes_of(pairs) == Values{0, 11, -1, 33, 44, 55, 66});
    const auto twice = [](Tensor i) { return data::from_tensors(throwing_on(1)(i)).repeat(2); };
    CHECK(outcomes_of(data::range(3).flat_map(twice)) == Values{0, 0, -1, 2, 2});
}

TEST_CASE("repeat with a count goes on after an empty round") {
    const auto every_other = data::range(1).filter([calls = 0](Tensor) mutable { return ++calls % 2 == 0; });
    CHECK(values_of(every_other.repeat(6)).size() == 3);
    CHECK(values_of(data::range(0).repeat(huge)).empty());
}

TEST_CASE("a cache is filled only by a whole pass") {
    int calls = 0, bad = 5;
    const auto cached = data::range(10).map([&](Tensor i) { return ++calls, throwing_on(bad)(i); }).cache();
    CHECK(values_of(cached.take(3)) == up_to(3));
    CHECK(outcomes_of(cached)[5] == -1);
    bad = -1;
    CHECK(values_of(zip(cached, cached).map([](Tensor a, Tensor b) { return a * (a == b); })) == up_to(10));
    calls = 0;
    CHECK(values_of(cached) == up_to(10));
    CHECK(calls == 0);
}

TEST_CASE("a cache of known length is filled by its last element") {
    int calls = 0;
    const auto cached = data::range(10).map([&](Tensor i) { return ++calls, i; }).cache();
    const auto seconds = zip(data::range(10), cached).map([](Tensor, Tensor second) { return second; });
    for (int epoch = 0; epoch < 2; ++epoch) CHECK(values_of(seconds) == up_to(10));
    CHECK(calls == 10);
}

TEST_CASE("a cache of a few rows does not keep their batches") {
    const auto in_use = [] { return memory_stats().reserved_bytes - memory_stats().cached_bytes; };
    const int64_t before = in_use();
    const auto batch = [](Tensor i) { return full({1000, 1000}, i.item<int>(), u8); };
    const auto cached =
        data::range(40).map(batch).unbatch().shard(1000, 0).cache().map([](Tensor row) { return row[0]; });
    CHECK(values_of(cached) == up_to(40));
    CHECK(in_use() - before < 20'000'000);
    CHECK(values_of(cached) == up_to(40));
}

TEST_CASE("reduce folds the elements, so a mean can weigh a short batch") {
    const auto losses = data::from_tensor_slices(tensor({1, 1, 1, 1, 6})).batch(4);
    CHECK(elements_of(losses) == Elements{{1, 1, 1, 1}, {6}});
    CHECK(losses.reduce(0., [](double total, Tensor x) { return total + sum(x).item<double>(); }) / 5 == 2);
    const auto dot = [](Tensor total, Tensor i, Tensor x) { return total + i * x; };
    CHECK(data::range(4).enumerate(1).reduce(tensor(0), dot).item<int>() == 20);
    CHECK_ERROR(losses.repeat().reduce(0, [](int, Tensor) { return 0; }), "endless");
}

TEST_CASE("cardinality is known wherever it can be") {
    const auto ten = data::range(10), endless = ten.repeat(), some = ten.filter([](Tensor) { return true; });
    CHECK(zip(ten, endless).cardinality() == 10);
    CHECK(zip(some, ten).cardinality() == data::unknown);
    CHECK(zip(endless, endless).cardinality() == data::infinite);
    CHECK(ten.concatenate(ten).skip(3).shard(4, 1).cardinality() == 4);
    CHECK(some.concatenate(endless).cardinality() == data::infinite);
    CHECK(endless.skip(3).window(2).take(5).cardinality() == 5);
    CHECK(ten.window(3, {.shift = 2, .stride = 2, .drop_remainder = true}).cardinality() == 3);
    CHECK(data::sample_from_datasets({ten, ten}).cardinality() == 20);
    CHECK(some.take(3).cardinality() == data::unknown);
}

TEST_CASE("element_spec leaves open the size of a batch that may be short") {
    const auto rows = data::from_tensor_slices(zeros({100, 2, 3}, u8), arange(100));
    const auto flat = [](Tensor x, Tensor y) { return std::tuple{flatten(x, 1) / 255, y}; };
    CHECK(rows.element_spec() == data::ElementSpec{{u8, {2, 3}}, {i64, {}}});
    CHECK(rows.batch(4).map(flat).element_spec() == data::ElementSpec{{f32, {-1, 6}}, {i64, {-1}}});
    CHECK(rows.batch(4, {.drop_remainder = true}).element_spec()[0].shape == Shape{4, 2, 3});
    CHECK(detail::joined(data::from_tensors({{"x", ones(2)}}).element_spec()) == "(x: f32 [2])");
    CHECK_ERROR(rows.take(0).element_spec(), "empty");
}

} // namespace reel::testing
