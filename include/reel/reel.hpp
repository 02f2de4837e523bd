// All of reel but reel/xtensor.hpp, which needs xtensor.
#pragma once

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
#include <reel/ops/compare.hpp>
#include <reel/ops/generator.hpp>
#include <reel/ops/losses.hpp>
#include <reel/ops/math.hpp>
#include <reel/ops/matmul.hpp>
#include <reel/ops/random.hpp>
#include <reel/ops/reduce.hpp>
#include <reel/ops/shape.hpp>
#include <reel/ops/softmax.hpp>
#include <reel/optim/adam.hpp>
#include <reel/optim/optimizer.hpp>
#include <reel/optim/sgd.hpp>
#include <reel/runtime/memory.hpp>
#include <reel/runtime/threads.hpp>

#include <iostream>
