// For stages_peer.py. Each line of the input is a count and then stages, each a word and four numbers. Each line of the
// output is the cardinality and the elements.
#include <reel/reel.hpp>

#include <sstream>

using namespace reel;

namespace {

/// Elements are vectors of i64, so that any stage can follow any other.
data::Dataset<1> with_stage(const data::Dataset<1>& input, const std::string& stage, int a, int b, int c, bool flag) {
    const auto flat = [](Tensor x) { return flatten(x); };
    const auto total = [](Tensor x) { return sum(x, 0, true); };
    const auto copies = [c](Tensor x) { return data::from_tensors(x).repeat(sum(x).item<int64_t>() % (c + 2)); };
    if (stage == "take") return input.take(3 * a - 4);
    if (stage == "skip") return input.skip(a - 2);
    if (stage == "shard") return input.shard(a, b % a);
    if (stage == "repeat") return input.repeat(a - 1);
    if (stage == "filter") return input.filter([a](Tensor x) { return sum(x).item<int64_t>() % (a + 1) != 0; });
    if (stage == "grow") return input.map([a](Tensor x) { return arange(sum(x).item<int64_t>() % (a + 3)) + 1; });
    if (stage == "batch") return input.map(total).batch(a, {.drop_remainder = flag}).map(flat);
    if (stage == "padded_batch") return input.padded_batch(a, {.values = {b}, .drop_remainder = flag}).map(flat);
    if (stage == "unbatch") return input.unbatch().map(flat);
    if (stage == "window") return input.map(total).window(a, {b, c, flag}).map(flat);
    if (stage == "flat_map") return input.flat_map(copies);
    if (stage == "interleave") return input.interleave(copies, {a, b, flag ? 2 : 1});
    if (stage == "concatenate") return input.concatenate(input.take(a));
    if (stage == "enumerate") return input.enumerate(a).map([](Tensor i, Tensor x) { return i + x; });
    if (stage == "zip") return zip(input, data::range(5 * a)).map([](Tensor x, Tensor i) { return x * i; });
    if (stage == "cache") return input.cache().repeat(2);
    if (stage == "bucket")
        return input.bucket_by_sequence_length({a, a + b}, {c, 2, 3}, {.drop_remainder = flag}).map(flat);
    throw Error("no stage is called " + stage);
}

} // namespace

int main() {
    for (std::string line; std::getline(std::cin, line);) {
        std::istringstream words(line);
        int count = 0;
        words >> count;
        auto dataset = data::range(count).batch(1);
        std::string stage;
        for (int a = 0, b = 0, c = 0, flag = 0; words >> stage >> a >> b >> c >> flag;)
            dataset = with_stage(dataset, stage, a, b, c, flag != 0);
        std::cout << dataset.cardinality();
        for (const Tensor& x : dataset) {
            std::cout << ';';
            for (const int64_t value : x.to_vector<int64_t>()) std::cout << ' ' << value;
        }
        std::cout << '\n';
    }
}
