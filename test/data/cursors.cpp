// Restarting, rebinding, saving and restoring.
#include "../io/files.hpp"
#include "elements.hpp"
#include "stage_kinds.hpp"

#include <random>

namespace reel::testing {
namespace {

/// It has every kind of stage, and draws nothing that follows from manual_seed.
data::Dataset<1> stored_pipeline() {
    const auto pair = [](Tensor i) { return data::from_tensors(i).repeat(2); };
    const auto counter = data::from_generator([n = 100]() mutable { return std::optional(tensor(n++)); });
    const auto first = data::from_tensor_slices(arange(12)).shuffle(4, {.seed = 1}).repeat(2).map(relu);
    const auto second = counter.take(9).filter([](Tensor i) { return i != 103; }).cache().interleave(pair, {2});
    return data::sample_from_datasets({first, second.concatenate(data::range(3).skip(1))}, {.seed = 2})
        .window(2)
        .bucket_by_sequence_length({2}, {1, 2})
        .unbatch()
        .enumerate()
        .map([](Tensor i, Tensor x) { return 1000 * i + x; }, {.parallel = 2})
        .batch(1);
}

} // namespace

TEST_CASE("a cursor restarts, and range-for goes on from its place") {
    auto cursor = data::range(5).cursor();
    for (const Tensor& i : cursor)
        if (i.item<int>() == 1) break;
    CHECK(values_of(cursor) == Values{2, 3, 4});
    CHECK_FALSE(cursor.next());
    cursor.restart();
    CHECK(values_of(cursor) == up_to(5));

    const auto shuffled = [] { return data::range(20).shuffle(20, {.seed = 1}); };
    const auto by_loop = shuffled(), by_cursor = shuffled();
    data::Cursor bound(by_cursor);
    for (int epoch = 0; epoch < 3; ++epoch) {
        epoch == 1 ? bound.restart() : bound.restart(by_cursor);
        CHECK(values_of(bound) == values_of(by_loop));
    }
}

TEST_CASE("a cursor takes its place along when it is moved, and the old one can be used again") {
    auto first = data::range(5).prefetch(2).cursor();
    outcomes_of(first, 2);
    auto second = std::move(first);
    first.restart(); // NOLINT(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
    CHECK(values_of(first) == up_to(5));
    CHECK(values_of(second) == Values{2, 3, 4});
}

TEST_CASE("a cursor is bound only to datasets of its structure") {
    const auto batches = [](const Shape& shape, int size, DType dtype = f32) {
        return data::from_tensor_slices(zeros(shape, dtype)).batch(size).map([](Tensor x) { return x + x; });
    };
    auto cursor = batches({10, 3}, 4).cursor();
    cursor.restart(batches({20, 3}, 7));
    CHECK(cursor.next()->shape() == Shape{7, 3});
    CHECK_ERROR(cursor.restart(batches({10, 4}, 7)), "(f32 [-1, 3])", "(f32 [-1, 4])");
    CHECK_ERROR(cursor.restart(batches({10, 3}, 7, f64)), "(f64 [-1, 3])");
    CHECK_ERROR(cursor.restart(batches({10, 3, 1}, 7)), "(f32 [-1, 3, 1])");
    CHECK(elements_of(cursor).size() == 2);
    cursor.restart(batches({0, 3}, 1));
    CHECK_FALSE(cursor.next());
    CHECK_ERROR(cursor.restart(batches({10, 4}, 7)), "(f32 [-1, 3])");

    const auto ragged = [](int from) {
        return data::range(from, 9).map([](Tensor n) { return zeros(n.item<int>()); });
    };
    auto sequences = ragged(1).cursor();
    sequences.restart(ragged(8));
    CHECK(sequences.next()->numel() == 8);

    auto named = data::from_tensors({{"a", ones(1)}, {"b", ones(2)}}).cursor();
    named.restart(data::from_tensors({{"b", ones(2)}, {"a", ones(1)}}));
    CHECK_ERROR(named.restart(data::from_tensors({{"a", ones(1)}, {"c", ones(2)}})), "c: f32 [2]");
}

TEST_CASE("a restored cursor of any pipeline goes on as the saved one, in later passes too") {
    for (unsigned trial = 0; trial < 420; ++trial) {
        const auto build = [trial](uint64_t seed) {
            manual_seed(seed);
            std::mt19937 random(trial);
            auto dataset = source_of(static_cast<int>(random() % 3));
            for (const unsigned kind :
                 {random() % stage_kinds, uint_fast32_t{trial % stage_kinds}, random() % stage_kinds})
                dataset = with_stage(dataset, static_cast<int>(kind), 1 + static_cast<int>(random() % 4));
            return dataset.cursor();
        };
        CAPTURE(trial);
        const size_t stop = trial * 7 % 23;
        const auto advance = [&](data::Cursor<1>& cursor) {
            if (trial % 2) outcomes_of(cursor), cursor.restart();
            outcomes_of(cursor, stop);
        };
        const auto rest_and_next_pass = [](data::Cursor<1>& cursor) {
            Elements passes{outcomes_of(cursor)};
            cursor.restart();
            passes.push_back(outcomes_of(cursor));
            return passes;
        };
        auto undisturbed = build(trial);
        advance(undisturbed);
        const Elements expected = rest_and_next_pass(undisturbed);

        auto saved = build(trial);
        advance(saved);
        const data::Position position = saved.position();
        REQUIRE(rest_and_next_pass(saved) == expected);

        auto restored = build(trial);
        manual_seed(999);
        restored.restore(position);
        REQUIRE(rest_and_next_pass(restored) == expected);
    }
}

TEST_CASE("a position holds names, waiting errors, and the rows of a table by number") {
    auto faulty = data::range(5).map(throwing_on(2)).prefetch(4).cursor();
    outcomes_of(faulty, 1);
    faulty.restore(faulty.position());
    CHECK(outcomes_of(faulty) == Values{1, -1, 3, 4});

    const auto table = data::from_tensor_slices({{"x", zeros({1000, 1000})}});
    auto rows = table.shuffle(1000).cursor(), copies = table.take(3).batch(1).shuffle(3).cursor();
    CHECK((rows.next() && copies.next()));
    CHECK(rows.position().bytes.size() < 17'000);
    copies.restore(copies.position());
    CHECK((*copies.next())["x"].shape() == Shape{1, 1000});
}

TEST_CASE("a position that is damaged or from other stages is refused, and the cursor stays") {
    auto cursor = data::range(9).shuffle(4, {.seed = 1}).batch(2).cursor();
    outcomes_of(cursor, 1);
    const data::Position sound = cursor.position();
    auto other = data::range(9).shuffle(4).batch(3).cursor();
    CHECK_ERROR(other.restore(sound), "saved from range(0, 9, 1).shuffle(4).batch(2), but", "batch(3)");
    CHECK_ERROR(cursor.restore({"hello"}), "not a saved position");
    for (size_t at = 0; at < sound.bytes.size(); ++at) {
        data::Position changed = sound;
        changed.bytes[at] ^= 4;
        CHECK_ERROR(cursor.restore(changed), at == 7 ? "version 5" : "position");
        CHECK_ERROR(cursor.restore({sound.bytes.substr(0, at)}), "position");
    }
    CHECK(elements_of(cursor).size() == 4);
}

TEST_CASE("a position that is made up, with a valid checksum, gives errors or elements") {
    const auto with_number = [](std::string bytes, size_t at, int64_t number) {
        std::memcpy(&bytes[at], &number, sizeof number);
        const auto sum =
            static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size() - 4));
        std::memcpy(&bytes[bytes.size() - 4], &sum, sizeof sum);
        return data::Position{bytes};
    };
    // The last number before the checksum is the place in the range, and before that come those of the stage.
    const auto from_end = [](const std::string& bytes, size_t numbers) { return bytes.size() - 4 - 8 * numbers; };
    const auto saved_from = [](auto& cursor) { return static_cast<void>(cursor.next()), cursor.position().bytes; };

