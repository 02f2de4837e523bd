// One vector register of numbers, with the operators and function names that Tensor has. Maths written for "any value
// type" therefore runs on either. Where xsimd departs from the C library on special values, this file corrects it.
#pragma once

#include <reel/cpu/arch.hpp>

#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>
#include <utility>

#define REEL_INLINE [[gnu::always_inline]] inline

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
struct Lanes {
    using Batch = xsimd::batch<T>;
    typedef T Native __attribute__((vector_size(sizeof(Batch)))); // NOLINT(modernize-use-using): needs a typedef
    static constexpr int64_t size = Batch::size;

    struct Mask {
        xsimd::batch_bool<T> bits;
        REEL_INLINE friend Mask operator&(Mask a, Mask b) { return {a.bits & b.bits}; }
        REEL_INLINE friend Mask operator|(Mask a, Mask b) { return {a.bits | b.bits}; }
    };

    Batch batch;

    Lanes() = default;
    REEL_INLINE Lanes(Batch values) : batch(values) {}
    template <detail::Number S>
    REEL_INLINE Lanes(S value) : batch(static_cast<T>(value)) {}
    /// 1 where the mask is set, else 0.
    REEL_INLINE explicit Lanes(Mask mask) : Lanes(where(mask, 1, 0)) {}

    REEL_INLINE static Lanes load(const T* from) { return Batch::load_unaligned(from); }
    REEL_INLINE void store(T* to) const { batch.store_unaligned(to); }

    /// Reads the first min(count, size) elements and no further memory. The other lanes are zero.
    REEL_INLINE static Lanes load(const T* from, int64_t count) {
        return __builtin_expect(count >= size, 1) ? load(from) : load_first(from, count);
    }

    /// The same for a count in [1, size], without the branch where the processor has masks.
    REEL_INLINE static Lanes load_first(const T* from, int64_t count) {
#if XSIMD_WITH_AVX512F
        return from_bits(_mm512_maskz_loadu_epi32(word_mask(count), from));
#elif XSIMD_WITH_AVX2
        return from_bits(_mm256_maskload_epi32(reinterpret_cast<const int*>(from), word_mask(count)));
#else
        if (count == size) return load(from);
        T part[size] = {};
        std::memcpy(part, from, count * sizeof(T));
        return load(part);
#endif
    }

    /// As `load(from, count)`, with `fill` in the other lanes.
    REEL_INLINE static Lanes load(const T* from, int64_t count, Lanes fill) {
        return __builtin_expect(count >= size, 1) ? load(from) : where(positions() < count, load(from, count), fill);
    }

    /// Writes the first min(count, size) lanes.
    REEL_INLINE void store(T* to, int64_t count) const {
        __builtin_expect(count >= size, 1) ? store(to) : store_first(to, count);
    }

    REEL_INLINE void store_first(T* to, int64_t count) const {
#if XSIMD_WITH_AVX512F
        _mm512_mask_storeu_epi32(to, word_mask(count), reinterpret_cast<__m512i>(batch.data));
#elif XSIMD_WITH_AVX2
        if (count == size) return store(to); // a masked store takes dozens of cycles on some processors
        _mm256_maskstore_epi32(reinterpret_cast<int*>(to), word_mask(count), reinterpret_cast<__m256i>(batch.data));
#else
        if (count == size) return store(to);
        T part[size];
        store(part);
        std::memcpy(to, part, count * sizeof(T));
#endif
    }

