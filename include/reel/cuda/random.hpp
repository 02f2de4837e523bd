// Random fills, with the draws of cpu/random.hpp.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/threefry.hpp>
#include <reel/cuda/walk.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(random_types,
    struct RandomArguments {
        Elements out;
        int64_t numel;
        /// Integers are in [start, start + span).
        uint64_t key, start, span;
    };
);
// clang-format on

/// A thread draws the two elements of a run of 64 that share a radius and an angle if they are normal.
inline constexpr Kernel random_kernel{
    "random", {walk_types, walk_source, threefry_source, uniform_source, random_types}, R"cuda(
template <class V> INLINE void make_normal(V (&x)[2]) {
    const V radius = sqrt(-2 * log(1 - x[0])), angle = x[1] * V(6.283185307179586);
    x[0] = radius * cos(angle), x[1] = radius * sin(angle);
}

INLINE void run(const RandomArguments& a) {
    for (int64_t i = 2 * thread_number() - threadIdx.x % 32; i < a.numel; i += 2 * thread_count()) {
        T x[2];
        for (int k = 0; k < 2; ++k) {
            if constexpr (floating<T>) x[k] = uniform<T>(a.key, i + 32 * k);
            else x[k] = T(a.start + __umul64hi(random_bits(a.key, i + 32 * k), a.span));
        }
        if constexpr (normal) make_normal(x);
        store(a.out, i, x[0]);
        if (i + 32 < a.numel) store(a.out, i + 32, x[1]);
    }
}
)cuda"};

enum class Distribution : std::uint8_t { uniform, normal, integers };

/// `out` is contiguous. Integers are in [low, high).
inline void fill_random(const View& out, Distribution distribution, uint64_t key, int64_t low = 0, int64_t high = 0) {
    if (out.numel == 0) return;
    const auto start = static_cast<uint64_t>(low);
    random_kernel.launch(out.device, grid_over(round_up(out.numel, 64) / 2),
                         RandomArguments{elements_of(out), out.numel, key, start, static_cast<uint64_t>(high) - start},
                         {{"T", distribution == Distribution::integers ? i64 : out.dtype},
                          {"normal", distribution == Distribution::normal}});
}

} // namespace reel::cuda

#endif
