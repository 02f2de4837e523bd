// Parses a batch of records straight into its columns, with no tensor for each value.
#pragma once

#include <reel/data/example_parser.hpp>

namespace reel::detail::example {

/// Stacks a feature whose shape differs among the records, with zeros after each.
template <class Tensors>
Tensor padded_column(const Request& request, const Tensors& parts) {
    const int64_t rows = std::ssize(parts);
    Shape shape = request.shape;
    if (request.open_axis >= 0) shape[request.open_axis] = 0;
    if (request.form == Form::strings) shape.push_back(0);
    int64_t largest = 0;
    for (const Tensor& part : parts) {
        for (int axis = 0; axis < shape.rank(); ++axis) shape[axis] = std::max(shape[axis], part.shape()[axis]);
        largest = std::max(largest, part.numel());
    }
    if (request.form == Form::strings)
        require_modest_padding(request.key, rows * shape.product(0, shape.rank() - 1), shape.back(), rows * largest);
    Tensor column(new_array(shape.inserted(0, rows), request.dtype));
    std::memset(column.layout().data, 0, column.layout().bytes());
    const View first(shape, request.dtype, column.layout().data);
    for (int64_t row = 0; row < rows; ++row)
        cpu::copy(first.restrided(parts[row].shape(), first.strides, row * first.numel), parts[row].layout());
    return column;
}

/// `records` is contiguous, and has a record in each row.
template <class Parser>
Element parse_batch(Parser& parser, const View& records, const Ref<Names>& names) {
    const int64_t rows = records.shape[0], width = records.shape[1];
    Element batch = pipeline::new_element(parser.count(), names);
    auto& columns = batch.record->components;
    std::vector<std::vector<Tensor>> uneven(parser.count());
    for (int64_t i = 0; i < parser.count(); ++i)
        if (const Request& request = parser.request(i); request.layout)
            columns[i] = Tensor(new_array(request.shape.inserted(0, rows), request.dtype));

    for (int64_t row = 0; row < rows; ++row) {
        try {
            const std::string_view record(records.as<char>() + row * width, width);
            parser.for_each_in(without_padding(record), [&](int64_t i, const Values& values) {
                if (const std::optional<View>& layout = parser.request(i).layout)
                    values.copy_to(columns[i].layout().data + row * layout->bytes());
                else
                    uneven[i].push_back(values.tensor());
            });
        } catch (const Error& error) {
            fail(joined("the batch's record ", row), error.what());
        }
    }
    for (int64_t i = 0; i < parser.count(); ++i)
        if (!columns[i].defined()) columns[i] = padded_column(parser.request(i), uneven[i]);
    return batch;
}

} // namespace reel::detail::example
