#include "../../io/files.hpp"
#include "../../support/matchers.hpp"

#include <random>

using namespace reel;
using namespace std::string_literals;
using data::Feature;
using data::parse_example;
using testing::equals;
using Texts = std::vector<std::string>;

namespace {

std::string field(int number, const std::string& content) {
    return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(content.size())} + content;
}

std::string example(const std::string& key, const std::string& feature) {
    return field(1, field(1, field(1, key) + field(2, feature)));
}

Tensor sample() {
    data::Features features{{"ids", tensor({1, -2, 300, 4})}, {"x", tensor(0.5f)}, {"name", data::bytes_of("reel")}};
    data::set_strings(features, "words", {"a", "", "bc\0"s});
    return data::serialize_example(features);
}

} // namespace

TEST_CASE("features come in the shape asked for") {
    const auto [ids, x, name] =
        parse_example(sample(), Feature("ids", i64, {2, 2}), Feature("x", f32), Feature("name", u8));
    CHECK_THAT(ids, equals(tensor({1, -2, 300, 4}, {2, 2})));
    CHECK_THAT(x, equals(tensor(0.5f)));
    CHECK(data::text_of(name) == "reel");
    CHECK(parse_example(sample(), Feature("ids", i64, {4, -1})).shape() == Shape{4, 1});
    CHECK(parse_example(sample(), Feature("name", u8, {-1, 2})).shape() == Shape{2, 2});

    const data::Features words = parse_example(sample(), {Feature::strings("words"), Feature::lengths("words", 3)});
    CHECK_THAT(words["words"], equals(tensor({97, 0, 0, 0, 0, 0, 98, 99, 0}, {3, 3}).to(u8)));
    CHECK(data::strings_of(words, "words") == Texts{"a", "", "bc\0"s});
}

TEST_CASE("without a list, every feature comes, and is written back the same") {
    const data::Features all = parse_example(sample());
    CHECK(all.names() == Texts{"ids", "name", "words", "words:lengths", "x"});
    CHECK(all["x"].shape() == Shape{1});
    CHECK(data::strings_of(all, "name") == Texts{"reel"});
    CHECK(data::strings_of(parse_example(data::serialize_example(all)), "words") == Texts{"a", "", "bc\0"s});
    CHECK(parse_example(data::serialize_example({})).size() == 0);
}

TEST_CASE("parsing a padded batch gives the padded batch of the parsed records") {
    data::Features other{{"ids", tensor({5, 0})}, {"name", data::bytes_of("longer\0"s)}};
    data::set_strings(other, "words", {"abcde"});
    const std::vector records = {sample(), data::serialize_example(other), data::serialize_example({})};
    const auto dataset = data::range(3).map([&](Tensor i) { return records[i.item<int>()]; });
    const std::vector<Feature> features = {{"ids", i64, {2, -1}},
                                           Feature("x", f32).with_default(2),
                                           Feature("name", u8).with_default("?"),
                                           Feature::strings("words"),
                                           Feature::lengths("words")};
    const auto parse = [&](Tensor record) { return parse_example(record, features); };
    const data::Features early = *dataset.map(parse).padded_batch(3).begin();
    Tensor batch = *dataset.padded_batch(3).begin();
    for (const std::string& name : early.names()) CHECK_THAT(parse(batch)[name], equals(early[name]));
    CHECK(parse(slice(batch, 0, 0, 0))["words"].shape() == Shape{0, 0, 0});
    CHECK_ERROR(parse_example(batch, Feature("x", f32)), "the batch's record 1: feature \"x\"");
    batch.set({2, -1}, 1);
    CHECK_ERROR(parse(batch), "record 2: not a protocol buffer");
}

