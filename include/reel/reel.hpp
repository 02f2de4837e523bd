// All of reel but reel/xtensor.hpp, which needs xtensor.
#pragma once

#include <reel/autograd/anomaly.hpp>
#include <reel/autograd/checkpoint.hpp>
#include <reel/autograd/custom_gradient.hpp>
#include <reel/autograd/derivatives.hpp>
#include <reel/autograd/gradcheck.hpp>
#include <reel/autograd/hooks.hpp>
#include <reel/core/apply.hpp>
#include <reel/core/creation.hpp>
#include <reel/core/print.hpp>
#include <reel/core/tape.hpp>
#include <reel/core/variable.hpp>
#include <reel/cpu/build_info.hpp>
#include <reel/data/dataset.hpp>
#include <reel/data/mnist.hpp>
#include <reel/data/range.hpp>
#include <reel/data/tensors.hpp>
#include <reel/io/checkpoint.hpp>
#include <reel/io/safetensors.hpp>
#include <reel/nn/activations.hpp>
#include <reel/nn/dense.hpp>
#include <reel/nn/module.hpp>
#include <reel/nn/sequential.hpp>
#include <reel/ops/activations.hpp>
#include <reel/ops/arithmetic.hpp>
#include <reel/ops/clamp.hpp>
#include <reel/ops/classify.hpp>
#include <reel/ops/compare.hpp>
#include <reel/ops/diagonal.hpp>
#include <reel/ops/distributions.hpp>
#include <reel/ops/einsum.hpp>
#include <reel/ops/gather.hpp>
#include <reel/ops/generator.hpp>
#include <reel/ops/grids.hpp>
#include <reel/ops/index.hpp>
#include <reel/ops/join.hpp>
#include <reel/ops/logic.hpp>
#include <reel/ops/losses.hpp>
#include <reel/ops/mask.hpp>
#include <reel/ops/math.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/norm.hpp>
#include <reel/ops/pad.hpp>
#include <reel/ops/products.hpp>
#include <reel/ops/random.hpp>
#include <reel/ops/rearrange.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/repeat.hpp>
#include <reel/ops/sampling.hpp>
#include <reel/ops/scan.hpp>
#include <reel/ops/shape.hpp>
#include <reel/ops/softmax.hpp>
#include <reel/ops/sort.hpp>
#include <reel/ops/statistics.hpp>
#include <reel/optim/adam.hpp>
#include <reel/optim/optimizer.hpp>
#include <reel/optim/sgd.hpp>
#include <reel/runtime/memory.hpp>
#include <reel/runtime/threads.hpp>

// It compiles kernels, so a program that links the compiled library includes it only if it needs it.
#if REEL_DEFINITIONS
#include <reel/autograd/custom_elementwise.hpp>
#endif

#include <iostream>
