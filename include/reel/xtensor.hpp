// Exchange with xtensor: a view out, a copy in. reel.hpp leaves this header out, because xtensor is slow to compile.
#pragma once

#include <reel/core/primitives.hpp>

#include <xtensor/containers/xadapt.hpp>
#include <xtensor/views/xstrided_view.hpp>

#include <memory>

namespace reel {

/// A read-only xtensor expression over the memory of `x`, which it keeps alive. T is the element type of the dtype.
template <detail::Number T>
    requires std::is_same_v<T, detail::Stored<T>>
[[nodiscard]] auto as_xtensor(const Tensor& x) {
    detail::require_on_cpu("as_xtensor", x);
    detail::require_readable("as_xtensor", x);
    const detail::View& view = x.layout();
    if (view.dtype != dtype_of<T>)
        detail::fail("as_xtensor", "the element type asks for ", dtype_of<T>, " but the tensor is ", view.dtype,
                     "; name the matching C++ type, or convert with .to(", dtype_of<T>, ")");
    xt::dynamic_shape<size_t> shape;
    xt::get_strides_t<decltype(shape)> strides;
    size_t span = 1;
    for (int axis = 0; axis < view.rank(); ++axis) {
        shape.push_back(view.shape[axis]);
        // xtensor broadcasts an axis of size 1 only if its stride is 0.
        strides.push_back(view.shape[axis] == 1 ? 0 : view.strides[axis]);
        span += (view.shape[axis] - 1) * view.strides[axis];
    }
    // Holding the array also keeps `x += y` and optimizers from writing over it.
    auto memory = xt::adapt_smart_ptr(view.as<const T>(), xt::dynamic_shape<size_t>(1, view.numel ? span : 0),
                                      std::make_shared<const Tensor>(x.detach()));
    return xt::strided_view(std::move(memory), std::move(shape), std::move(strides), 0, xt::layout_type::dynamic);
}

/// A copy of any xtensor expression. The dtype is that of its element type: float gives f32 and int i32.
template <class E>
    requires detail::Number<std::remove_cv_t<typename E::value_type>>
[[nodiscard]] Tensor tensor(const xt::xexpression<E>& expression) {
    using T = detail::Stored<std::remove_cv_t<typename E::value_type>>;
    const E& values = expression.derived_cast();
    Shape shape;
    for (const auto size : values.shape()) shape.push_back(static_cast<int64_t>(size));
    Tensor result(detail::new_array(shape, dtype_of<T>));
    const detail::View& out = result.layout();
    auto next = values.template cbegin<xt::layout_type::row_major>();
    for (int64_t i = 0; i < out.numel; ++i, ++next) out.as<T>()[i] = static_cast<T>(*next);
    return result;
}

} // namespace reel
