// Fills from a formula in the position.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/elementwise.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(fill_types,
    template <class T>
    struct FillArguments {
        Elements out;
        int64_t numel;
        T numbers[6];
    };
);
// clang-format on

inline constexpr Kernel fill_kernel{"fill", {walk_types, walk_source, functions_source, fill_types}, R"cuda(
INLINE void run(const FillArguments<T>& a) {
    T x[7];
    for (int k = 0; k < 6; ++k) x[k + 1] = a.numbers[k];
    for (int64_t i = thread_number(); i < a.numel; i += thread_count()) {
        x[0] = T(i);
        store(a.out, i, formula(Faults(), x));
    }
}
)cuda"};

/// Element i of contiguous `out` is `Formula()(i, numbers...)`, computed in T. The formula is for any value type.
template <class T, class Formula, class... Numbers>
void fill_by_position(const View& out, Formula /*formula*/, Numbers... numbers) {
    if (out.numel == 0) return;
    const Printed print = [] { return printed_function<T, 1 + sizeof...(Numbers)>("formula", Formula()); };
    fill_kernel.launch(out.device, grid_over(out.numel),
                       FillArguments<T>{elements_of(out), out.numel, {static_cast<T>(numbers)...}},
                       {{"T", dtype_of<T>}, print});
}

} // namespace reel::cuda

#endif
