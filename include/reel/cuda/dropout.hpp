// Dropout, with the draws of cpu/dropout.hpp: a thread scrambles one counter, for four elements that are a warp apart.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/launch.hpp>
#include <reel/cuda/threefry.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(dropout_types,
    struct DropoutArguments {
        void *out, *in;
        int64_t numel;
        uint64_t key;
        double factor;
        int threshold;
    };
);
// clang-format on

inline constexpr Kernel dropout_kernel{"dropout", {threefry_source, dropout_types}, R"cuda(
INLINE void run(const DropoutArguments& a) {
    const int64_t counter = thread_number(), first = (counter >> 5 << 7) + (counter & 31);
    const int left = minimum<int64_t>(a.numel - first, 128);
    T x[4];
    for (int j = 0; j < 4; ++j) x[j] = 32 * j < left ? static_cast<const T*>(a.in)[first + 32 * j] : 0;
    const uint64_t bits = random_bits(a.key, counter);
    for (int j = 0; j < 4; ++j)
        if (32 * j < left)
            static_cast<T*>(a.out)[first + 32 * j] = x[j] * (int(bits >> 16 * j & 0xFFFF) < a.threshold ? 0 : T(a.factor));
}
)cuda"};

inline void dropout(const View& out, const View& x, uint64_t key, int threshold, double factor) {
    dropout_kernel.launch(out.device, {ceil_div(out.numel, 4 * 256), 256},
                          DropoutArguments{out.data, x.data, out.numel, key, factor, threshold}, {{"T", out.dtype}});
}

} // namespace reel::cuda

#endif
