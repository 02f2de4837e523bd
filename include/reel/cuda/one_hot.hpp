#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/elementwise.hpp>
#include <reel/cuda/labels.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(one_hot_types,
    struct OneHotArguments {
        Faults faults;
        Elements labels;
        int64_t* out;
        int64_t numel;
        Divisor classes;
    };
);
// clang-format on

inline constexpr Kernel one_hot_kernel{"one_hot", {walk_types, walk_source, label_source, one_hot_types}, R"cuda(
INLINE void run(const OneHotArguments& a) {
    for (int64_t i = thread_number(); i < a.numel; i += thread_count()) {
        const int64_t row = i / a.classes, column = i - row * a.classes.value, label = load<int64_t>(a.labels, row);
        a.out[i] = is_class(a.faults, label, row, a.classes.value, column == 0) && column == label;
    }
}
)cuda"};

inline void one_hot(const View& out, const View& labels) {
    const Contiguous numbers(labels);
    one_hot_kernel.launch(out.device, grid_over(out.numel),
                          OneHotArguments{faults(out.device, "one_hot"), elements_of(numbers), out.as<int64_t>(),
                                          out.numel, divisor(out.shape.back())});
}

} // namespace reel::cuda

#endif