    /// 0, 1, 2, ...
    REEL_INLINE static Lanes positions() {
        static constexpr T values[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
        return load(values);
    }

    REEL_INLINE T first() const { return reinterpret_cast<Native>(batch.data)[0]; }

    /// Lane i of the result is lane `Pick::lane(i)` of a and b laid end to end.
    template <class Pick>
    REEL_INLINE static Lanes shuffle(Lanes a, Lanes b) {
        return shuffle<Pick>(a, b, std::make_integer_sequence<int, size>{});
    }

    REEL_INLINE friend Lanes operator+(Lanes a, Lanes b) { return a.batch + b.batch; }
    REEL_INLINE friend Lanes operator-(Lanes a, Lanes b) { return a.batch - b.batch; }
    /// Integers are multiplied unsigned: where there is no instruction xsimd loops, and signed overflow is undefined.
    REEL_INLINE friend Lanes operator*(Lanes a, Lanes b) {
        if constexpr (std::is_floating_point_v<T>) {
            return a.batch * b.batch;
        } else {
            // The compiler's own product, because xsimd's of 64-bit integers goes lane by lane.
            using Words = typename Lanes<std::make_unsigned_t<T>>::Native;
            return from_bits(reinterpret_cast<Words>(a.batch.data) * reinterpret_cast<Words>(b.batch.data));
        }
    }
    REEL_INLINE friend Lanes operator/(Lanes a, Lanes b) { return a.batch / b.batch; }
    /// With AVX-512 xsimd subtracts from zero, which leaves +0 as it is.
    REEL_INLINE friend Lanes operator-(Lanes a) {
        if constexpr (std::is_floating_point_v<T>)
            return a.batch ^ Batch(-T{0});
        else
            return -a.batch;
    }
    REEL_INLINE friend Mask operator==(Lanes a, Lanes b) { return {a.batch == b.batch}; }
    REEL_INLINE friend Mask operator!=(Lanes a, Lanes b) { return {~(a.batch == b.batch)}; }
    REEL_INLINE friend Mask operator<(Lanes a, Lanes b) { return {a.batch < b.batch}; }
    REEL_INLINE friend Mask operator<=(Lanes a, Lanes b) { return {a.batch <= b.batch}; }
    REEL_INLINE friend Mask operator>(Lanes a, Lanes b) { return b < a; }
    REEL_INLINE friend Mask operator>=(Lanes a, Lanes b) { return b <= a; }

    REEL_INLINE friend Lanes where(Mask mask, Lanes a, Lanes b) { return xsimd::select(mask.bits, a.batch, b.batch); }
    REEL_INLINE friend Lanes fma(Lanes a, Lanes b, Lanes c) { return xsimd::fma(a.batch, b.batch, c.batch); }
    REEL_INLINE friend Mask isnan(Lanes x) { return x != x; } // NOLINT(misc-redundant-expression)
    /// NaN if either is.
    REEL_INLINE friend Lanes maximum(Lanes a, Lanes b) { return where((a > b) | isnan(a), a, b); }
    REEL_INLINE friend Lanes sqrt(Lanes x) { return xsimd::sqrt(x.batch); }
    REEL_INLINE friend Lanes sin(Lanes x) { return xsimd::sin(x.batch); }
    REEL_INLINE friend Lanes cos(Lanes x) { return xsimd::cos(x.batch); }
    REEL_INLINE friend Lanes tanh(Lanes x) { return xsimd::tanh(x.batch); }

    /// xsimd's misreads the exponent of a denormal double, so those are scaled up first.
    REEL_INLINE friend Lanes log(Lanes x) {
        if constexpr (sizeof(T) == 4) {
            return xsimd::log(x.batch);
        } else {
            const Mask denormal = x < std::numeric_limits<T>::min();
            const Lanes y = xsimd::log(where(denormal, x * 0x1p54, x).batch);
            return where(denormal, y - 54 * std::numbers::ln2, y);
        }
    }

    /// For x <= 0, where a result too small to be a normal number may as well be zero.
    REEL_INLINE friend Lanes exp_of_negative(Lanes x) { return xsimd::exp(x.batch); }

    /// xsimd's gives up a little short of both ends of the range; there the half is squared.
    REEL_INLINE friend Lanes exp(Lanes x) {
        const Mask extreme = Lanes(xsimd::abs(x.batch)) > (sizeof(T) == 4 ? 87 : 708);
        const Lanes y = xsimd::exp(where(extreme, x * 0.5, x).batch);
        return where(extreme, y * y, y);
    }

    /// exp(y log x) loses digits, exact results and the special cases, so it serves only ordinary floats, in double.
    friend Lanes pow(Lanes x, Lanes y) {
        T bases[size], exponents[size];
        x.store(bases);
        y.store(exponents);
        if constexpr (std::is_same_v<T, float>) {
            constexpr T infinity = std::numeric_limits<T>::infinity();
            if (xsimd::all(((x > 0) & (x < infinity) & (y > -infinity) & (y < infinity)).bits)) {
                using Wide = xsimd::batch<double>;
                double wide_bases[size], wide_exponents[size];
                for (int64_t i = 0; i < size; ++i) wide_bases[i] = bases[i];
                for (int64_t i = 0; i < size; ++i) wide_exponents[i] = exponents[i];
                for (int64_t i = 0; i < size; i += Wide::size)
                    xsimd::exp(Wide::load_unaligned(wide_exponents + i) *
                               xsimd::log(Wide::load_unaligned(wide_bases + i)))
                        .store_unaligned(wide_bases + i);
                for (int64_t i = 0; i < size; ++i) bases[i] = static_cast<T>(wide_bases[i]);
                return load(bases);
            }
        }
        for (int64_t i = 0; i < size; ++i) bases[i] = power(bases[i], exponents[i]);
        return load(bases);
    }

private:
    template <class Register>
    REEL_INLINE static Lanes from_bits(Register bits) {
        return Batch(reinterpret_cast<typename Batch::register_type>(bits));
    }

    template <class Pick, int... lane>
    REEL_INLINE static Lanes shuffle(Lanes a, Lanes b, std::integer_sequence<int, lane...>) {
        return from_bits(__builtin_shufflevector(reinterpret_cast<Native>(a.batch.data),
                                                 reinterpret_cast<Native>(b.batch.data), Pick::lane(lane)...));
    }

    /// Selects the 32-bit words of the first `count` lanes.
    REEL_INLINE static auto word_mask(int64_t count) {
        [[maybe_unused]] const auto words = static_cast<int>(count * sizeof(T) / 4);
#if XSIMD_WITH_AVX512F
        return static_cast<__mmask16>((1U << words) - 1);
#elif XSIMD_WITH_AVX2
        return _mm256_cmpgt_epi32(_mm256_set1_epi32(words), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
#endif
    }

    static T power(T base, T exponent) {
        if constexpr (std::is_floating_point_v<T>) {
            return std::pow(base, exponent);
        } else {
            if (exponent < 0 && base != 1 && base != -1) return 0;
            std::make_unsigned_t<T> result = 1, factor = base; // unsigned, so that overflow wraps
            for (auto bits = static_cast<decltype(factor)>(exponent); bits != 0; bits >>= 1, factor *= factor)
                if (bits & 1) result *= factor;
            return static_cast<T>(result);
        }
    }
};

template <int distance>
struct Partner {
    static constexpr int lane(int i) { return i ^ distance; }
};

/// Combines all lanes with `Reducer::combine`, and leaves the result in every lane.
template <class Reducer, class T, int distance = Lanes<T>::size / 2>
REEL_INLINE Lanes<T> across(Lanes<T> x) {
    if constexpr (distance == 0)
        return x;
    else
        return across<Reducer, T, distance / 2>(
            Reducer::combine(x, Lanes<T>::template shuffle<Partner<distance>>(x, x)));
}

struct Sum {
    template <class T>
    static constexpr T identity = 0;
    REEL_INLINE static auto combine(auto a, auto b) { return a + b; }
};

struct Max {
    template <class T>
    static constexpr T identity =
        std::is_integral_v<T> ? std::numeric_limits<T>::min() : -std::numeric_limits<T>::infinity();
    REEL_INLINE static auto combine(auto a, auto b) { return maximum(a, b); }
};

} // namespace REEL_ARCH
} // namespace reel::cpu
