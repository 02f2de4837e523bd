// What the kernels compute, as the plainest loops in double precision.
#pragma once

#include "plain.hpp"

#include <reel/ops/losses.hpp>

#include <functional>
#include <span>

namespace reel::testing::reference {

using Values = std::span<const double>;

/// `f` of the matching elements of the broadcast inputs.
Plain elementwise(const std::vector<Plain>& inputs, const std::function<double(Values)>& f);

/// `f` of each group of elements that differ only along `axes`, in row-major order. No axes means all.
Plain reduce(const Plain& x, const Axes& axes, bool keepdim, double (*f)(Values));
double sum(Values values);
double mean(Values values);
/// These two throw std::domain_error if there are no values.
double max(Values values);
double argmax(Values values);

Plain matmul(const Plain& a, const Plain& b);
Plain linear(const Plain& x, const Plain& weight, const Plain& bias = Plain({}));

/// A size of -1 takes what is left.
Plain reshape(Plain x, Shape shape);
Plain permute(const Plain& x, const Axes& order);
Plain expand(const Plain& x, const Shape& shape);
Plain stack(const std::vector<Plain>& inputs, int axis);

Plain log_softmax(const Plain& x, int axis);
Plain softmax(const Plain& x, int axis);
Plain cross_entropy(const Plain& logits, const Plain& labels, const CrossEntropyOptions& options);

} // namespace reel::testing::reference
