// One vector register of numbers, with the operators and function names that Tensor has. Maths written for "any value
// type" therefore runs on either.
#pragma once

#include <reel/cpu/lanes/mask.hpp>

#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

namespace reel::cpu {
inline namespace REEL_ARCH {

template <class T>
struct Lanes {
    using Batch = xsimd::batch<T>;
    typedef T Native __attribute__((vector_size(sizeof(Batch)))); // NOLINT(modernize-use-using): needs a typedef
    static constexpr int64_t size = Batch::size;
    using Element = T;

    /// A type of its own, so that a call such as `where(mask, 1, 0)` finds the friends below.
    struct Mask : LaneMask<T, Mask> {};

    Batch batch;

    Lanes() = default;
    REEL_INLINE Lanes(Batch values) : batch(values) {}
    template <detail::Number S>
    REEL_INLINE Lanes(S value) : batch(static_cast<T>(value)) {}
    /// 1 where the mask is set, else 0.
    REEL_INLINE explicit Lanes(Mask mask) : Lanes(where(mask, 1, 0)) {}

    REEL_INLINE static Lanes repeated(T value) { return value; }
    REEL_INLINE static Lanes load(const T* from) { return Batch::load_unaligned(from); }
    REEL_INLINE void store(T* to) const { batch.store_unaligned(to); }

    /// Reads the first min(count, size) elements and no further memory. The other lanes are zero.
    REEL_INLINE static Lanes load(const T* from, int64_t count) {
        return __builtin_expect(count >= size, 1) ? load(from) : load_first(from, count);
    }

    /// The same for a count in [1, size], without the branch where the processor has masks.
    REEL_INLINE static Lanes load_first(const T* from, int64_t count) { return load_part(from, count); }

    /// As `load(from, count)`, with `fill` in the other lanes.
    REEL_INLINE static Lanes load(const T* from, int64_t count, Lanes fill) {
        return __builtin_expect(count >= size, 1) ? load(from) : where(positions() < count, load(from, count), fill);
    }

    /// Writes the first min(count, size) lanes.
    REEL_INLINE void store(T* to, int64_t count) const {
        __builtin_expect(count >= size, 1) ? store(to) : store_first(to, count);
    }

    REEL_INLINE void store_first(T* to, int64_t count) const { store_part(to, batch, count); }

    /// A store past the caches, to an aligned address. See stream.hpp.
    REEL_INLINE void stream(T* to) const {
#if XSIMD_WITH_AVX512F
        _mm512_stream_si512(reinterpret_cast<__m512i*>(to), reinterpret_cast<__m512i>(batch.data));
#elif XSIMD_WITH_AVX
        _mm256_stream_si256(reinterpret_cast<__m256i*>(to), reinterpret_cast<__m256i>(batch.data));
#elif XSIMD_WITH_SSE2
        _mm_stream_si128(reinterpret_cast<__m128i*>(to), reinterpret_cast<__m128i>(batch.data));
#else
        store(to);
#endif
    }

    /// 0, 1, 2, ...
    REEL_INLINE static Lanes positions() {
        return []<int... lane>(std::integer_sequence<int, lane...>) {
            return from_bits(Native{lane...});
        }(std::make_integer_sequence<int, size>{});
    }

    /// As a vector of the compiler's own, whose operators it lowers well on any processor.
    REEL_INLINE Native native() const { return reinterpret_cast<Native>(batch.data); }
    template <class Register>
    REEL_INLINE static Lanes from_bits(Register bits) {
        return Batch(reinterpret_cast<typename Batch::register_type>(bits));
    }

    REEL_INLINE T first() const { return native()[0]; }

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
    /// With NEON xsimd multiplies by an estimate of the reciprocal.
    REEL_INLINE friend Lanes operator/(Lanes a, Lanes b) {
        if constexpr (std::is_floating_point_v<T>)
            return from_bits(a.native() / b.native());
        else
            return a.batch / b.batch;
    }
    /// With AVX-512 xsimd subtracts from zero, which leaves +0 as it is.
    REEL_INLINE friend Lanes operator-(Lanes a) {
        if constexpr (std::is_floating_point_v<T>)
            return a.batch ^ Batch(-T{0});
        else
            return -a.batch;
    }
    REEL_INLINE friend Lanes operator*(Lanes a, Mask b) { return a * Lanes(b); }
    REEL_INLINE friend Lanes operator*(Mask a, Lanes b) { return Lanes(a) * b; }
    REEL_INLINE friend Lanes operator&(Lanes a, Lanes b) { return a.batch & b.batch; }
    REEL_INLINE friend Lanes operator|(Lanes a, Lanes b) { return a.batch | b.batch; }
    REEL_INLINE friend Lanes operator^(Lanes a, Lanes b) { return a.batch ^ b.batch; }
    REEL_INLINE friend Lanes operator~(Lanes a) { return ~a.batch; }
    REEL_INLINE friend Mask operator==(Lanes a, Lanes b) { return {{a.batch == b.batch}}; }
    REEL_INLINE friend Mask operator!=(Lanes a, Lanes b) { return ~(a == b); }
    REEL_INLINE friend Mask operator<(Lanes a, Lanes b) { return {{a.batch < b.batch}}; }
    REEL_INLINE friend Mask operator<=(Lanes a, Lanes b) { return {{a.batch <= b.batch}}; }
    REEL_INLINE friend Mask operator>(Lanes a, Lanes b) { return b < a; }
    REEL_INLINE friend Mask operator>=(Lanes a, Lanes b) { return b <= a; }

    REEL_INLINE friend Lanes where(Mask mask, Lanes a, Lanes b) { return xsimd::select(mask.bits, a.batch, b.batch); }
    REEL_INLINE friend Lanes fma(Lanes a, Lanes b, Lanes c) { return xsimd::fma(a.batch, b.batch, c.batch); }
    REEL_INLINE friend Mask isnan(Lanes x) { return x != x; } // NOLINT(misc-redundant-expression)
    /// NaN if either is: the instruction gives NaN or its second operand.
    REEL_INLINE friend Lanes maximum(Lanes a, Lanes b) { return where(isnan(a), a, xsimd::max(a.batch, b.batch)); }
    REEL_INLINE friend Lanes minimum(Lanes a, Lanes b) { return where(isnan(a), a, xsimd::min(a.batch, b.batch)); }
    REEL_INLINE friend Lanes clamp(Lanes x, Lanes min, Lanes max) { return minimum(max, maximum(min, x)); }

private:
    template <class Pick, int... lane>
    REEL_INLINE static Lanes shuffle(Lanes a, Lanes b, std::integer_sequence<int, lane...>) {
        return from_bits(__builtin_shufflevector(a.native(), b.native(), Pick::lane(lane)...));
    }
};

/// The integers as wide as a T of four or eight bytes.
template <class T>
using SignedFor = std::conditional_t<sizeof(T) == 4, std::int32_t, int64_t>;
template <class T>
using UnsignedFor = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

/// In a parameter: lanes, or a number for all of them.
template <class T>
using LanesLike = std::type_identity_t<Lanes<T>>;

/// Lanes, or the symbol that prints a GPU's kernel. A function that takes a Value serves both.
template <class V>
concept Value = requires { typename V::Mask; };

/// In a parameter: a V, or a number.
template <class V>
using Like = std::type_identity_t<V>;

/// The value among arguments of which the others are numbers. A function that names it takes no other arguments.
template <class... Arguments>
    requires Value<std::common_type_t<Arguments...>>
using ValueAmong = std::common_type_t<Arguments...>;

/// The same for lanes alone.
template <class... Arguments>
using LanesAmong = Lanes<typename ValueAmong<Arguments...>::Batch::value_type>;

} // namespace REEL_ARCH
} // namespace reel::cpu
