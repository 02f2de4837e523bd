// Kernels that choose by device, for ops that are made of nothing else. `elementwise_kernel` is another.
#pragma once

#include <reel/cpu/reduce.hpp>
#include <reel/cuda/reduce.hpp>

namespace reel::detail {

/// Writes `from`, broadcast and converted as needed, to `to`. It is on the same device, or is one number on the host.
inline void copy_elements(const View& to, const View& from) {
    REEL_ON_GPU(to.device, cuda::copy(to, from));
    cpu::copy(to, from);
}

/// `out` is dense.
inline void zero_elements(const View& out) {
    REEL_ON_GPU(out.device, cuda::fill_zeros(out));
    cpu::fill_zeros(out);
}

/// A reduction with the maths of every device.
struct Folding : cpu::Reduction {
    /// Null without REEL_CUDA.
    std::string (*printed_first)(), (*printed_later)();
};

template <class Reducer, class Term, class T>
constexpr Folding folding_in(T type, const View* side = nullptr, int64_t cost = 1) {
    return {cpu::reduction_in<Reducer, Term>(type, side, cost), REEL_IF_CUDA(cuda::printed_reduction<Reducer, Term, T>),
            REEL_IF_CUDA(cuda::printed_reduction<Reducer, cpu::Itself, T>)};
}

/// Reduces the axes of `in` whose bits are set in `axes`. `out` is contiguous, and may lack those axes.
inline void fold(const Folding& how, const View& out, const View& in, uint32_t axes) {
    REEL_ON_GPU(out.device, cuda::reduce({how.dtype, how.printed_first, how.printed_later, how.side, how.positions},
                                         out, in, axes));
    cpu::reduce(how, out, in, axes);
}

} // namespace reel::detail
