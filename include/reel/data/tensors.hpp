// Datasets of tensors that are already in memory. Neither copies them.
#pragma once

#include <reel/data/dataset.hpp>

namespace reel {
namespace detail::pipeline {

Ref<Source> rows_of(std::span<Tensor> components);
Ref<Source> single(std::span<Tensor> components);

} // namespace detail::pipeline

namespace data {

/// Element i holds row i of each tensor.
template <std::convertible_to<Tensor>... Tensors>
    requires(sizeof...(Tensors) > 0)
[[nodiscard]] Dataset<sizeof...(Tensors)> from_tensor_slices(const Tensors&... tensors) {
    Tensor components[] = {tensors...};
    return Dataset<sizeof...(Tensors)>(detail::pipeline::rows_of(components));
}

/// One element, which holds the whole of each tensor.
template <std::convertible_to<Tensor>... Tensors>
    requires(sizeof...(Tensors) > 0)
[[nodiscard]] Dataset<sizeof...(Tensors)> from_tensors(const Tensors&... tensors) {
    Tensor components[] = {tensors...};
    return Dataset<sizeof...(Tensors)>(detail::pipeline::single(components));
}

} // namespace data
} // namespace reel

#if REEL_DEFINITIONS
namespace reel::detail::pipeline {

/// The rows [first, end) of a record, where row `Element::whole` is all of it.
class Rows final : public Source {
public:
    Rows(Ref<Record> record, int64_t first, int64_t end) : record_(std::move(record)), first_(first), end_(end) {}
    std::unique_ptr<Stream> open() const override { return open_pass<Pass>(*this); }
    int64_t cardinality() const override { return end_ - first_; }

private:
    struct Pass final : Stream {
        const Rows& stage;
        int64_t row = stage.first_;

        explicit Pass(const Rows& rows) : stage(rows) {}
        bool next(Element& element) override {
            if (row == stage.end_) return false;
            element = {stage.record_, row++};
            return true;
        }
    };

    Ref<Record> record_;
    int64_t first_, end_;
};

REEL_DEFINE Ref<Source> rows_of(std::span<Tensor> components) {
    const Element table = element_of("from_tensor_slices", components);
    const std::vector<Tensor>& columns = table.record->components;
    for (size_t i = 0; i < columns.size(); ++i) {
        if (columns[i].rank() == 0)
            fail("from_tensor_slices", "component ", i, " is a scalar, which has no rows; use from_tensors?");
        if (columns[i].shape()[0] != columns[0].shape()[0])
            fail("from_tensor_slices", "the first sizes must be equal, but component 0 has shape ", columns[0].shape(),
                 " and component ", i, " has ", columns[i].shape());
    }
    return Ref<Source>(new Rows(table.record, 0, columns[0].shape()[0]));
}

REEL_DEFINE Ref<Source> single(std::span<Tensor> components) {
    return Ref<Source>(new Rows(element_of("from_tensors", components).record, Element::whole, Element::whole + 1));
}

} // namespace reel::detail::pipeline
#endif
