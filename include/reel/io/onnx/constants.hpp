// Turns a constant that differs between the traces of several batch sizes into nodes that compute it from that size.
#pragma once

#include <reel/io/onnx/fit.hpp>

#include <cstring>

namespace reel::detail::onnx {

/// Each way of computing it is left out unless it gives the constant of every trace.
class Varying {
public:
    /// `batch` is a scalar of i64. There is a constant for each of the `sizes`, which ascend.
    Varying(Value batch, const Reals& sizes, const std::vector<Tensor>& constants, DType dtype)
        : batch_(batch), sizes_(sizes), constants_(constants), dtype_(dtype) {
        const DType stored = constants[0].dtype();
        if (is_floating(stored) && is_floating(dtype)) tolerance_ = stored == f64 && dtype == f64 ? 1e-11 : 1e-6;
        for (const Tensor& constant : constants) elements_.push_back(constant.to_vector<double>());
    }

    /// Left out if there is no way. In a shape for Reshape, -1 can stand for one size.
    Value computed(bool is_new_shape) const {
        bool same_shapes = true;
        for (size_t k = 0; k < constants_.size(); ++k) {
            if (constants_[k].rank() != last().rank() || constants_[k].dtype() != last().dtype()) return {};
            same_shapes &= constants_[k].shape() == last().shape();
            for (const double element : elements_[k])
                if (last().dtype() == i64 && std::abs(element) > 0x1p53) return {};
        }
        Value result = same_shapes && last().numel() <= 2 * max_rank ? each_element(is_new_shape) : Value();
        for (const auto way : {&Varying::uniform, &Varying::rows, &Varying::triangles})
            if (result.id < 0) result = (this->*way)();
        return result ? result.to(dtype_) : result;
    }

private:
    const Tensor& last() const { return constants_.back(); }

    /// Numbers of that shape, which trace k has as `number(k, i)`.
    template <class Number>
    Value numbers(const Shape& shape, double tolerance, const Number& number, bool is_new_shape = false) const {
        Reals terms[3];
        int root = 1, varying = 0;
        for (int64_t i = 0; i < shape.product(0, shape.rank()); ++i) {
            Reals values;
            for (size_t k = 0; k < sizes_.size(); ++k) values.push_back(static_cast<double>(number(k, i)));
            const std::optional<Dependence> found = fit(sizes_, values, tolerance);
            if (!found || (i > 0 && found->root != root)) return {};
            root = found->root;
            varying += !found->is_constant();
            for (int power = 0; power < 3; ++power) terms[power].push_back(found->terms[power]);
        }
        const DType dtype = tolerance > 0 ? f64 : i64;
        if (is_new_shape && varying == 1) {
            Reals open = terms[0];
            for (size_t i = 0; i < open.size(); ++i)
                if (terms[1][i] != 0 || terms[2][i] != 0) open[i] = -1;
            if (std::count(open.begin(), open.end(), 0) == 0) return table(open, shape, dtype);
        }
        const auto has = [&](int power) { return std::ranges::any_of(terms[power], [](double x) { return x != 0; }); };
        Value sum = table(terms[0], shape, dtype), size = batch_.to(dtype);
        if (has(1)) sum = sum + table(terms[1], shape, dtype) * size;
        if (has(2)) sum = sum + table(terms[2], shape, dtype) * size * size;
        return root == 1 ? sum : binary("Pow", sum, 1.0 / root);
    }

    Value table(const Reals& values, const Shape& shape, DType dtype) const {
        return batch_.model->constant(copy_of(values.data(), values.size(), f64, shape).to(dtype));
    }

    /// `x` brought to the constant's shape by Expand or Reshape.
    Value shaped(const char* type, Value x) const {
        const Value shape = numbers(last().rank(), 0, [&](size_t k, int64_t i) { return constants_[k].shape()[i]; });
        return x && shape ? node(type, {x.to(dtype_), shape}) : Value();
    }

    Value each_element(bool is_new_shape) const {
        return numbers(last().shape(), tolerance_, [&](size_t k, int64_t i) { return elements_[k][i]; }, is_new_shape);
    }

