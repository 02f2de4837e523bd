// Makes the same inputs for both libraries, and describes results so that the driver can compare them.
#pragma once

#include "cases.hpp"

#ifdef WITH_LIBTORCH
#include "with_libtorch.hpp"
#else
#include "with_reel.hpp"
#endif

#include <map>
#include <sstream>
#include <tuple>

namespace bench {

using library::DType;
using library::Tensor;

inline const std::map<std::string, DType> dtypes{{"f32", library::f32}, {"f64", library::f64},
                                                 {"i64", library::i64}, {"i32", library::i32},
                                                 {"u8", library::u8},   {"boolean", library::boolean}};

inline bool is_real(DType dtype) { return dtype == library::f32 || dtype == library::f64; }

/// Calls `f` with a zero of the type that stores `dtype`.
template <class F>
auto with_element(DType dtype, const F& f) {
    if (dtype == library::f32) return f(float{});
    if (dtype == library::f64) return f(double{});
    if (dtype == library::i64) return f(int64_t{});
    if (dtype == library::i32) return f(std::int32_t{});
    return f(std::uint8_t{});
}

inline double draw(const Values& values, DType dtype, uint64_t counter) {
    const uint64_t bits = mixed(counter);
    const auto third = [&](int i) { return static_cast<double>(bits >> 21 * i & 0x1fffff) * 0x1p-21; };
    const double unit = static_cast<double>(bits >> 11) * 0x1p-53;
    if (values.kind == Values::Kind::indices) return std::floor(unit * values.high);
    if (values.kind == Values::Kind::flags) return unit < values.high;
    const double real = values.kind == Values::Kind::bell ? 2 * (third(0) + third(1) + third(2)) - 3
                                                          : values.low + unit * (values.high - values.low);
    if (is_real(dtype)) return real;
    if (dtype == library::boolean) return unit < 0.5;
    return std::ceil(10 * (dtype == library::u8 ? std::abs(real) : real));
}

/// Inputs with different `stream`s are independent. They are cached, since drawing takes longer than most ops.
inline Tensor tensor_for(const Input& input, DType dtype, uint64_t stream) {
    constexpr int64_t most_cached_elements = 150'000'000;
    static std::map<std::tuple<Values, DType, int64_t, uint64_t>, Tensor> cache;
    static int64_t cached_elements = 0;

    if (input.values.kind == Values::Kind::indices) dtype = library::i64;
    if (input.values.kind == Values::Kind::flags) dtype = library::boolean;
    int64_t count = 1;
    for (const int64_t size : input.shape) count *= size;
    const std::tuple key{input.values, dtype, count, stream};
    if (!cache.contains(key)) {
        cached_elements += count;
        if (cached_elements > most_cached_elements) {
            cache.clear();
            cached_elements = count;
        }
        cache[key] = with_element(dtype, [&]<class T>(T) {
            std::vector<T> elements(count);
            for (int64_t i = 0; i < count; ++i)
                elements[i] = static_cast<T>(draw(input.values, dtype, stream << 40 | i));
            return library::copy_of(elements).to(dtype);
        });
    }
    Extents stored = input.shape;
    if (input.transposed) std::swap(stored.end()[-1], stored.end()[-2]);
    const Tensor x = reshape(cache[key], stored);
    return input.transposed ? transpose(x, -1, -2) : x;
}

/// A broadcast view is written out, so that neither library gains by leaving work to the next op.
inline Tensor materialised(Tensor x) {
    const auto& shape = library::shape_of(x);
    const auto& strides = library::strides_of(x);
    for (size_t axis = 0; axis < shape.size(); ++axis)
        if (strides[axis] == 0 && shape[axis] > 1) return library::contiguous(x);
    return x;
}

inline std::string text_of(const Extents& shape) {
    std::string text;
    for (const int64_t size : shape) text += (text.empty() ? "" : ",") + std::to_string(size);
    return '[' + text + ']';
}

inline Extents extents_of(const Tensor& x) { return {library::shape_of(x).begin(), library::shape_of(x).end()}; }

/// JSON: the dtype, the shape, and the elements at some fixed random positions.
inline std::string description_of(const Tensor& x) {
    constexpr int64_t samples = 64;
    const Extents shape = extents_of(x);
    std::ostringstream json;
    for (const auto& [name, dtype] : dtypes)
        if (dtype == library::type_of(x)) json << R"({"type": ")" << name << text_of(shape) << R"(", "samples": [)";
    for (int64_t sample = 0; sample < std::min(samples, x.numel()); ++sample) {
        int64_t offset = 0;
        for (size_t axis = 0; axis < shape.size(); ++axis)
            offset += static_cast<int64_t>(mixed(sample * samples + axis) % shape[axis]) * library::strides_of(x)[axis];
        const double value = with_element(library::type_of(x), [&]<class T>(T) {
            return static_cast<double>(static_cast<const T*>(library::address_of(x))[offset]);
        });
        json << (sample ? ", \"" : "\"") << value << '"';
    }
    return json.str() + "]}";
}

/// Whether `x` lies in the memory of the dense tensor `input`.
inline bool is_view_of(const Tensor& x, const Tensor& input) {
    const auto address = [](const Tensor& t) { return reinterpret_cast<std::uintptr_t>(library::address_of(t)); };
    const size_t element = with_element(library::type_of(input), [](auto zero) { return sizeof zero; });
    return address(x) - address(input) < element * input.numel();
}

} // namespace bench
