#include "reference.hpp"

#include <algorithm>
#include <cmath>

namespace reel::testing::reference {
namespace {

Plain gather(const Plain& x, const Shape& shape, const Shape& strides) {
    Plain result(shape);
    const std::vector<int64_t> at = offsets(shape, strides);
    for (int64_t i = 0; i < result.size(); ++i) result.values[i] = x.values[at[i]];
    return result;
}

Shape broadcast(Shape a, Shape b) {
    while (a.rank() < b.rank()) a = a.inserted(0, 1);
    while (b.rank() < a.rank()) b = b.inserted(0, 1);
    for (int axis = 0; axis < a.rank(); ++axis)
        if (a[axis] == 1) a[axis] = b[axis];
    return a;
}

Shape with_matrix(Shape batch, int64_t rows, int64_t cols) {
    batch.push_back(rows);
    batch.push_back(cols);
    return batch;
}

Shape batch_of(const Plain& x) { return x.shape.erased(x.rank() - 1).erased(x.rank() - 2); }

double log_sum_exp(Values values) {
    long double total = 0;
    for (const double value : values) total += std::exp(value);
    return std::log(static_cast<double>(total));
}

} // namespace

Plain elementwise(const std::vector<Plain>& inputs, const std::function<double(Values)>& f) {
    Shape shape;
    for (const Plain& input : inputs) shape = broadcast(shape, input.shape);
    std::vector<Plain> wide;
    wide.reserve(inputs.size());
    for (const Plain& input : inputs) wide.push_back(expand(input, shape));
    Plain result(shape);
    std::vector<double> arguments(inputs.size());
    for (int64_t i = 0; i < result.size(); ++i) {
        for (size_t input = 0; input < wide.size(); ++input) arguments[input] = wide[input].values[i];
        result.values[i] = f(arguments);
    }
    return result;
}

Plain reduce(const Plain& x, const Axes& axes, bool keepdim, double (*f)(Values)) {
    Axes order, reduced;
    Shape shape;
    for (int axis = 0; axis < x.rank(); ++axis) {
        const bool named = axes.empty() || std::ranges::count(axes, axis) || std::ranges::count(axes, axis - x.rank());
        (named ? reduced : order).push_back(axis);
        if (!named || keepdim) shape.push_back(named ? 1 : x.shape[axis]);
    }
    for (const int64_t axis : reduced) order.push_back(axis);
    const Plain groups = permute(x, order);
    const int64_t length = groups.shape.product(x.rank() - reduced.rank(), x.rank());
    Plain result(shape);
    for (int64_t i = 0; i < result.size(); ++i) result.values[i] = f(Values(groups.values).subspan(i * length, length));
    return result;
}

double sum(Values values) {
    long double total = 0;
    for (const double value : values) total += value;
    return static_cast<double>(total);
}

double mean(Values values) { return sum(values) / static_cast<double>(values.size()); }

double max(Values values) { return values[static_cast<size_t>(argmax(values))]; }

double argmax(Values values) {
    if (values.empty()) throw std::domain_error("nothing has no maximum");
    size_t best = 0;
    for (size_t i = 1; i < values.size() && !std::isnan(values[best]); ++i)
        if (values[i] > values[best] || std::isnan(values[i])) best = i;
    return static_cast<double>(best);
}

Plain matmul(const Plain& a, const Plain& b) {
    if (b.rank() == 1) {
        const Plain column = matmul(a, reshape(b, {b.size(), 1}));
        return reshape(column, column.shape.erased(column.rank() - 1));
    }
    if (a.rank() == 1) {
        const Plain row = matmul(reshape(a, {1, a.size()}), b);
        return reshape(row, row.shape.erased(row.rank() - 2));
    }
    const Shape batch = broadcast(batch_of(a), batch_of(b));
    const int64_t rows = a.shape[a.rank() - 2], depth = a.shape.back(), cols = b.shape.back();
    const Plain left = expand(a, with_matrix(batch, rows, depth)), right = expand(b, with_matrix(batch, depth, cols));
    Plain result(with_matrix(batch, rows, cols));
    for (int64_t row = 0; row < batch.product(0, batch.rank()) * rows; ++row)
        for (int64_t k = 0; k < depth; ++k) {
            const double factor = left.values[row * depth + k];
            const double* const terms = right.values.data() + (row / rows * depth + k) * cols;
            for (int64_t col = 0; col < cols; ++col) result.values[row * cols + col] += factor * terms[col];
        }
    return result;
}

Plain linear(const Plain& x, const Plain& weight, const Plain& bias) {
    return elementwise({matmul(x, permute(weight, {1, 0})), bias}, [](Values v) { return v[0] + v[1]; });
}

Plain reshape(Plain x, Shape shape) {
    for (int axis = 0; axis < shape.rank(); ++axis)
        if (shape[axis] == -1) shape[axis] = x.size() / -shape.product(0, shape.rank());
    x.shape = shape;
    return x;
}

Plain permute(const Plain& x, const Axes& order) {
    Shape shape, strides;
    for (const int64_t axis : order) {
        shape.push_back(x.shape[axis]);
        strides.push_back(row_major_strides(x.shape)[axis]);
    }
    return gather(x, shape, strides);
}

Plain expand(const Plain& x, const Shape& shape) {
    if (x.shape == shape) return x;
    Shape strides = row_major_strides(x.shape);
    for (int axis = 0; axis < x.rank(); ++axis)
        if (x.shape[axis] == 1) strides[axis] = 0;
    while (strides.rank() < shape.rank()) strides = strides.inserted(0, 0);
    return gather(x, shape, strides);
}

Plain stack(const std::vector<Plain>& inputs, int axis) {
    const int64_t count = std::ssize(inputs), inner = inputs[0].shape.product(axis, inputs[0].rank());
    Plain result(inputs[0].shape.inserted(axis, count));
    for (int64_t i = 0; i < result.size(); ++i)
        result.values[i] = inputs[i / inner % count].values[i / inner / count * inner + i % inner];
    return result;
}

Plain log_softmax(const Plain& x, int axis) {
    const auto minus = [](Values v) { return v[0] - v[1]; };
    if (x.size() == 0) return x;
    const Plain shifted = elementwise({x, reduce(x, axis, true, max)}, minus);
    return elementwise({shifted, reduce(shifted, axis, true, log_sum_exp)}, minus);
}

Plain softmax(const Plain& x, int axis) {
    return elementwise({log_softmax(x, axis)}, [](Values v) { return std::exp(v[0]); });
}

Plain cross_entropy(const Plain& logits, const Plain& labels, const CrossEntropyOptions& options) {
    const int axis = logits.rank() > 1 ? 1 : 0;
    const int64_t classes = logits.shape[axis], inner = logits.shape.product(axis + 1, logits.rank());
    const Plain logs = log_softmax(logits, axis);
    Plain losses(labels.shape);
    double kept = 0;
    for (int64_t i = 0; i < labels.size(); ++i) {
        const auto label = static_cast<int64_t>(labels.values[i]);
        if (label == options.ignore_index) continue;
        losses.values[i] = -logs.values[(i / inner * classes + label) * inner + i % inner];
        ++kept;
    }
    if (options.reduction == Reduction::none) return losses;
    return Plain({}, sum(losses.values) / (options.reduction == Reduction::mean ? std::max(kept, 1.0) : 1));
}

} // namespace reel::testing::reference