TEST_CASE("a missing feature is its default, or empty, or an error") {
    const auto missing = [](const Feature& feature) { return parse_example(sample(), feature); };
    CHECK_THAT(missing(Feature("y", f32, 2).with_default(3)), equals(tensor({3.f, 3.f})));
    CHECK(missing(Feature("y", i64).with_default(INT64_MAX)).item<int64_t>() == INT64_MAX);
    CHECK_THAT(missing(Feature("y", i64, -1).with_default(tensor({7, 8}))), equals(tensor({7, 8})));
    CHECK(missing(Feature("y", u8).with_default("")).shape() == Shape{0});
    CHECK(missing(Feature::strings("y", 2).with_default("abc")).shape() == Shape{2, 3});
    CHECK(missing(Feature("y", f32, {-1, 4})).shape() == Shape{0, 4});
    CHECK(missing(Feature::strings("y")).shape() == Shape{0, 0});
    CHECK_ERROR(missing(Feature("y", u8)), "parse_example: feature \"y\"", "no default", "\"ids\", \"x\"");

    // As in TensorFlow, a feature with no list is missing, but an empty list is not.
    const Feature optional = Feature("k", i64).with_default(5);
    CHECK(parse_example(data::bytes_of(example("k", "")), optional).item<int>() == 5);
    CHECK_ERROR(parse_example(data::bytes_of(example("k", field(3, ""))), optional), "has 0 int64 values");
}

