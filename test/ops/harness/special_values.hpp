// The values at which kernels go wrong.
#pragma once

#include "../../support/plain.hpp"

#include <cmath>
#include <numbers>

namespace reel::testing {

/// No list is longer.
inline constexpr int64_t special_count = 57;

template <class T>
std::vector<double> floating_special_values() {
    using Limits = std::numeric_limits<T>;
    const double largest = Limits::max(), smallest = Limits::min(), tiniest = Limits::denorm_min();
    std::vector<double> values{nan};
    for (const double size :
         {0., tiniest, smallest / 3, smallest, 1e-20, 1e-4, 0.5, 1 - double{Limits::epsilon()}, 1., 2., 3.,
          // Where exp leaves the finite numbers, the normal ones and all of them, and where a square does.
          std::log(largest) - 0.01, std::log(largest) + 0.01, -std::log(smallest) + 0.5, -std::log(tiniest) - 0.5,
          -std::log(tiniest) + 1, std::sqrt(largest) * 2,
          // Where tanh saturates, and where sin and cos need ever more digits of pi.
          10., 20., std::numbers::pi, 100 * std::numbers::pi, 1e4, 1e6, 1e9, 1e18, largest / 3, largest, inf})
        for (const double sign : {1, -1}) values.push_back(static_cast<T>(sign * size));
    return values;
}

inline const std::vector<double>& special_values(DType dtype) {
    static const std::vector<double> lists[] = {
        {0, 1},
        {0, 1, 2, 7, 8, 127, 128, 254, 255},
        {0, 1, -1, 2, -2, 31, 32, 46'341, 0x1p24 + 1, 0x1p31 - 1, 1 - 0x1p31, -0x1p31},
        {0, 1, -1, 2, -2, 63, 64, 0x1p31, -0x1p31 - 1, 0x1p32, 0x1p53 - 1, 0x1p63, -0x1p63},
        floating_special_values<float>(),
        floating_special_values<double>()};
    return lists[static_cast<int>(dtype)];
}

/// Without those whose sums overflow in one order and not in another.
inline const std::vector<double>& summable_special_values(DType dtype) {
    static const std::vector<double> narrow{nan, inf, -inf, 0., -0., 0x1p-140, 0x1p14, -0x1p14},
        wide{nan, inf, -inf, 0., -0., 0x1p-1060, 0x1p14, -0x1p14};
    return dtype == f32 ? narrow : dtype == f64 ? wide : special_values(dtype);
}

} // namespace reel::testing
