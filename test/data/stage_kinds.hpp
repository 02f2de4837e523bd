// Every kind of stage and of source, by number.
#pragma once

#include <reel/reel.hpp>

namespace reel::testing {

inline constexpr int stage_kinds = 21;

/// Elements stay i64 scalars.
inline data::Dataset<1> with_stage(const data::Dataset<1>& input, int kind, int n) {
    const auto total = [](Tensor x) { return sum(x * (arange(x.numel()) + 1)) % 1000; };
    const auto noisy = [](Tensor i) { return i + randint(5, {}); };
    const auto run = [](Tensor i) { return data::range(i.item<int>() % 4).shuffle(2).map(relu); };
    const auto ragged = [](Tensor i) { return arange(i.item<int>() % 5); };
    const auto flat = [](Tensor x) { return flatten(x); };
    switch (kind) {
    case 0: return input.shuffle(2 * n);
    case 1: return input.map(noisy);
    case 2: return input.map(noisy, {.parallel = 3});
    case 3: return input.prefetch(n);
    case 4: return input.filter([](Tensor) { return rand({}) < 0.8; });
    case 5: return input.batch(n).map(total);
    case 6: return input.batch(n).unbatch();
    case 7: return input.repeat(2);
    case 8: return input.take(8 * n);
    case 9: return input.split(0.2).second;
    case 10: return input.shard(2, n % 2);
    case 11: return zip(input, input.shuffle(3)).map([](Tensor a, Tensor b) { return a + 2 * b; });
    case 12: return input.concatenate(input.take(n));
    case 13: return input.enumerate().map([](Tensor i, Tensor x) { return i + x; });
    case 14: return input.window(n, {.shift = 3, .stride = 2}).map(total);
    case 15: return input.flat_map(run);
    case 16: return input.interleave(run, {3, 2, n});
    case 17: return data::sample_from_datasets({input, data::range(n)});
    case 18: return input.cache();
    case 19: return input.map(ragged).padded_batch(n).map(flat).map(total);
    default: return input.map(ragged).bucket_by_sequence_length({2}, {n, 3}).map(flat).map(total);
    }
}

inline data::Dataset<1> source_of(int kind) {
    if (kind == 0) return data::range(20);
    if (kind == 1) return data::from_tensor_slices(arange(20));
    return data::from_generator(
        [n = 0]() mutable { return n < 20 ? std::optional(n++ + randint(2, {})) : std::nullopt; });
}

} // namespace reel::testing
