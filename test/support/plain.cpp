#include "plain.hpp"

#include <reel/core/variable.hpp>

#include <algorithm>
#include <cmath>

namespace reel::testing {

Shape row_major_strides(const Shape& shape) {
    Shape strides;
    for (int axis = 0; axis < shape.rank(); ++axis) strides.push_back(shape.product(axis + 1, shape.rank()));
    return strides;
}

std::vector<int64_t> offsets(const Shape& shape, const Shape& strides) {
    std::vector<int64_t> result{0};
    for (int axis = 0; axis < shape.rank(); ++axis) {
        std::vector<int64_t> longer(result.size() * shape[axis]);
        auto next = longer.begin();
        for (const int64_t outer : result)
            for (int64_t i = 0; i < shape[axis]; ++i) *next++ = outer + i * strides[axis];
        result = std::move(longer);
    }
    return result;
}

Plain plain(const Tensor& x) {
    Plain result(x.shape());
    const detail::View& view = x.layout();
    const std::vector<int64_t> at = offsets(view.shape, view.strides);
    // Booleans are read as bytes, so that one that is neither 0 nor 1 shows.
    detail::with_type(std::max(x.dtype(), u8), [&]<class T>(T) {
        for (int64_t i = 0; i < result.size(); ++i) result.values[i] = static_cast<double>(view.as<T>()[at[i]]);
    });
    return result;
}

double rounded(double value, DType dtype) {
    switch (dtype) {
    case boolean: return value != 0;
    case u8: return static_cast<std::uint8_t>(static_cast<int64_t>(value));
    case i32: return static_cast<std::int32_t>(static_cast<int64_t>(value));
    case i64: return static_cast<double>(static_cast<int64_t>(value));
    case f32: return static_cast<float>(value);
    default: return value;
    }
}

Plain rounded(Plain x, DType dtype) {
    for (double& value : x.values) value = rounded(value, dtype);
    return x;
}

std::ostream& operator<<(std::ostream& out, const Layout& layout) {
    return out << "order " << layout.order << ", steps " << layout.steps << ", margins " << layout.margins;
}

Tensor to_tensor(const Plain& x, DType dtype, Layout layout, Tracked tracked) {
    const int rank = x.rank();
    while (layout.order.rank() < rank) layout.order.push_back(layout.order.rank());
    while (layout.steps.rank() < rank) layout.steps.push_back(1);
    layout.margins.resize(rank);

    Shape kept = x.shape, stored, position = x.shape;
    for (const int64_t axis : layout.order) {
        if (layout.steps[axis] == 0) {
            layout.steps[axis] = 1;
            kept[axis] = std::min<int64_t>(kept[axis], 1);
        }
        position[axis] = stored.rank();
        stored.push_back(kept[axis] * layout.steps[axis] + 2 * layout.margins[axis]);
    }
    Shape strides;
    int64_t first = 0;
    for (int axis = 0; axis < rank; ++axis) {
        const int64_t stride = row_major_strides(stored)[position[axis]];
        strides.push_back(stride * layout.steps[axis]);
        first += stride * layout.margins[axis];
    }

    const std::vector<int64_t> from = offsets(kept, row_major_strides(x.shape)), to = offsets(kept, strides);
    const Tensor memory(detail::new_array(stored, dtype));
    detail::with_type(dtype, [&]<class T>(T) {
        T* const elements = memory.layout().as<T>();
        std::fill_n(elements, memory.numel(), static_cast<T>(is_floating(dtype) ? nan : 99));
        for (size_t i = 0; i < to.size(); ++i) {
            const double value = x.values[from[i]];
            elements[first + to[i]] =
                dtype == i64 && value == 0x1p63 ? std::numeric_limits<T>::max() : static_cast<T>(value);
        }
    });
    for (int axis = 0; axis < rank; ++axis)
        if (kept[axis] != x.shape[axis]) strides[axis] = 0;
    const detail::Ref<detail::Array> view(
        new detail::Array([&] { return memory.layout().restrided(x.shape, strides, first); }));
    view->share_memory_of(memory.array());
    return tracked == Tracked::yes ? Tensor(view, Tensor(Variable(Tensor(view))).node()) : Tensor(view);
}

int64_t Random::size(int64_t most) {
    const double exponent = real() * std::log2(most + 1);
    if (one_in(3)) return std::max<int64_t>(1, (int64_t{1} << static_cast<int>(exponent)) + integer(-1, 1));
    return static_cast<int64_t>(std::exp2(exponent));
}

Shape Random::shape(int rank, int64_t numel) {
    Shape result;
    result.resize(rank);
    int left = rank;
    for (const int64_t axis : permutation(rank)) {
        const auto fair = static_cast<int64_t>(std::pow(numel, 2.0 / (left + 1)));
        result[axis] = --left == 0 ? numel : size(fair);
        numel = std::max<int64_t>(1, numel / result[axis]);
    }
    return result;
}

Axes Random::permutation(int rank) {
    Axes order;
    for (int axis = 0; axis < rank; ++axis) order = order.inserted(static_cast<int>(integer(0, axis)), axis);
    return order;
}

Layout Random::layout(int rank) {
    Layout result;
    if (rank == 0 || one_in(4)) return result;
    if (!one_in(3)) result.order = permutation(rank);
    if (one_in(3)) return result;
    // At most two axes grow, which bounds the memory at any rank.
    const int64_t stepped = integer(0, rank), cut = integer(0, rank);
    for (int axis = 0; axis < rank; ++axis) {
        result.steps.push_back(axis == stepped ? integer(2, 3) : one_in(6) ? 0 : 1);
        result.margins.push_back(axis == cut ? integer(1, 2) : 0);
    }
    return result;
}

Plain Random::values(const Shape& shape, DType dtype, Domain domain) {
    if (dtype == boolean) domain = {0, 1};
    if (dtype == u8) domain = {std::max(domain.low, 0.0), std::min(domain.high, 255.0)};
    const double low = is_floating(dtype) ? domain.low : std::ceil(domain.low),
                 span = is_floating(dtype) ? domain.high - low : std::floor(domain.high) - low + 1;
    Plain result(shape);
    for (double& value : result.values)
        value = is_floating(dtype) ? rounded(low + span * real(), dtype) : low + std::floor(span * real());
    return result;
}

} // namespace reel::testing
