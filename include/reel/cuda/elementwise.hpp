// The kernel around an elementwise op's printed maths. Copies are such an op too.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/functions.hpp>
#include <reel/cuda/transpose.hpp>

namespace reel::cuda {

// clang-format off
REEL_SHARED_SOURCE(elementwise_types,
    /// The output, then the inputs.
    template <int count>
    struct ElementwiseArguments {
        Faults faults;
        Elements operands[count];
        Walk<count> walk;
    };
);
// clang-format on

/// If `packed`, a thread takes four neighbours, and each operand is aligned for that or repeats along them.
inline constexpr Kernel elementwise_kernel{
    "elementwise", {walk_types, walk_source, functions_source, elementwise_types}, R"cuda(
using Arguments = ElementwiseArguments<inputs + 1>;

INLINE Pack<T, 4> load_pack(const Elements& from, int64_t at, bool repeats) {
    if (repeats) {
        const T x = load<T>(from, at);
        return {x, x, x, x};
    }
    if (from.dtype == dtype_of<T>) return *reinterpret_cast<const Pack<T, 4>*>(static_cast<const T*>(from.data) + at);
    const auto bytes = *reinterpret_cast<const Pack<uint8_t, 4>*>(static_cast<const uint8_t*>(from.data) + at);
    return {T(bytes.at[0]), T(bytes.at[1]), T(bytes.at[2]), T(bytes.at[3])};
}

INLINE void run(const Arguments& a) {
    using Result = decltype(maths(a.faults, nullptr));
    int64_t at[inputs + 1];
    T x[inputs];
    if constexpr (packed) {
        const int64_t i = 4 * thread_number();
        if (i >= a.walk.numel) return;
        locate(a.walk, i, at);
        Pack<T, 4> packs[inputs];
        for (int k = 0; k < inputs; ++k) packs[k] = load_pack(a.operands[k + 1], at[k + 1], a.walk.axes[0].steps[k + 1] == 0);
        Pack<Result, 4> results;
        for (int lane = 0; lane < 4; ++lane) {
            for (int k = 0; k < inputs; ++k) x[k] = packs[k].at[lane];
            results.at[lane] = maths(a.faults, x);
        }
        *reinterpret_cast<Pack<Result, 4>*>(static_cast<Result*>(a.operands[0].data) + at[0]) = results;
    } else {
        // Two at a time, since one load a thread cannot keep the memory busy.
        for (int64_t i = thread_number() + int64_t(blockIdx.x) * blockDim.x; i < a.walk.numel; i += 2 * thread_count()) {
            const bool both = i + blockDim.x < a.walk.numel;
            int64_t other_at[inputs + 1];
            T other[inputs];
            locate(a.walk, i, at);
            locate(a.walk, both ? i + blockDim.x : i, other_at);
            for (int k = 0; k < inputs; ++k) x[k] = load<T>(a.operands[k + 1], at[k + 1]);
            for (int k = 0; k < inputs; ++k) other[k] = load<T>(a.operands[k + 1], other_at[k + 1]);
            store(a.operands[0], at[0], maths(a.faults, x));
            if (both) store(a.operands[0], other_at[0], maths(a.faults, other));
        }
    }
}
)cuda"};

/// The source of `maths(faults, x)`, the type that it takes, and the dtype of memory that can hold its result as it is.
struct Maths {
    Printed print;
    DType dtype, result;
};

/// Whether view `k` of the walk repeats along the first axis, or is aligned for packs of four along it.
template <int count>
bool lies_in_packs(const Walk<count>& walk, size_t k, const Elements& operand) {
    const int64_t step = walk.axes[0].steps[k];
    if (step == 0) return true;
    if (step != 1 || address_of(operand.data) % std::min<int64_t>(16, 4 * size_of(operand.dtype)) != 0) return false;
    for (int axis = 1; axis < walk.rank; ++axis)
        if (walk.axes[axis].steps[k] % 4 != 0) return false;
    return true;
}

template <int count>
bool can_pack(const ElementwiseArguments<count>& a, const Maths& maths) {
    if (a.walk.axes[0].size.value % 4 != 0 || a.operands[0].dtype != maths.result) return false;
    for (int k = 0; k < count; ++k) {
        const Elements& operand = a.operands[k];
        const bool converts = k > 0 && operand.dtype != maths.dtype && operand.dtype > u8;
        if (!lies_in_packs(a.walk, k, operand) || (converts && a.walk.axes[0].steps[k] != 0)) return false;
    }
    return true;
}

template <int count>
void launch_elementwise(Device device, const Maths& maths, const ElementwiseArguments<count>& a) {
    const bool packed = can_pack(a, maths);
    elementwise_kernel.launch(
        device, packed ? Grid(ceil_div(a.walk.numel, 4 * 128), 128) : grid_over(ceil_div(a.walk.numel, 2)), a,
        {{"T", maths.dtype}, {"inputs", count - 1}, {"packed", packed}, maths.print});
}

/// `views` are the output and the broadcast inputs, which may be single numbers on the host.
template <int count>
[[gnu::noinline]] void run_elementwise(const char* op, const Maths& maths, const View* const (&views)[count]) {
    const View& out = *views[0];
    if (out.numel == 0) return;
    ElementwiseArguments<count> a{faults(out.device, op), {}, walk_over(views)};
    for (int k = 0; k < count; ++k) a.operands[k] = elements_of(*views[k], maths.dtype);
    // In a long run, packs repay a launch for the elements that they leave over.
    if (const int64_t rest = out.numel % 4; rest > 0 && a.walk.rank == 1 && out.numel > 1 << 21) {
        Walk<count>& walk = a.walk;
        walk.axes[0].size = divisor(walk.numel -= rest);
        launch_elementwise(out.device, maths, a);
        for (int k = 0; k < count; ++k)
            if (Elements& operand = a.operands[k]; operand.data)
                operand.data =
                    static_cast<std::byte*>(operand.data) + walk.numel * walk.axes[0].steps[k] * size_of(operand.dtype);
        walk.axes[0].size = divisor(walk.numel = rest);
    }
    launch_elementwise(out.device, maths, a);
}

inline std::string printed_copy() { return "INLINE T maths(const Faults&, const T* x) { return x[0]; }\n"; }

/// Writes `from`, broadcast and converted as needed, to `to`. Its strides may be negative. It is on the same GPU, or is
/// one number on the host.
[[gnu::noinline]] inline void copy(const View& to, const View& from) {
    if (copy_in_tiles(to, from)) return;
    const DType held = to.dtype > f64 ? f32 : to.dtype;
    run_elementwise("to", {printed_copy, held, held}, {&to, &from});
}

inline std::string printed_sum() { return "INLINE T maths(const Faults&, const T* x) { return x[0] + x[1]; }\n"; }

/// `x` broadcasts.
inline void add_to(const View& total, const View& x) {
    run_elementwise("add", {printed_sum, total.dtype, total.dtype}, {&total, &total, &x});
}

/// A view's elements in row-major order and in `type`: the view itself if it is so already, else a copy.
struct Contiguous : View {
    Contiguous(const View& view, DType type)
        : View(view.shape, type, view.data, view.device),
          memory_(device, view.contiguous && view.dtype == type ? 0 : bytes()) {
        if (!memory_.data()) return;
        data = memory_.data();
        copy(*this, view);
    }
    explicit Contiguous(const View& view) : Contiguous(view, view.dtype) {}

private:
    Scratch memory_;
};

} // namespace reel::cuda

#endif
