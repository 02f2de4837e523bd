#pragma once

#include <reel/base/scalar.hpp>
#include <reel/core/tensor.hpp>

#include <ostream>

namespace reel {

/// Prints the values, shape and dtype. Past 1,000 elements, only the ends of each axis are shown.
std::ostream& operator<<(std::ostream& out, const Tensor& x);

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/core/primitives.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>

namespace reel {
namespace detail {

REEL_ON_DEMAND class Printer {
public:
    explicit Printer(const View& view) : view_(view), shown_(view.shape) {
        // Fewer from each end, until even a tensor of many axes is short.
        for (int64_t most : {6, 4, 2, 1})
            for (int axis = 0; axis < view.rank() && shown_.product(0, view.rank()) > summary_threshold; ++axis)
                for (int other = most == 6 ? view.rank() - 1 : axis; other >= axis; --other)
                    shown_[other] = std::min(shown_[other], most);
        collect(0, 0);
        format();
    }

    void print(std::ostream& out, int axis = 0) {
        if (axis == view_.rank()) {
            const std::string& text = texts_[next_++];
            out << std::string(width_ - text.size(), ' ') << text;
            return;
        }
        const bool last = axis + 1 == view_.rank();
        const std::string new_line =
            "," + std::string(axis + 2 < view_.rank() ? 2 : 1, '\n') + std::string(indent + axis + 1, ' ');
        const auto per_line = std::max<int64_t>(1, (line_width - indent - axis) / static_cast<int64_t>(width_ + 2));
        out << '[';
        for (int64_t i = 0; i < shown_[axis]; ++i) {
            if (i > 0) out << (last && i % per_line != 0 ? ", " : new_line);
            print(out, axis + 1);
            if (shown_[axis] < view_.shape[axis] && i + 1 == head(axis)) out << (last ? ", " : new_line) << "...";
        }
        out << ']';
    }

private:
    static constexpr int64_t summary_threshold = 1000, line_width = 100, indent = sizeof("tensor(") - 1;

    int64_t head(int axis) const { return (shown_[axis] + 1) / 2; }

    void collect(int axis, int64_t offset) {
        if (axis == view_.rank())
            return with_type(view_.dtype, [&]<class T>(T) { values_.emplace_back(view_.as<T>()[offset]); });
        for (int64_t i = 0; i < shown_[axis]; ++i)
            collect(axis + 1,
                    offset + (i < head(axis) ? i : view_.shape[axis] - shown_[axis] + i) * view_.strides[axis]);
    }

    /// One notation for all, so that columns line up.
    void format() {
        bool whole = true, extreme = false;
        for (const Scalar& value : values_) {
            const double size = std::abs(value.real());
            if (!std::isfinite(size) || size == 0) continue;
            whole = whole && size == std::floor(size);
            extreme = extreme || size >= 1e8 || size < 1e-4;
        }
        for (const Scalar& value : values_) {
            char text[32];
            if (view_.dtype == boolean)
                std::snprintf(text, sizeof text, "%s", value.integer() ? "true" : "false");
            else if (!is_floating(view_.dtype))
                std::snprintf(text, sizeof text, "%lld", static_cast<long long>(value.integer()));
            else if (std::isnan(value.real()))
                std::snprintf(text, sizeof text, "nan");
            else
                std::snprintf(text, sizeof text, extreme ? "%.4e" : whole ? "%#.0f" : "%.4f", value.real());
            width_ = std::max(width_, texts_.emplace_back(text).size());
        }
    }

    const View& view_;
    /// How many entries of each axis are printed.
    Shape shown_;
    std::vector<Scalar> values_;
    std::vector<std::string> texts_;
    size_t width_ = 0, next_ = 0;
};

} // namespace detail

REEL_BEGIN_OPS(Print)
REEL_OP(std::ostream&) operator<<(std::ostream& out, const Tensor& x) {
    if (!x.defined()) return out << "tensor(undefined)";
    out << "tensor(";
    if (x.is_traced())
        out << "traced";
    else if (x.numel() == 0)
        out << "[]";
    else
        detail::Printer(x.detach().to(Device::cpu()).to(detail::working_dtype(x.dtype())).layout()).print(out);
    if (x.rank() > 0) out << ", shape=" << x.shape();
    out << ", dtype=" << x.dtype();
    if (x.device().is_cuda()) out << ", device=" << x.device();
    return out << (x.requires_grad() ? ", tracked)" : ")");
}
REEL_END_OPS(Print)

} // namespace reel
#endif
