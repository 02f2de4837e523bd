#include "elements.hpp"

#include <sstream>

namespace reel::testing {
namespace {

template <size_t N>
std::string description_of(const data::Dataset<N>& dataset, const data::DescribeOptions& options = {}) {
    std::ostringstream text;
    describe(dataset, text, options);
    return text.str();
}

bool contains(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

} // namespace

TEST_CASE("describe gives counts, shapes, ranges and a sample") {
    Tensor x = reshape(arange(100.), {5, 20});
    x.set({4, 19}, NAN);
    CHECK(description_of(data::from_tensor_slices({{"x", x}, {"y", tensor({1, 1, 1, 1, 6})}}).batch(4)) ==
          R"(2 batches, 5 samples

component  dtype  batch shape  min  mean  max
x          f32    [4, 20]      0    49    98   1 NaN
y          i64    [4]          1    2     6

first sample
  x: [0, 1, 2, 3, ..., 16, 17, 18, 19]
  y: 1
)");
}

TEST_CASE("describe copes with empty, endless and ragged datasets") {
    CHECK(description_of(data::range(0)) == "0 samples\n");
    CHECK(description_of(data::range(3).repeat()).starts_with("endless; the first 10000 samples\n"));
    CHECK(description_of(data::from_generator([] { return std::optional(ones(1)); })).starts_with("the first 10000"));
    CHECK(description_of(data::range(huge).batch(2), {.limit = 3}).find(" batches in all; the first 2 batches") == 19);
    CHECK(contains(description_of(data::range(3).map([](Tensor n) { return zeros(n.item<int>()); })), "[?]"));
    CHECK(contains(description_of(data::from_tensors(tensor({huge, -huge}))), "-9223372036854775807  0"));
}

TEST_CASE("describe stops when an interleave gives endless datasets") {
    std::ostringstream out;
    describe(data::range(2).interleave([](Tensor i) { return data::from_tensors(i).repeat(); }), out);
    CHECK(out.str().starts_with("the first 10000 samples"));
}

TEST_CASE("describe shows text as text, and sends no control character to the terminal") {
    const std::string text = description_of(data::from_tensors({{"line", data::bytes_of("a\tcafé\xC2\x9B")},
                                                                {"\x1b[2J", data::bytes_of("\x1b[2J")},
                                                                {"long", full(99, 'x', u8)}}));
    CHECK(contains(text, R"(line: "a\tcafé\x9b")"));
    CHECK(contains(text, R"(\x1b[2J: [27, 91, 50, 74])"));
    CHECK(contains(text, "long: \"" + std::string(70, 'x') + "\"...\n"));
}

TEST_CASE("describe draws an image in either layout, plain or in colour, and shrinks a large one") {
    const Tensor grey = tril(ones({8, 8})), planes = stack({grey, grey, grey});
    const std::string picture = "    @@              \n    @@@@            \n    @@@@@@          \n";
    for (const Tensor& x : {grey, planes * 4 - 2, permute(planes, {1, 2, 0}).to(u8), unsqueeze(grey, 0)})
        CHECK(contains(description_of(data::from_tensors(x).batch(1)), picture));
    const std::string red = description_of(data::from_tensors(stack({grey, grey * 0, grey * 0})), {.colour = true});
    CHECK(contains(red, "\x1b[38;2;0;0;0m\x1b[48;2;255;0;0m▀"));
    CHECK(std::ranges::count(description_of(data::from_tensors(rand({3, 500, 375}))), '\n') <= 40);
}

} // namespace reel::testing