    /// Such as `zeros({batch, 8})`.
    Value uniform() const {
        for (const Reals& all : elements_)
            for (const double element : all)
                if (!same_number(element, all[0])) return {};
        const auto first = [&](size_t k, int64_t) { return elements_[k].empty() ? 0 : elements_[k][0]; };
        return shaped("Expand", numbers({}, tolerance_, first));
    }

    /// Such as `arange(batch)`, or a vector repeated for each sample, also if the batch was merged with another axis.
    Value rows() const {
        int axis = 0;
        while (axis < last().rank() && constants_[0].size(axis) == last().size(axis)) ++axis;
        if (axis == last().rank()) return {};
        Reals lengths;
        for (const Tensor& constant : constants_) lengths.push_back(static_cast<double>(constant.size(axis)));
        const int64_t outer = last().shape().product(0, axis);
        Value result = progression(outer, lengths);
        if (result.id < 0) result = progression(outer, sizes_);
        if (result.id < 0) result = progression(outer * static_cast<int64_t>(lengths.back() / sizes_.back()), sizes_);
        return shaped("Reshape", result);
    }

    /// The constant as [outer, count, inner], if it goes in even steps along the middle axis.
    Value progression(int64_t outer, const Reals& counts) const {
        const auto most = static_cast<int64_t>(counts.back());
        if (outer == 0 || most < 2) return {};
        const int64_t inner = last().numel() / outer / most;
        Reals starts, steps;
        for (int64_t i = 0; i < outer * inner; ++i) {
            const double* const line = &elements_.back()[i / inner * most * inner + i % inner];
            const double end = line[(most - 1) * inner];
            starts.push_back(line[0]);
            steps.push_back(same_number(line[0], end) ? 0 : (end - line[0]) / (counts.back() - 1));
            if (tolerance_ == 0 && steps.back() != std::round(steps.back())) return {};
        }
        for (size_t k = 0; k < elements_.size(); ++k) {
            const auto count = static_cast<int64_t>(counts[k]);
            if (constants_[k].numel() != outer * count * inner) return {};
            for (int64_t at = 0; at < constants_[k].numel(); ++at) {
                const int64_t i = at / inner / count * inner + at % inner, row = at / inner % count;
                const double way = steps[i] * static_cast<double>(row), element = elements_[k][at];
                if (!same_number(starts[i] + way, element) &&
                    !(std::abs(starts[i] + way - element) <= tolerance_ * std::abs(way)))
                    return {};
            }
        }
        const Value count = numbers({}, 0, [&](size_t k, int64_t) { return counts[k]; });
        if (count.id < 0) return {};
        const Value row = unsqueeze(counting(count), 1);
        if (std::ranges::all_of(steps, [](double step) { return step == 0; }))
            return node("Expand", {table(starts, {outer, 1, inner}, dtype_), node("Shape", {row})});
        const DType dtype = tolerance_ > 0 ? f64 : i64;
        return table(starts, {outer, 1, inner}, dtype) + table(steps, {outer, 1, inner}, dtype) * row.to(dtype);
    }

    /// Such as `eye(batch)`: a square with one number on its diagonal, one above it and one below.
    Value triangles() const {
        if (last().rank() != 2 || last().size(0) < 2) return {};
        const Reals& all = elements_.back();
        const double parts[] = {all[last().size(1)], all[0], all[1]};
        for (size_t k = 0; k < elements_.size(); ++k) {
            const int64_t side = constants_[k].size(0);
            if (constants_[k].size(1) != side) return {};
            for (int64_t at = 0; at < side * side; ++at)
                if (!same_number(elements_[k][at], parts[(at % side >= at / side) + (at % side > at / side)]))
                    return {};
        }
        const Value side = numbers({}, 0, [&](size_t k, int64_t) { return constants_[k].size(0); });
        if (side.id < 0) return {};
        const Value col = counting(side), part = node("Sign", {col - unsqueeze(col, 1)}) + 1;
        return gather(table({std::begin(parts), std::end(parts)}, 3, dtype_), 0, part);
    }

    static Value counting(Value count) { return node("Range", {count.integer(0), count, count.integer(1)}); }

    Value batch_;
    const Reals& sizes_;
    const std::vector<Tensor>& constants_;
    DType dtype_;
    double tolerance_ = 0;
    std::vector<Reals> elements_;
};

} // namespace reel::detail::onnx
