// Random stages repeat from run to run, differ from pass to pass, and never leak one part into another.
#include "elements.hpp"

#include <set>

namespace reel::testing {
namespace {

Tensor noise(const Tensor&) { return randint(1'000'000'000, {}); }

Values joined(Values first, const Values& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

bool all_differ(const Values& values) { return std::set(values.begin(), values.end()).size() == values.size(); }

} // namespace

TEST_CASE("a map's draws are the same for any number of workers, and new in each epoch") {
    const auto two_epochs = [](int workers, int ahead) {
        manual_seed(5);
        const auto dataset = data::range(200).map(noise, {.parallel = workers}).prefetch(ahead);
        const Values first = values_of(dataset);
        return joined(first, values_of(dataset));
    };
    CHECK(all_differ(two_epochs(1, 0)));
    CHECK(two_epochs(8, 0) == two_epochs(1, 0));
    CHECK(two_epochs(data::autotune, 3) == two_epochs(1, 0));
}

TEST_CASE("no two maps, rounds or rebuilt pipelines share draws") {
    manual_seed(1);
    const auto base = data::range(20), drawn = base.map(noise);
    Values all = values_of(drawn.repeat(2).repeat(2).concatenate(drawn));
    for (int epoch = 0; epoch < 2; ++epoch) all = joined(all, values_of(base.map(noise)));
    all = joined(all, values_of(base.flat_map([&](Tensor) { return drawn.take(2); }).repeat(2)));
    all = joined(all, values_of(drawn.map([](Tensor x) { return stack({x, noise(x)}); })));
    CHECK(all_differ(all));
}

TEST_CASE("a map's draws follow manual_seed or its own seed, and leave the program's draws alone") {
    const auto dataset = data::range(5).map(noise);
    const auto after_seed = [&](uint64_t seed) { return manual_seed(seed), values_of(dataset); };
    CHECK(after_seed(1) == after_seed(1));
    CHECK(after_seed(1) != after_seed(2));
    after_seed(2);
    CHECK(default_generator().state().draws == 0);

    const Values own = values_of(data::range(5).map(noise, {.seed = 9}));
    manual_seed(77);
    CHECK(values_of(data::range(5).map(noise, {.parallel = 3, .seed = 9})) == own);
}

TEST_CASE("a map may seed its own draws, but workers may not share a generator") {
    const auto seeded = [](Tensor i) { return manual_seed(i.item<int>()), noise(i); };
    const auto local = [](Tensor i) { return randint(1'000'000'000, {}, Generator(i.item<int>())); };
    CHECK(values_of(data::range(9).map(seeded, {.parallel = 2})) ==
          values_of(data::range(9).map(local, {.parallel = 2})));
    const Generator shared(1);
    const auto outer = [&](Tensor) { return randint(1'000'000'000, {}, shared); };
    CHECK(all_differ(values_of(data::range(9).map(outer))));
    CHECK_ERROR(data::range(9).map(outer, {.parallel = 2}).begin(), "one Generator");
}

TEST_CASE("how far background work had come does not change later passes") {
    const auto second_pass = [](int ahead) {
        const auto dataset = data::range(3).shuffle(3, {.seed = 1}).repeat().prefetch(ahead);
        (void)values_of(dataset.take(4));
        return values_of(dataset.take(30));
    };
    CHECK(second_pass(100) == second_pass(0));
}

TEST_CASE("take and skip round a count down, and refuse a share") {
    CHECK(values_of(data::range(9).take(0.8 * 9)).size() == 7);
    CHECK(values_of(data::range(9).skip(0.8 * 9)).size() == 2);
    CHECK_ERROR(data::range(9).take(0.8), "take", "0.8", "split");
    CHECK_ERROR(data::range(9).skip(0.8F), "skip", "split");
}

TEST_CASE("skip after a reshuffling stage is refused") {
    const auto shuffled = data::range(10).shuffle(10);
    CHECK_ERROR(shuffled.skip(2), "skip", "use split");
    CHECK_ERROR(shuffled.batch(2).map(relu).skip(2), "use split");
    CHECK_ERROR(data::sample_from_datasets({data::range(3), data::range(3)}).skip(2), "use split");
    CHECK(values_of(data::range(10).shuffle(10, {.reshuffle_each_iteration = false}).skip(2)).size() == 8);
    CHECK(values_of(shuffled.cache().skip(2)).size() == 8);
    CHECK(values_of(shuffled.repeat().skip(2).take(3)).size() == 3);
}

TEST_CASE("skip is refused after a shuffle that an interleave hides") {
    const auto mixed = data::range(2).interleave([](Tensor) { return data::range(10).shuffle(10); });
    CHECK_ERROR(values_of(mixed.skip(4)), "skip", "use split");
    CHECK(values_of(mixed.split(4).second.skip(1)).size() == 15);
    CHECK(values_of(mixed.cache().skip(4)).size() == 16);
    CHECK(values_of(mixed.repeat().skip(4).take(30)).size() == 30);
}

TEST_CASE("a dataset is still endless after stages that hide its cardinality") {
    const auto pairs = [](Tensor i) { return data::from_tensors(i).repeat(2); };
    const auto endless = data::range(5).shuffle(5).repeat().interleave(pairs).filter([](Tensor i) { return i > 0; });
    CHECK(endless.cardinality() == data::unknown);
    CHECK_ERROR(endless.split(0.8), "endless");
    CHECK_ERROR(endless.split(3), "endless");
    CHECK_ERROR(endless.cache(), "endless");
    CHECK_ERROR(endless.reduce(0, [](int, Tensor) { return 0; }), "endless");
    CHECK(values_of(endless.skip(3).take(7).cache()).size() == 7);
    CHECK(values_of(zip(endless, data::range(3)).map([](Tensor, Tensor i) { return i; }).cache()) == up_to(3));
}

TEST_CASE("the parts of a split never overlap, in any pass") {
    const auto coin = [](Tensor) { return rand({}) < 0.7; };
    const auto tagged = [](Tensor i) { return std::tuple{i, rand({})}; };
    const auto base = data::range(50);
    for (const auto& dataset :
         {base.shuffle(50), base.shuffle(5).prefetch(2).shuffle(9), base.filter(coin),
          base.map(tagged).filter([](Tensor, Tensor u) { return u < 0.7; }).map([](Tensor i, Tensor) { return i; }),
          data::sample_from_datasets({base.take(20), base.skip(20).shuffle(30)}),
          base.batch(10).interleave([](Tensor x) { return data::from_tensor_slices(x).shuffle(10); })}) {
        const auto [train, validation] = dataset.split(0.8);
        const Values first = values_of(train), rest = values_of(validation);
        CHECK(all_differ(joined(first, rest)));
        CHECK(first.size() == static_cast<size_t>(std::llround(0.8 * (first.size() + rest.size()))));
        (void)values_of(dataset);
        manual_seed(3);
        CHECK(values_of(train.repeat(2).concatenate(validation)) == joined(joined(first, first), rest));
        CHECK(sorted(values_of(train.shuffle(50))) == sorted(first));
    }
    CHECK(values_of(base.split(48).second) == Values{48, 49});
}

TEST_CASE("a split at more elements than there are is an error, also if their number is unknown") {
    const auto five = data::range(5).filter([](Tensor) { return true; });
    CHECK_ERROR(values_of(five.split(6).second), "the count 6 is more than the 5 elements");
    CHECK(outcomes_of(five.split(6).first) == Values{0, 1, 2, 3, 4, -1});
    CHECK(outcomes_of(five.split(5).second).empty());
}

TEST_CASE("a split fixes the order, but not the augmentation before it") {
    const auto train = data::range(10).shuffle(10).map(noise).split(5).first;
    const Values first = values_of(train.repeat(2));
    CHECK(all_differ(joined(first, values_of(train))));
}

TEST_CASE("shards of a shuffle cover it exactly") {
    const auto shuffled = data::range(9).shuffle(9);
    const Values first = values_of(shuffled.shard(2, 0));
    CHECK(sorted(joined(first, values_of(shuffled.shard(2, 1)))) == up_to(9));
}

TEST_CASE("inputs of zip that share a shuffle stay in step") {
    const auto shuffled = data::range(20).shuffle(20);
    const auto pairs = zip(shuffled.map([](Tensor i) { return -i; }), shuffled.prefetch(2)).repeat(2);
    CHECK(values_of(pairs.map([](Tensor a, Tensor b) { return a + b; })) == Values(40, 0));
}

TEST_CASE("a cache replays one pass, and looking at a dataset uses up none") {
    const auto cached = data::range(20).shuffle(20).map(noise).cache();
    const Values start = values_of(cached.take(5)), whole = values_of(cached);
    CHECK(std::equal(start.begin(), start.end(), whole.begin()));
    CHECK(values_of(cached) == whole);

    const auto looked_at = data::range(20).shuffle(20, {.seed = 2});
    (void)looked_at.element_spec();
    CHECK(values_of(looked_at) == values_of(data::range(20).shuffle(20, {.seed = 2})));
}

TEST_CASE("sample_from_datasets follows its weights, and goes on or stops when one ends") {
    const auto constant = [](int value) { return data::from_tensors(tensor(value)); };
    const auto mixed = data::sample_from_datasets({constant(0).repeat(), constant(1).repeat(), constant(99).repeat()},
                                                  {.weights = {1, 3, 0}, .seed = 1});
    CHECK(std::abs(sum(*mixed.batch(4000).begin()).item<int>() - 3000) < 110); // four deviations
    const std::vector parts{data::range(3), data::range(3, 100)};
    CHECK(sorted(values_of(data::sample_from_datasets(parts))) == up_to(100));
    CHECK(values_of(data::sample_from_datasets(parts, {.seed = 1, .stop_on_empty_dataset = true})).size() < 30);
    CHECK_ERROR(data::sample_from_datasets(parts, {.weights = {1}}), "2 datasets but 1 weights");
    CHECK_ERROR(data::sample_from_datasets(parts, {.weights = {1, NAN}}), "weight 1");
    CHECK_ERROR(data::sample_from_datasets(parts, {.weights = {0, 0}}), "above 0");
}

} // namespace reel::testing