    SECTION("a counter that would overflow") {
        auto cursor = data::range(9).map(relu).cursor();
        const std::string bytes = saved_from(cursor);
        CHECK_NOTHROW(cursor.restore(with_number(bytes, from_end(bytes, 2), 5)));
        CHECK_ERROR(cursor.restore(with_number(bytes, from_end(bytes, 2), huge)), "damaged");
    }
    SECTION("more rounds than were asked for") {
        auto cursor = data::range(9).repeat(2).cursor();
        const std::string bytes = saved_from(cursor);
        CHECK_NOTHROW(cursor.restore(with_number(bytes, from_end(bytes, 4), 2)));
        for (const int64_t rounds : {-1, 3})
            CHECK_ERROR(cursor.restore(with_number(bytes, from_end(bytes, 4), rounds)), "damaged");
    }
    SECTION("a boolean that is neither 0 nor 1") {
        auto cursor = data::range(9).map([](Tensor) { return ones(8, boolean); }).shuffle(2).cursor();
        const std::string bytes = saved_from(cursor);
        CHECK_NOTHROW(cursor.restore(with_number(bytes, from_end(bytes, 3), 1)));
        CHECK_ERROR(cursor.restore(with_number(bytes, from_end(bytes, 3), 2)), "damaged");
    }
    SECTION("an open dataset that was made of no element") {
        auto cursor = data::from_tensor_slices(arange(3)).flat_map([](Tensor) { return data::range(2); }).cursor();
        std::string bytes = saved_from(cursor);
        // The table and the row stand before an index, and the length of the open dataset's description.
        const size_t table = bytes.rfind("range") - 4 * 8;
        CHECK_ERROR(cursor.restore(with_number(bytes.erase(table, 8), table, -2)), "damaged");
    }
    SECTION("elements that lack their names") {
        const auto named =
            data::range(9).map([](Tensor i) { return data::Features{{"i", i}}; }).shuffle(9, {.seed = 1});
        auto plain = data::range(9).map(relu).shuffle(9, {.seed = 1}).cursor();
        auto cursor = named.cursor();
        cursor.restore({saved_from(plain)});
        CHECK_ERROR(cursor.next(), "no names", "other data");
    }
}

TEST_CASE("a position goes through a file, and one of format version 1 still restores") {
    const TemporaryFolder folder;
    auto saved = stored_pipeline().cursor();
    outcomes_of(saved, 5);
    saved.position().save(folder / "position");
    const Values expected = values_of(saved);
    CHECK(expected.size() == 32);
    const auto stored = std::filesystem::path(REEL_TEST_SOURCES) / "position-v1.bin";
    for (const auto& path : {folder / "position", stored}) {
        auto restored = stored_pipeline().cursor();
        restored.restore(data::Position::load(path));
        CHECK(values_of(restored) == expected);
    }
    CHECK_ERROR(data::Position::load(folder / "missing"), "missing");
}

} // namespace reel::testing
