// A step length that meets the strong Wolfe conditions (Nocedal and Wright, algorithms 3.5 and 3.6), with PyTorch's
// constants, so that both try the same points.
#pragma once

#include <reel/core/tensor.hpp>

#include <cmath>

namespace reel::detail {

/// The loss, its gradient, and its slope along the line, `length` along it.
struct LinePoint {
    double length, loss, slope;
    Tensor gradient;
};

/// Where the cubic through two points is least, within bounds. Without such a place, the middle.
inline double cubic_minimum(const LinePoint& a, const LinePoint& b, double lowest, double highest) {
    const LinePoint &left = a.length <= b.length ? a : b, &right = a.length <= b.length ? b : a;
    const double width = right.length - left.length;
    const double bend = left.slope + right.slope - 3 * (right.loss - left.loss) / width;
    const double root = std::sqrt(bend * bend - left.slope * right.slope);
    const double least = right.length - width * (right.slope + root - bend) / (right.slope - left.slope + 2 * root);
    return std::isnan(least) ? (lowest + highest) / 2 : std::clamp(least, lowest, highest);
}

/// `Probe` gives the LinePoint at a length.
template <class Probe>
class WolfeSearch {
public:
    /// It probes once, and at most `budget` times more. `reach` is the largest element of the direction.
    WolfeSearch(Probe& probe, LinePoint origin, double reach, int64_t budget)
        : probe_(probe), origin_(std::move(origin)), reach_(reach), budget_(budget) {}

    /// Goes further and further until it has passed a minimum.
    LinePoint from(double length) {
        LinePoint previous = origin_, point = probe_(length);
        for (; tries_ < budget_; ++tries_) {
            if (too_high(point) || (tries_ > 1 && point.loss >= previous.loss)) return zoom(previous, point);
            if (flat_enough(point)) return point;
            if (point.slope >= 0) return zoom(previous, point);
            const double nearest = point.length + 0.01 * (point.length - previous.length);
            const double further = cubic_minimum(previous, point, nearest, 10 * point.length);
            previous = std::exchange(point, probe_(further));
        }
        return point.loss < origin_.loss ? point : origin_;
    }

private:
    /// NaN is too high, so the search backs away from where the loss is not defined.
    bool too_high(const LinePoint& point) const {
        return !(point.loss <= origin_.loss + 1e-4 * point.length * origin_.slope);
    }
    bool flat_enough(const LinePoint& point) const { return std::abs(point.slope) <= -0.9 * origin_.slope; }

    /// Narrows an interval that holds an acceptable point.
    LinePoint zoom(LinePoint low, LinePoint high) {
        if (high.loss < low.loss) std::swap(low, high);
        for (; tries_ < budget_ && std::abs(high.length - low.length) * reach_ >= 1e-9; ++tries_) {
            LinePoint point = probe_(length_between(low, high));
            if (too_high(point) || point.loss >= low.loss) {
                high = std::move(point);
                if (high.loss < low.loss) std::swap(low, high);
                continue;
            }
            if (flat_enough(point)) return point;
            if (point.slope * (high.length - low.length) >= 0) high = low;
            low = std::move(point);
        }
        return low;
    }

    /// A point within a tenth of an end gains little, so it is not tried twice in a row.
    double length_between(const LinePoint& a, const LinePoint& b) {
        const double first = std::min(a.length, b.length), last = std::max(a.length, b.length);
        const double length = cubic_minimum(a, b, first, last), margin = 0.1 * (last - first);
        const double clearance = std::min(length - first, last - length);
        const bool moves_in = clearance < margin && (crawling_ || clearance <= 0);
        crawling_ = clearance < margin && !moves_in;
        return moves_in ? std::clamp(length, first + margin, last - margin) : length;
    }

    Probe& probe_;
    LinePoint origin_;
    double reach_;
    int64_t budget_, tries_ = 0;
    bool crawling_ = false;
};

} // namespace reel::detail
