// The elementary functions of lanes against the C library in long double, over their whole ranges.
#include <reel/cpu/lanes.hpp>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>

#include <bit>
#include <random>
#include <vector>

using namespace reel;
using cpu::Lanes;

namespace {

using Real = long double;

/// Special values, the neighbours of multiples of pi / 2 and of 1, and random numbers of every size.
template <class T>
std::vector<T> arguments(unsigned seed) {
    using Limits = std::numeric_limits<T>;
    std::mt19937_64 random(seed);
    std::vector<T> values;
    const T special[] = {0,
                         0.5,
                         1,
                         2,
                         3,
                         1e10,
                         Limits::denorm_min(),
                         Limits::min(),
                         Limits::max(),
                         Limits::infinity(),
                         Limits::quiet_NaN()};
    // Seeds 0 and 1 give every pair of special values.
    for (const T first : special)
        for (const T second : special)
            for (int signs = 0; signs < 4; ++signs)
                values.push_back((seed ? second : first) * (signs >> seed & 1 ? -1 : 1));
    const auto unit = [&] { return static_cast<Real>(static_cast<int64_t>(random())) * 0x1p-63L; };
    for (int i = 0; i < 4000; ++i) {
        values.push_back(
            std::bit_cast<T>(static_cast<std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>(random())));
        for (const Real size : {1, 2, 6, 30, 110, 760}) values.push_back(static_cast<T>(unit() * size));
        values.push_back(static_cast<T>(std::ldexp(unit(), i % 120 - 60)));
        values.push_back(static_cast<T>((1 + std::ldexp(unit(), -(i % 54))) * (i % 7 ? 1 : -1)));
        values.push_back(static_cast<T>(std::round(std::ldexp(unit(), i % 50)) * std::numbers::pi_v<Real> / 2));
    }
    if (seed) std::shuffle(values.begin() + 4 * std::size(special) * std::size(special), values.end(), random);
    return values;
}

/// In units of the last place. A wrong NaN, infinity or sign is infinitely far.
template <class T>
double distance(T value, Real exact) {
    using Limits = std::numeric_limits<T>;
    constexpr double far = std::numeric_limits<double>::infinity();
    const auto rounded = static_cast<T>(exact);
    if (std::isnan(value) || std::isnan(exact)) return std::isnan(value) == std::isnan(exact) ? 0 : far;
    if (std::signbit(value) != std::signbit(rounded)) return far;
    if (value == rounded) return 0;
    if (std::isinf(rounded)) return far;
    const int exponent =
        std::max(rounded == 0 ? Limits::min_exponent - 1 : std::ilogb(rounded), Limits::min_exponent - 1);
    return static_cast<double>(std::ldexp(std::abs(value - exact), Limits::digits - 1 - exponent));
}

template <class T>
void check(const char* name, double ulps, Lanes<T> (*function)(Lanes<T>, Lanes<T>), Real (*reference)(Real, Real)) {
    static const std::vector<T> xs = arguments<T>(0), ys = arguments<T>(1);
    std::vector<T> results(xs.size());
    for (int64_t i = 0, count = std::ssize(xs); count > 0; i += Lanes<T>::size, count -= Lanes<T>::size)
        function(Lanes<T>::load(&xs[i], count), Lanes<T>::load(&ys[i], count)).store(&results[i], count);
    double worst = 0;
    size_t at = 0;
    for (size_t i = 0; i < xs.size(); ++i)
        if (const double error = distance(results[i], reference(xs[i], ys[i])); error > worst) {
            worst = error;
            at = i;
        }
    CAPTURE(name, xs[at], ys[at], results[at], reference(xs[at], ys[at]));
    CHECK(worst <= ulps);
}

/// By Newton's method on erfc in the tails, where erf has lost its digits.
Real exact_erfinv(Real x) {
    const Real size = std::abs(x);
    if (!(size < 1)) return size == 1 ? x * INFINITY : NAN;
    Real y = size < 0.5 ? size : std::sqrt(-std::log(1 - size));
    for (int step = 0; step < 8; ++step) {
        const Real excess = size < 0.5 ? std::erf(y) - size : std::erfc(y) * std::log((1 - size) / std::erfc(y));
        y -= excess * std::exp(y * y) / (2 * std::numbers::inv_sqrtpi_v<Real>);
    }
    return std::copysign(y, x);
}

Real exact_softplus(Real x) { return std::max<Real>(x, 0) + std::log1p(std::exp(-std::abs(x))); }

template <class T>
T lane_pow(T x, T y) {
    return pow(Lanes<T>(x), y).first();
}

} // namespace

