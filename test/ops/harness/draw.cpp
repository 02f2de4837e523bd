#include "draw.hpp"

#include "row.hpp"
#include "special_values.hpp"

#include <algorithm>
#include <numeric>

namespace reel::testing {

int64_t Draw::element_count() {
    switch (regime_.size) {
    case Size::tiny: return integer(1, 12);
    case Size::past_vector: return integer(67, 300);
    case Size::medium: return integer(2'000, 9'000);
    case Size::threaded: return integer(130'000, 150'000);
    default: return integer(1, 60);
    }
}

Shape Draw::shape_of(int rank, int64_t numel) {
    Shape result = Random::shape(rank, numel);
    if (regime_.size == Size::empty && rank > 0) result[integer(0, rank - 1)] = 0;
    return result;
}

Shape Draw::shape(int min_rank, int max_rank) {
    const bool may_be_scalar = regime_.size == Size::tiny || regime_.size == Size::small;
    if (!may_be_scalar) min_rank = std::min(std::max(min_rank, 1), max_rank);
    // The lower of two, since low ranks leave room for long axes.
    const int64_t first = integer(min_rank, max_rank), second = integer(std::min(min_rank + 2, max_rank), max_rank);
    const int rank = static_cast<int>(std::min(first, second));
    if (regime_.fill == Fill::special_pairs && rank > 0) return special_count * special_count;
    return shape_of(rank, element_count());
}

Shape Draw::sizes(int count, int64_t scale) {
    return shape_of(count, element_count() * (regime_.size == Size::tiny ? std::min<int64_t>(scale, 3) : scale));
}

int64_t Draw::size() { return regime_.size == Size::empty && one_in(4) ? 0 : integer(1, 4); }

Shape Draw::broadcastable(const Shape& shape) {
    if (flag() || regime_.fill == Fill::special_pairs) return shape;
    Shape result;
    for (int64_t axis = flag() ? 0 : integer(0, shape.rank()); axis < shape.rank(); ++axis)
        result.push_back(one_in(3) ? 1 : shape[axis]);
    return result;
}

int64_t Draw::axis(int rank) { return integer(-std::max(rank, 1), std::max(rank, 1) - 1); }

Axes Draw::axes(int rank, int least) {
    rank = std::max(rank, 1);
    Axes result = permutation(rank);
    result.resize(static_cast<int>(flag() ? std::clamp(least, 1, rank) : integer(std::min(least, rank), rank)));
    for (int i = 0; i < result.rank(); ++i)
        if (flag()) result[i] -= rank;
    return result;
}

Plain Draw::values(Name name, const Shape& shape, DType dtype) {
    const Bounds bounds = row_.bounds_of(name);
    Plain result = Random::values(shape, dtype, bounds.domain);
    if (dtype == boolean || result.size() == 0) return result;
    const auto put = [&](int64_t at, double value) {
        if (!bounds.strict || (value >= bounds.domain.low && value <= bounds.domain.high)) result.values[at] = value;
    };
    const std::vector<double>& specials = row_.is_elementwise ? special_values(dtype) : summable_special_values(dtype);
    const auto any_special = [&] { return specials[integer(0, std::ssize(specials) - 1)]; };

    if (regime_.fill == Fill::ties) {
        const int64_t reach = pick({2, 6});
        for (int64_t i = 0; i < result.size(); ++i)
            put(i, rounded(static_cast<double>(integer(dtype == u8 ? 0 : -reach, reach)) / 2, dtype));
    } else if (regime_.fill == Fill::special_pairs) {
        const int64_t period = std::exchange(fast_turn_, !fast_turn_) ? 1 : special_count;
        for (int64_t i = 0; i < result.size(); ++i) put(i, specials[i / period % specials.size()]);
    } else if (regime_.fill == Fill::magnitudes && is_floating(dtype)) {
        const double exponents = fast_turn_ ? 10 : dtype == f32 ? 127 : 1023;
        for (int64_t i = 0; i < result.size(); ++i) {
            const double sign = pick({1, -1});
            put(i, rounded(sign * std::exp2(real(-exponents, exponents)), dtype));
        }
    } else if (regime_.fill == Fill::special) {
        const bool crowded = row_.is_elementwise || one_in(4);
        for (int64_t left = crowded ? result.size() / 2 + 1 : integer(0, 2); left > 0; --left) {
            const int64_t at = one_in(4) ? pick({int64_t{0}, result.size() - 1}) : integer(0, result.size() - 1);
            put(at, any_special());
        }
    }
    return result;
}

void Draw::given(Name name, Plain values, DType dtype, bool differentiable) {
    Layout layout = regime_.strided ? Random::layout(values.rank()) : Layout{};
    for (int axis = 0; axis < layout.steps.rank(); ++axis)
        layout.steps[axis] = std::max<int64_t>(layout.steps[axis], 1);
    const Tracked tracked = differentiable && is_floating(dtype) ? Tracked::yes : Tracked::no;
    sample.inputs.push_back({name, std::move(values), dtype, layout, tracked});
}

void Draw::tensor(Name name, const Shape& shape, const TensorOptions& options) {
    const DType type = options.dtype.value_or(regime_.mixed_dtypes && flag() ? any_dtype() : dtype());
    given(name, values(name, shape, type), type, options.differentiable);
    sample.inputs.back().expandable = true;
    if (regime_.strided) sample.inputs.back().layout = layout(shape.rank());
}

void Draw::append(Name name, const Shape& shape, const TensorOptions& options) {
    tensor(name, shape, options);
    sample.inputs.back().listed = true;
}

void Draw::indices(Name name, const Shape& shape, int64_t low, int64_t high, DType dtype) {
    Plain chosen(shape);
    for (double& index : chosen.values)
        index = rounded(static_cast<double>(integer(low, std::max(low, high - 1))), dtype);
    given(name, std::move(chosen), dtype);
    sample.inputs.back().expandable = true;
    if (regime_.strided) sample.inputs.back().layout = layout(shape.rank());
}

void Draw::distinct_indices(Name name, const Shape& shape, int64_t high, int64_t axis) {
    Plain chosen(shape);
    const int at = detail::wrap_axis(name, axis, shape.rank());
    const int64_t length = shape.empty() ? 1 : shape[at], inner = shape.product(at + 1, shape.rank());
    std::vector<double> pool(std::max(high, length));
    std::iota(pool.begin(), pool.end(), 0.0);
    for (int64_t line = 0; line * length < chosen.size(); ++line)
        for (int64_t i = 0; i < length; ++i) {
            std::swap(pool[i], pool[integer(i, std::ssize(pool) - 1)]);
            chosen.values[(line / inner * length + i) * inner + line % inner] = pool[i];
        }
    given(name, std::move(chosen), i64);
}

Shape Draw::operands(std::initializer_list<Name> names, Numbers numbers) {
    const Shape whole = shape();
    const int64_t count = std::ssize(names), full = count == 1 || !one_in(4) ? integer(0, count - 1) : -1;
    const bool with_number = numbers == Numbers::yes && count > 1 && regime_.fill != Fill::special_pairs && one_in(3);
    const int64_t numbered = with_number ? (std::max<int64_t>(full, 0) + integer(1, count - 1)) % count : -1;
    for (int64_t i = 0; i < count; ++i) {
        if (i == numbered)
            number(names.begin()[i]);
        else if (i == full || (full < 0 && regime_.size >= Size::medium))
            tensor(names.begin()[i], whole);
        else
            tensor(names.begin()[i], mistake() ? Shape(7) : broadcastable(whole));
    }
    return whole;
}

void Draw::number(Name name) {
    const Bounds bounds = row_.bounds_of(name);
    const DType kind = is_floating(dtype()) ? pick({i64, f64, f64}) : pick({boolean, i64, i64, i64, f64});
    double value = kind == f64 ? pick({0.5, -0.5, 2., 2.5, -3., 0.1, 1., 0.}) : pick({0, 1, 2, 3, 4, 5, -1, -2});
    if (regime_.fill == Fill::special && flag()) value = kind == f64 ? pick({nan, inf, -inf, -0., 1e30}) : 300;
    const bool inside = value >= bounds.domain.low && value <= bounds.domain.high;
    if (!inside && (bounds.strict || (bounds.declared && regime_.fill == Fill::ordinary)))
        value = Random::values({}, kind, bounds.domain).values[0];
    if (kind == f64)
        set(name, value);
    else if (kind == i64)
        set(name, static_cast<int64_t>(value));
    else
        set(name, value != 0);
}

void Draw::store(Name name, Value value) { sample.values[name] = std::move(value); }

Shape Draw::set(Name name, const Shape& value) { return set(name, Integers(value.begin(), value.end())); }

Integers Draw::set(Name name, const Integers& value) {
    store(name, value);
    return value;
}

DType Draw::set(Name name, DType value) {
    store(name, value);
    return value;
}

std::string Draw::set(Name name, const std::string& value) {
    store(name, value);
    return value;
}

} // namespace reel::testing
