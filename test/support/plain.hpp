// Arrays of doubles that owe nothing to reel's kernels, and the ways between them and tensors.
#pragma once

#include <reel/core/tensor.hpp>
#include <reel/runtime/threads.hpp>

#include <random>
#include <vector>

namespace reel::testing {

inline constexpr DType all_dtypes[] = {boolean, u8, i32, i64, f32, f64}, floating_dtypes[] = {f32, f64};
inline constexpr double inf = std::numeric_limits<double>::infinity(), nan = std::numeric_limits<double>::quiet_NaN();

/// The distance from 1 to the next number; 0 for integers.
constexpr double epsilon(DType dtype) { return dtype == f32 ? 0x1p-23 : dtype == f64 ? 0x1p-52 : 0; }

/// Row-major.
struct Plain {
    Shape shape;
    std::vector<double> values;

    explicit Plain(const Shape& sizes, double fill = 0) : shape(sizes), values(sizes.product(0, sizes.rank()), fill) {}
    int rank() const { return shape.rank(); }
    int64_t size() const { return std::ssize(values); }
};

Shape row_major_strides(const Shape& shape);

/// For each element of `shape` in row-major order, the sum of its indices times `strides`.
std::vector<int64_t> offsets(const Shape& shape, const Shape& strides);

/// Reads the tensor's memory through its strides, with no kernel.
Plain plain(const Tensor& x);

/// The nearest that `dtype` holds. Integers are cut towards zero and wrap around.
double rounded(double value, DType dtype);
Plain rounded(Plain x, DType dtype);

/// How a tensor lies in memory. The default is contiguous.
struct Layout {
    /// The axes, outermost in memory first.
    Axes order = {};
    /// For each axis: the distance between elements, 0 to repeat the first, and the unused elements at either end.
    Shape steps = {}, margins = {};
};
std::ostream& operator<<(std::ostream& out, const Layout& layout);

enum class Tracked : bool { no, yes };

/// The memory between floating-point elements holds NaN, so a kernel that uses any of it spoils its result.
/// In i64, 2^63 stands for the largest integer.
Tensor to_tensor(const Plain& x, DType dtype, Layout layout = {}, Tracked tracked = Tracked::no);

/// Both ends included.
struct Domain {
    double low = -4, high = 4;
};

/// Uses none of the standard distributions, whose draws differ between libraries.
class Random {
public:
    explicit Random(uint64_t seed) : engine_(seed) {}

    int64_t integer(int64_t low, int64_t high) { return low + static_cast<int64_t>(engine_() % (high - low + 1)); }
    double real() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
    bool one_in(int64_t count) { return integer(1, count) == 1; }
    template <class T, size_t count>
    T pick(const T (&choices)[count]) {
        return choices[integer(0, count - 1)];
    }

    /// From 1 to about `most`, evenly in the logarithm, and often next to a power of two, where kernels change paths.
    int64_t size(int64_t most);
    /// Of about `numel` elements.
    Shape shape(int rank, int64_t numel);
    Axes permutation(int rank);
    /// Contiguous, or any mix of permuted, stepped, cut from a larger tensor and expanded.
    Layout layout(int rank);
    /// Values that `dtype` holds exactly. Booleans ignore the domain.
    Plain values(const Shape& shape, DType dtype, Domain domain = {});

private:
    std::mt19937_64 engine_;
};

/// Sets the number of threads while it lives.
class Threads {
public:
    explicit Threads(int64_t count) { set_num_threads(static_cast<int>(count)); }
    Threads(const Threads&) = delete;
    Threads& operator=(const Threads&) = delete;
    ~Threads() { set_num_threads(before_); }

private:
    int before_ = get_num_threads();
};

} // namespace reel::testing