TEST_CASE("errors say what was found and what was asked") {
    CHECK_ERROR(parse_example(sample(), Feature("ids", f32, 4)), "\"ids\"", "has int64 values", "floats are asked");
    CHECK_ERROR(parse_example(sample(), Feature("ids", i64)), "has 4 int64 values", "[] needs 1");
    CHECK_ERROR(parse_example(sample(), Feature("ids", i64, {-1, 3})), "a multiple of 3");
    CHECK_ERROR(parse_example(sample(), Feature("name", u8, {28, 28})), "has 4 bytes", "784");
    CHECK_ERROR(parse_example(sample(), Feature("words", u8)), "3 byte strings", "Feature::strings");
    CHECK_ERROR(parse_example(sample(), Feature("x", f32), Feature("x", f32)), "twice");
    CHECK_ERROR(parse_example(stack({sample(), sample()})), "a batch needs a list");
    CHECK_ERROR(parse_example(data::bytes_of("plain text")), "not a protocol buffer");
    CHECK_ERROR(parse_example(data::bytes_of(example("k", field(2, field(1, "abc"))))), "float is cut short");

    CHECK_ERROR(Feature("x", f64), "not f64", "ask for f32");
    CHECK_ERROR(Feature("x", f32, {-1, -1}), "one size may be -1");
    CHECK_ERROR(Feature("x", f32, {-1, 0}), "any size");
    CHECK_ERROR(Feature("x", i64).with_default(0.5), "no integer");
    CHECK_ERROR(Feature("x", i64).with_default("a"), "the default has byte strings");
    CHECK_ERROR(Feature("x", f32, 3).with_default(ones({2})), "the default has 2 floats");
    CHECK_ERROR(Feature("x", f32, -1).with_default(0), "one number cannot fill");

    CHECK_ERROR(data::serialize_example({{"x", tensor(0.1)}}), "\"x\"", "f64", ".to(f32)");
    CHECK_ERROR(data::serialize_example({{"s", zeros({1, 2}, u8)}, {"s:lengths", tensor({3})}}), "a length is 3");
    Texts lopsided(100'000);
    lopsided[0].resize(100'000);
    data::Features features;
    CHECK_ERROR(data::set_strings(features, "s", lopsided), "padding 100000 byte strings");
}

TEST_CASE("fields merge as in protocol buffers") {
    const auto values = [](const std::string& record) {
        const Tensor chosen = parse_example(data::bytes_of(record), Feature("k", i64, -1));
        CHECK_THAT(parse_example(data::bytes_of(record))["k"], equals(chosen));
        return chosen.to_vector<int>();
    };
    const std::string packed = field(3, field(1, "\1\2")), unpacked = field(3, "\x08\3\x08\4");
    const std::string unknown = "\x78\5\x7d....\x79........\x7a\1.\x7b\x08\1\x7c";
    CHECK(values(example("k", packed + unpacked + packed)) == std::vector{1, 2, 3, 4, 1, 2});
    CHECK(values(example("k", packed + field(2, "") + unpacked)) == std::vector{3, 4});
    CHECK(values(example("k", packed) + example("j", packed) + example("k", unpacked)) == std::vector{3, 4});
    CHECK(values(unknown + example("k", unknown + field(3, unknown + "\x08\7"))) == std::vector{7});
}

TEST_CASE("tensors are written in row-major order, and integers as int64") {
    const Variable weights(tensor({1.f, 2.f, 3.f, 4.f}, {2, 2}));
    const data::Features read = parse_example(data::serialize_example(
        {{"w", transpose(weights, 0, 1)}, {"b", tensor({true, false})}, {"i", tensor({-1}, i32)}, {"e", zeros({0})}}));
    CHECK_THAT(read["w"], equals(tensor({1.f, 3.f, 2.f, 4.f})));
    CHECK_THAT(read["b"], equals(tensor({1, 0})));
    CHECK_THAT(read["i"], equals(tensor({-1})));
    CHECK_THAT(read["e"], equals(zeros({0})));
}

TEST_CASE("a dataset is written and read back") {
    const TemporaryFolder folder;
    const auto path = folder / "a.gz";
    const Tensor images = randint(256, {9, 5, 7}).to(u8), labels = arange(9);
    const auto rows = data::from_tensor_slices(images, labels);
    CHECK(data::write_examples(path, rows, {"image", "label"}) == 9);
    const auto [x, y] = *data::examples(path, Feature("image", u8, {5, 7}), Feature("label", i64)).batch(9).begin();
    CHECK_THAT(x, equals(images));
    CHECK_THAT(y, equals(labels));
    CHECK(data::write_examples(path, data::examples(path, {{"label", i64}})) == 9);
    CHECK_THAT((*data::examples(path).batch(9).begin())["label"], equals(unsqueeze(labels, 1)));
    CHECK_ERROR(data::write_examples(path, rows), "2 components", "0 names");
    CHECK_ERROR(data::write_examples(path, rows, {"a", "a"}), "two components");
}

TEST_CASE("a record that does not parse costs only itself, in a restored position too") {
    const TemporaryFolder folder;
    io::TFRecordWriter writer(folder / "a");
    writer.write(data::serialize_example({{"i", tensor(0)}}));
    writer.write("");
    for (int i = 2; i < 4; ++i) writer.write(data::serialize_example({{"i", tensor(i)}}));
    writer.close();
    const auto numbers = data::examples(folder / "a", Feature("i", i64));
    auto cursor = numbers.cursor(), other = numbers.cursor();
    CHECK(cursor.next()->item<int>() == 0);
    CHECK_ERROR(cursor.next(), "examples: ", "/a: the record at offset 30: feature \"i\"");
    CHECK(cursor.next()->item<int>() == 2);
    other.restore(cursor.position());
    CHECK(other.next()->item<int>() == 3);
    CHECK_ERROR(data::examples(folder / "a").batch(4).begin(), "offset 30", "no features");
}

TEST_CASE("a damaged Example gives values or an Error") {
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
    const std::string sound = data::text_of(sample()) + example("ids", field(3, "\x08\1") + field(3, "\x08\2"));
    const std::vector<Feature> features = {{"ids", i64, -1}, {"x", f32, -1}, Feature::strings("words")};
    const int rounds = 4000;
    int refused = 0;
    for (int round = 0; round < rounds; ++round) {
        std::string record = sound;
        for (int i = 0; i <= round % 3; ++i)
            record[random() % record.size()] = static_cast<char>(random() >> random() % 32);
        try {
            const Tensor bytes = data::bytes_of(record);
            (void)(round % 2 ? parse_example(bytes) : parse_example(round % 4 ? bytes : unsqueeze(bytes, 0), features));
        } catch (const Error&) {
            ++refused;
        }
    }
    CHECK(refused > rounds / 10);
    CHECK(refused < rounds);
}