#define CHECK_ULPS(ulps, call, exact)                                                                                  \
    check<TestType>(                                                                                                   \
        #call, ulps, [](Lanes<TestType> x, [[maybe_unused]] Lanes<TestType> y) { return call; },                       \
        [](Real x, [[maybe_unused]] Real y) -> Real { return exact; })
#define CHECK_AS_STD(ulps, call) CHECK_ULPS(ulps, call, std::call)

TEMPLATE_TEST_CASE("exponentials and logarithms are within a few ulps", "[lanes]", float, double) {
    CHECK_AS_STD(1.5, exp(x));
    CHECK_AS_STD(1.5, exp2(x));
    CHECK_AS_STD(2.5, expm1(x));
    CHECK_AS_STD(2, log(x));
    CHECK_AS_STD(2.5, log2(x));
    CHECK_AS_STD(2.5, log10(x));
    CHECK_AS_STD(2, log1p(x));
    CHECK_AS_STD(1.5, pow(x, y));
    CHECK_AS_STD(1.5, hypot(x, y));
}

TEMPLATE_TEST_CASE("trigonometric and hyperbolic functions are within a few ulps", "[lanes]", float, double) {
    CHECK_AS_STD(2, sin(x));
    CHECK_AS_STD(2, cos(x));
    CHECK_AS_STD(4, tan(x));
    CHECK_AS_STD(3, asin(x));
    CHECK_AS_STD(2, acos(x));
    CHECK_AS_STD(2, atan(x));
    CHECK_AS_STD(3, atan2(x, y));
    CHECK_AS_STD(3, sinh(x));
    CHECK_AS_STD(2, cosh(x));
    CHECK_AS_STD(3, tanh(x));
    CHECK_AS_STD(3, asinh(x));
    CHECK_AS_STD(3, acosh(x));
    CHECK_AS_STD(3, atanh(x));
}

TEMPLATE_TEST_CASE("error functions and activations are within a few ulps", "[lanes]", float, double) {
    CHECK_AS_STD(2, erf(x));
    CHECK_AS_STD(5, erfc(x));
    CHECK_ULPS(4, erfinv(x), exact_erfinv(x));
    CHECK_ULPS(3, softplus(x, 1, 50), exact_softplus(x));
    CHECK_ULPS(3, abs(log_sigmoid(x)), exact_softplus(-x));
    CHECK_ULPS(3, elu(x), x > 0 ? x : std::expm1(x));
    // Further down a factor is a denormal number, with few digits.
    CHECK_ULPS(6, gelu(clamp_min(x, -12)),
               (x = std::max<Real>(x, -12), x * std::erfc(-x / std::numbers::sqrt2_v<Real>) / 2));
    CHECK_ULPS(4, silu(clamp_min(x, -80)), (x = std::max<Real>(x, -80), x / (1 + std::exp(-x))));
    CHECK_ULPS(5, mish(clamp_min(x, -80)), (x = std::max<Real>(x, -80), x * std::tanh(exact_softplus(x))));
}

TEMPLATE_TEST_CASE("rounding and fmod are exact", "[lanes]", float, double) {
    CHECK_AS_STD(0, floor(x));
    CHECK_AS_STD(0, ceil(x));
    CHECK_AS_STD(0, trunc(x));
    CHECK_ULPS(0, round(x), std::nearbyint(x));
    CHECK_AS_STD(0, fmod(x, y));
}

TEMPLATE_TEST_CASE("powers and logarithms that fit are exact", "[lanes]", float, double) {
    using T = TestType;
    using V = Lanes<T>;
    int inexact = 0;
    for (int base = 2; base < 4000; ++base) {
        Real power = base;
        for (int exponent = 1; power < 2 / std::numeric_limits<T>::epsilon(); ++exponent) {
            inexact += lane_pow<T>(base, exponent) != power;
            if (exponent == 2 || exponent == 4) inexact += lane_pow<T>(power, T{1} / exponent) != base;
            if (base == 2) inexact += log2(V(power)).first() != exponent || exp2(V(exponent)).first() != power;
            if (base == 10) inexact += log10(V(power)).first() != exponent;
            power *= base;
        }
    }
    CHECK(inexact == 0);
}
