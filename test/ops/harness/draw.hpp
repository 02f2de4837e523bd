// What a row's sampler draws its arguments from.
#pragma once

#include "arguments.hpp"

#include <optional>

namespace reel::testing {

struct Row;

/// About how many elements `Draw::shape` gives.
enum class Size : std::uint8_t { empty, tiny, small, past_vector, medium, threaded };

enum class Fill : std::uint8_t {
    /// Evenly from the input's domain.
    ordinary,
    /// A few halves and whole numbers, zero among them.
    ties,
    /// NaN, infinities, zeros, denormals and extremes among ordinary values.
    special,
    /// Every pair of special values, over two inputs.
    special_pairs,
    /// Evenly in the exponent.
    magnitudes
};

/// The kind of sample that a test wants.
struct Regime {
    DType dtype = f32;
    Size size = Size::small;
    Fill fill = Fill::ordinary;
    bool mixed_dtypes = false;
    bool strided = false;
    /// Whether `Draw::mistake` is ever true.
    bool mistakes = false;
};

struct TensorOptions {
    /// Default: the dtype under test, or in some samples any other.
    std::optional<DType> dtype = {};
    /// False for an input that has no gradient in PyTorch, such as a loss's weights.
    bool differentiable = true;
};

enum class Numbers : bool { no, yes };

class Draw : public Random {
public:
    using Name = const char*;

    Draw(const Row& row, const Regime& regime, uint64_t seed) : Random(seed), row_(row), regime_(regime) {}

    // These only choose.

    /// As many elements as the test wants: none, a few, or enough for threads.
    Shape shape(int min_rank = 0, int max_rank = 5);
    /// `count` lengths whose product is `scale` times that, as for the three sizes of a matrix product.
    Shape sizes(int count, int64_t scale = 1);
    /// A further length, from 1 to 4; sometimes 0 if the test wants empty tensors.
    int64_t size();
    /// A shape that broadcasts to `shape`, and is often the same.
    Shape broadcastable(const Shape& shape);
    /// Valid, and negative half of the time. For rank 0 it is 0 or -1.
    int64_t axis(int rank);
    /// At least `least` distinct axes, if there are as many, in any order and of either sign.
    Axes axes(int rank, int least = 0);
    bool flag() { return one_in(2); }
    using Random::real;
    double real(double low, double high) { return low + (high - low) * real(); }
    /// The dtype under test.
    DType dtype() const { return regime_.dtype; }
    DType any_dtype() { return pick(all_dtypes); }
    /// Rarely true: the sampler may then draw a call that both sides must refuse.
    bool mistake() { return regime_.mistakes && one_in(16); }
    /// The values that `tensor` would give to that name, to be changed and passed to `given`.
    Plain values(Name name, const Shape& shape, DType dtype);

    // These add an argument.

    void tensor(Name name, const Shape& shape, const TensorOptions& options = {});
    /// Adds one more tensor to the list of that name.
    void append(Name name, const Shape& shape, const TensorOptions& options = {});
    /// Exactly these values.
    void given(Name name, Plain values, DType dtype, bool differentiable = true);
    /// In [low, high), with repeats.
    void indices(Name name, const Shape& shape, int64_t low, int64_t high, DType dtype = i64);
    /// In [0, high), with no repeats along `axis`, which must be no longer than `high`.
    void distinct_indices(Name name, const Shape& shape, int64_t high, int64_t axis = 0);
    void mask(Name name, const Shape& shape) { tensor(name, shape, {.dtype = boolean}); }
    /// Tensors that broadcast together, to the shape returned. With `Numbers::yes` one may be a C++ number.
    Shape operands(std::initializer_list<Name> names, Numbers numbers = Numbers::no);
    /// A bool, an integer or a real; in some samples a special one.
    void number(Name name);

    /// Each returns the value.
    template <detail::Number T>
    T set(Name name, T value) {
        if constexpr (std::is_same_v<T, bool>)
            store(name, value);
        else
            store(name, static_cast<std::conditional_t<std::is_integral_v<T>, int64_t, double>>(value));
        return value;
    }
    Shape set(Name name, const Shape& value);
    Integers set(Name name, const Integers& value);
    DType set(Name name, DType value);
    std::string set(Name name, const std::string& value);
    /// Python's None.
    void none(Name name) { store(name, {}); }

    Sample sample;

private:
    void store(Name name, Value value);
    int64_t element_count();
    Shape shape_of(int rank, int64_t numel);

    const Row& row_;
    Regime regime_;
    /// Which of two inputs runs through the special values the faster.
    bool fast_turn_ = flag();
};

} // namespace reel::testing
