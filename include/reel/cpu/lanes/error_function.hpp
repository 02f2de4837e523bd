// The error function of lanes, its complement and its inverse.
#pragma once

#include <reel/cpu/lanes/logarithm.hpp>

namespace reel::cpu {
inline namespace REEL_ARCH {

/// erf(x) / x - 1 for x^2 in [0, 1].
inline constexpr Polynomial<7, 12> erf_polynomial{
    {0.12837917f, -0.37612626f, 0.11283594f, -0.026854211f, 0.0051890872f, -0.00080168643f, 7.875875e-05f},
    {0.12837916709551256, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777, 0.0052239776071164225,
     -0.0008548325975389692, 0.00012055294904839707, -1.492473690741966e-05, 1.6447424703317362e-06,
     -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10}};
/// erfc(x) exp(x^2) (x + 3) for (x - 3) / (x + 3), with x in [0, 10.3] (f32) or [0, 27.4] (f64).
inline constexpr Polynomial<10, 23> erfc_polynomial{
    {1.0740069f, -0.8833945f, 0.59022844f, -0.3104666f, 0.11952717f, -0.026836919f, -0.0012170287f, 0.0030785995f,
     -0.00049844634f, -0.00033360915f},
    {1.0740069070883398,      -0.8833944531698837,     0.5902283571041006,     -0.31046726190055335,
     0.11952776128737781,     -0.026827234624936122,   -0.001212416629496203,  0.0030340620078769527,
     -0.0005483096617440871,  -0.0002767778985155426,  0.00010756126189733491, 3.0398396692773668e-05,
     -1.7469538674454155e-05, -4.749816286671137e-06,  2.7624311385785647e-06, 9.995967191811939e-07,
     -4.0259279355977996e-07, -2.3333972736024596e-07, 4.015041148670902e-08,  4.894159324138131e-08,
     2.4924457147235315e-09,  -6.4290412817712355e-09, -1.6290648090025692e-09}};
/// Their quotient is normal_cdf(-x) exp(x^2 / 2) for x in [0, 14.6], with the least relative error.
inline constexpr float normal_tail_numerator[] = {0.5f, 0.43779594f, 0.18283886f, 0.040491898f, 0.00409302f},
                       normal_tail_denominator[] = {1, 1.6734767f, 1.200915f, 0.46841753f, 0.101504646f, 0.010259559f};
/// erfinv(x) / x, with w = -log(1 - x^2): for w - 3.125 up to w = 6.25, and from there on for sqrt(w) - 3.5.
inline constexpr Polynomial<11, 24> erfinv_polynomial{
    {1.6536546f, 0.24015819f, -0.006033683f, -0.0007406987f, 0.0001867594f, -1.388702e-05f, -1.3799743e-06f,
     4.256628e-07f, -2.5652877e-08f, -4.6076467e-09f, 6.983681e-10f},
    {1.6536545626831027,      0.2401581824255883,      -0.00603367087142785,    -0.000740702534154477,
     0.00018673420802464837,  -1.3882523394405316e-05, -1.3654691850603575e-06, 4.234788173782339e-07,
     -2.9070382262927266e-08, -4.11266082002324e-09,   1.0512181539804126e-09,  -5.414287198084716e-11,
     -1.2976885526532075e-11, 2.6304834740560442e-12,  -8.118399443074353e-14,  -4.001237735091896e-14,
     6.596407712420834e-15,   -4.0282154327661744e-17, -1.3016928016796445e-16, 1.557432024623325e-17,
     1.150022252066253e-18,   -3.4996044354754177e-19, -1.113483769832702e-21,  3.240704459379902e-21}};
inline constexpr Polynomial<9, 29> erfinv_tail_polynomial{
    {3.3354857f, 1.007369f, 0.0032769276f, -0.002070074f, 0.0010903247f, -0.00063274504f, 0.00046865182f,
     -0.00032175973f, -3.1728214e-05f},
    {3.3354857170835537,     1.0073688127440543,      0.0032768662191000894,   -0.002063175087662167,
     0.001093456383771106,   -0.0006798558576013277,  0.0004307712311143878,   -0.00022508928335677317,
     7.842382169424859e-05,  -5.482073994053259e-06,  -1.3385537237441906e-05, 9.409865296683006e-06,
     -2.86722883590348e-06,  -1.4961069424340945e-07, 5.779939310402407e-07,   -2.69578836250847e-07,
     4.316365387253763e-08,  1.8966068931748025e-08,  -1.5084265176241576e-08, 4.594763199050274e-09,
     -2.645489891240575e-10, -4.1291798908876863e-10, 2.1972680906716496e-10,  -6.224864924360602e-11,
     1.0931431688642623e-11, -1.0640631298121167e-12, 1.8148564895354083e-14,  7.141830780922833e-15,
     -5.468359162587923e-16}};

/// |x|, but no more than where exp(-rate x^2) is 0.
template <class T>
REEL_INLINE Lanes<T> gaussian_reach(Lanes<T> x, double rate) {
    return at_most(abs(x), by_precision<T>(10.3, 27.4) / std::sqrt(rate));
}

/// exp(-rate x^2), where the rate is 1 or 0.5. The rounding of the square would cost many digits, so it is undone.
template <class T>
REEL_INLINE Lanes<T> gaussian(Lanes<T> x, double rate) {
    const Lanes<T> size = gaussian_reach(x, rate), falling = size * -rate;
    const Lanes<T> n = fma(size * size, -rate * std::numbers::log2e, rounder<T>) - rounder<T>;
    const Lanes<T> r = fma(n, -ln2_low<T>, cancelling_fma(falling, size, n * -ln2_high<T>));
    return scaled(fma(r * r, exp_polynomial(r), 1 + r), n);
}

/// erfc(x) exp(x^2), for x >= 0, as far as erfc(x) is not 0.
template <class T>
REEL_INLINE Lanes<T> scaled_erfc(Lanes<T> x) {
    const Lanes<T> t = 1 / (x + 3);
    return t * erfc_polynomial(fma(2 * x, t, -1));
}

template <class T>
REEL_INLINE Lanes<T> erf_near_zero(Lanes<T> x) {
    return fma(x, erf_polynomial(x * x), x);
}

template <class T>
Lanes<T> erf(Lanes<T> x) {
    const Lanes<T> size = at_most(abs(x), 6);
    return where(size < 1, erf_near_zero(x), times_sign_of(x, 1 - scaled_erfc(size) * exp_of_negative(-size * size)));
}

template <class T>
Lanes<T> erfc(Lanes<T> x) {
    const Lanes<T> tail = scaled_erfc(gaussian_reach(x, 1)) * gaussian(x, 1);
    return where(abs(x) < 0.5, 1 - erf_near_zero(x), where(x < 0, 2 - tail, tail));
}

/// The probability that a standard normal number is below x.
template <class T>
REEL_INLINE Lanes<T> normal_cdf(Lanes<T> x) {
    const Lanes<T> size = gaussian_reach(x, 0.5);
    Lanes<T> tail = gaussian(x, 0.5);
    if constexpr (sizeof(T) == 4) {
        tail = tail * (polynomial(size, normal_tail_numerator) / polynomial(size, normal_tail_denominator));
    } else { // scaled_erfc(|x| / sqrt 2) / 2, with the factors folded into its constants
        const Lanes<T> t = (std::numbers::sqrt2 / 2) / (size + 3 * std::numbers::sqrt2);
        tail = tail * (t * erfc_polynomial(fma(size * (2 * std::numbers::sqrt2), t, -1)));
    }
    return where(x < 0, tail, 1 - tail);
}

template <class T>
Lanes<T> erfinv(Lanes<T> x) {
    const Lanes<T> w = -log((1 - x) * (1 + x)), central = x * erfinv_polynomial(w - 3.125);
    const auto in_tail = w > 6.25;
    if (!in_tail.any()) return central;
    return where(in_tail, x * where(isinf(w), w, erfinv_tail_polynomial(sqrt(w) - 3.5)), central);
}

} // namespace REEL_ARCH
} // namespace reel::cpu
