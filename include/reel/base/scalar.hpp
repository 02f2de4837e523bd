#pragma once

#include <reel/base/dtype.hpp>

namespace reel {

/// Any C++ number, kept exactly.
class Scalar {
public:
    template <detail::Number T>
    Scalar(T value) {
        if constexpr (std::is_floating_point_v<T>) {
            real_ = static_cast<double>(value);
        } else {
            integer_ = static_cast<int64_t>(+value);
            real_ = static_cast<double>(value);
            dtype_ = std::is_same_v<T, bool> ? boolean : i64;
        }
    }

    /// boolean, i64 or f64.
    DType dtype() const { return dtype_; }
    /// The dtype of a tensor filled with this number, unless the caller names another.
    DType default_dtype() const { return dtype_ == f64 ? f32 : dtype_; }
    double real() const { return real_; }
    /// Meaningful unless the dtype is f64.
    int64_t integer() const { return integer_; }

private:
    double real_ = 0;
    int64_t integer_ = 0;
    DType dtype_ = f64;
};

} // namespace reel
