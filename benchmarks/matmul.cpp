// Times square matmul as a share of the processor's peak. The peak is measured in turn with each block, because it
// drifts.
#include "timing.hpp"

#include <reel/cpu/lanes.hpp>
#include <reel/reel.hpp>

#include <CLI/CLI.hpp>

#include <cstdio>

using namespace reel;

namespace {

/// Floating-point operations a second when every thread does nothing but multiply-adds in registers.
template <class T>
double peak_flops() {
    using V = cpu::Lanes<T>;
    constexpr int chains = 12, rounds = 2'000'000;
    const int threads = get_num_threads();
    const double seconds = timing::block(1, [&](int64_t) {
        detail::run_parts(threads, [](int) {
            volatile T opaque = 0.5;
            const V factor = T{opaque}, term = T{opaque};
            V sums[chains];
#pragma GCC unroll 12
            for (V& sum : sums) sum = T{opaque};
            for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
                for (V& sum : sums) sum = fma(sum, factor, term);
            }
#pragma GCC unroll 12
            for (const V& sum : sums) opaque = sum.first();
        });
    });
    return 2.0 * V::size * chains * rounds * threads / seconds;
}

template <class T>
void report(int64_t size) {
    const Tensor a = randn({size, size}, dtype_of<T>), b = randn({size, size}, dtype_of<T>);
    const auto product = [&](int64_t) { const Tensor c = matmul(a, b); };
    const int64_t count = timing::calls_in(0.02, product);
    std::vector<double> rates, shares;
    for (int round = 0; round < 15; ++round) {
        rates.push_back(2.0 * static_cast<double>(size * size * size) / timing::block(count, product));
        shares.push_back(rates.back() / peak_flops<T>());
    }
    std::printf("%s %5lld: %6.1f GFLOP/s, %3.0f%% of peak\n", name_of(dtype_of<T>), static_cast<long long>(size),
                timing::median(rates) / 1e9, 100 * timing::median(shares));
}

} // namespace

int main(int argc, char** argv) {
    std::vector<int64_t> sizes{64, 128, 256, 257, 333, 512, 777, 1024, 2048};
    CLI::App app("Times square matmul against the peak of fused multiply-adds.");
    app.add_option("sizes", sizes)->check(CLI::Range(1, 16384));
    CLI11_PARSE(app, argc, argv);
    std::cout << build_info() << ", " << get_num_threads() << " threads\n" << std::flush;
    for (const int64_t size : sizes) report<float>(size);
    for (const int64_t size : sizes) report<double>(size);
}
