// Choices by weight, with the draws of cpu/sampling.hpp.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/elementwise.hpp>
#include <reel/cuda/threefry.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(sampling_types,
    struct WeighArguments {
        Faults faults;
        Elements weights;
        int64_t row_step, class_step, classes;
        /// How many weights of a row must be positive. With more than one, `out` gets a race's scores, else running sums.
        int64_t needed;
        uint64_t key;
        double* out;
    };
    struct ChooseArguments {
        const double* sums;
        int64_t* out;
        int64_t numel, samples, classes;
        uint64_t key;
    };
);
// clang-format on

/// A block for each row.
inline constexpr Kernel weigh_kernel{
    "weigh", {walk_types, walk_source, threefry_source, uniform_source, sampling_types}, R"cuda(
INLINE void run(const WeighArguments& a) {
    const int64_t row = blockIdx.x;
    const auto weight = [&](int64_t i) { return load<double>(a.weights, row * a.row_step + i * a.class_step); };
    double* const out = a.out + row * a.classes;
    double top = 0;
    int64_t positive = 0;
    for (int64_t i = threadIdx.x; i < a.classes; i += blockDim.x) {
        const double w = weight(i);
        if (!(w >= 0 && w < infinity<double>()))
            refuse(a.faults, "weight {} of row {} is {}; weights must be finite and not negative", i, row, w);
        top = fmax(top, w);
        positive += w > 0;
        if (a.needed > 1) out[i] = w > 0 ? log(w) - log(-log(1 - uniform<double>(a.key, row * a.classes + i))) : -infinity<double>();
    }
    positive = across_block(positive, Plus());
    if (threadIdx.x == 0 && positive == 0) refuse(a.faults, "every weight of row {} is zero", row);
    if (threadIdx.x == 0 && positive < a.needed)
        refuse(a.faults, "cannot draw {} samples without replacement from the {} positive weights of row {}", a.needed, positive, row);
    if (a.needed > 1) return;

    // Each thread's part starts where the one before ends, to the bit: the sums never fall, and stay level at a zero.
    __shared__ double starts[256];
    const double scale = 1 / fmin(fmax(across_block(top, Larger()), 1e-300), 1e300);
    const int64_t each = (a.classes + blockDim.x - 1) / blockDim.x;
    const int64_t begin = threadIdx.x * each, end = minimum(begin + each, a.classes);
    double part = 0;
    for (int64_t i = begin; i < end; ++i) out[i] = part += weight(i) * scale;
    starts[threadIdx.x] = part;
    __syncthreads();
    double start = 0;
    for (int before = 0; before < threadIdx.x; ++before) start += starts[before];
    for (int64_t i = begin; i < end; ++i) out[i] += start;
}
)cuda"};

inline constexpr Kernel choose_kernel{"choose", {walk_types, threefry_source, uniform_source, sampling_types}, R"cuda(
INLINE void run(const ChooseArguments& a) {
    for (int64_t i = thread_number(); i < a.numel; i += thread_count()) {
        const double* const sums = a.sums + i / a.samples * a.classes;
        const double mark = uniform<double>(a.key, i) * sums[a.classes - 1];
        int64_t choice = 0;
        for (int64_t left = a.classes; left > 1; left -= left / 2)
            if (sums[choice + left / 2 - 1] <= mark) choice += left / 2;
        a.out[i] = choice;
    }
}
)cuda"};

/// Checks each row, and writes the scores of `cpu::fill_race` or, for one sample, the running sums.
inline void weigh_rows(const View& out, const View& weights, int64_t samples, uint64_t key) {
    if (out.numel == 0) return;
    const int64_t classes = weights.shape.back();
    const Grid grid(out.numel / classes, std::min<int64_t>(round_up(ceil_div(classes, 8), 32), 256));
    weigh_kernel.launch(out.device, grid,
                        WeighArguments{faults(out.device, "multinomial"), elements_of(weights), weights.strides[0],
                                       weights.strides.back(), classes, samples, key, out.as<double>()});
}

inline void fill_choices(const View& out, const View& weights, uint64_t key) {
    if (out.numel == 0) return;
    const ScratchView sums(weights.shape, f64, out.device);
    weigh_rows(sums, weights, 1, key);
    choose_kernel.launch(
        out.device, grid_over(out.numel),
        ChooseArguments{sums.as<double>(), out.as<int64_t>(), out.numel, out.shape.back(), weights.shape.back(), key});
}

} // namespace reel::cuda

#endif
