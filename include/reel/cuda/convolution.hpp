// Convolutions on a GPU: picks between cuDNN and reel's own kernel.
#pragma once
#ifdef REEL_CUDA

#include <reel/base/epilogue.hpp>
#include <reel/cuda/control.hpp>
#include <reel/cuda/convolution_cudnn.hpp>
#include <reel/cuda/convolution_tiles.hpp>

namespace reel::cuda {

/// A call of cuDNN, with the copy of the weights and the bias, takes the host about as long as the own kernel takes for
/// this many multiplications. Tensor cores repay it sooner.
inline bool repays_cudnn(double multiplications, DType dtype) {
    return multiplications > (dtype == f32 && precision() == Precision::f32 ? 8e8 : 3e8);
}

[[gnu::noinline]] inline void run_convolution(const ConvolutionCall& call) {
    if (call.y.numel == 0) return fill_zeros(call.weights);
    ConvolutionTiles tiles(call);
    const Convolutions chosen = chosen_convolutions.load(std::memory_order_relaxed);
#ifdef REEL_WITH_CUDNN
    const bool tries_cudnn = chosen == Convolutions::automatic ? repays_cudnn(tiles.multiplications(), call.x.dtype)
                                                               : chosen == Convolutions::cudnn;
    if (tries_cudnn && one_for<CudnnConvolutions>(call.x.device).run(call)) return;
#endif
    if (chosen == Convolutions::cudnn)
        fail("conv", "cuDNN is absent, or has no deterministic engine that ties ", call.x.shape, " and ", call.y.shape,
             " by ", call.weights.shape, "; choose cuda::Convolutions::automatic");
    tiles.run();
}

/// As `cpu::convolve`.
template <Unknown unknown>
void convolve(const View& x, const View& weights, const View& y, const View* bias, const detail::Convolution& how,
              const detail::Epilogue* /* never given */) {
    run_convolution({how, unknown, x, weights, y, bias});
}

} // namespace reel::cuda

#endif
