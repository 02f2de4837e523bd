// Datasets of tensors that are already in memory. Neither copies them.
#pragma once

#include <reel/data/dataset.hpp>

namespace reel {
namespace detail::pipeline {

Ref<Source> rows_of(const Element& table);
Ref<Source> single(const Element& element);

} // namespace detail::pipeline

namespace data {

/// Element i holds row i of each tensor.
template <std::convertible_to<Tensor>... Tensors>
    requires(sizeof...(Tensors) > 0)
[[nodiscard]] Dataset<sizeof...(Tensors)> from_tensor_slices(const Tensors&... tensors) {
    using namespace detail::pipeline;
    Tensor components[] = {tensors...};
    return Dataset<sizeof...(Tensors)>(rows_of(element_of("from_tensor_slices", components)));
}
[[nodiscard]] inline Dataset<by_name> from_tensor_slices(const Features& tensors) {
    return Dataset<by_name>(rows_of(tensors.element("from_tensor_slices")));
}

/// One element, which holds the whole of each tensor.
template <std::convertible_to<Tensor>... Tensors>
    requires(sizeof...(Tensors) > 0)
[[nodiscard]] Dataset<sizeof...(Tensors)> from_tensors(const Tensors&... tensors) {
    using namespace detail::pipeline;
    Tensor components[] = {tensors...};
    return Dataset<sizeof...(Tensors)>(single(element_of("from_tensors", components)));
}
[[nodiscard]] inline Dataset<by_name> from_tensors(const Features& tensors) {
    return Dataset<by_name>(single(tensors.element("from_tensors")));
}

} // namespace data
} // namespace reel

#if REEL_DEFINITIONS
#include <reel/data/counting.hpp>

namespace reel::detail::pipeline {

[[gnu::cold]] REEL_DEFINE Ref<Source> rows_of(const Element& table) {
    const Element whole = as_whole(table);
    const int64_t count = count_rows("from_tensor_slices", whole);
    Ref<Source> stage = counting("from_tensor_slices", count, count,
                                 [record = whole.record](int64_t row) { return Element{record, row}; });
    stage->table = whole.record;
    return stage;
}

REEL_BEGIN_OPS(Single)
REEL_OP(Ref<Source>) single(const Element& element) {
    return counting("from_tensors", {}, 1, [element](int64_t) { return element; });
}
REEL_END_OPS(Single)

} // namespace reel::detail::pipeline
#endif
