// Makes one element of several, along a new first axis.
#pragma once

#include <reel/data/element.hpp>
#include <reel/ops/join.hpp>
#ifdef REEL_CUDA
#include <reel/ops/gather.hpp>
#endif

#include <cstring>

namespace reel::detail::pipeline {

/// Whether a component of these elements can be copied as bytes: gapless rows of one table, with no gradient to keep.
inline bool are_plain_rows(LeanSpan<const Element> elements, size_t index) {
    const Record* const table = elements[0].record.get();
    for (const Element& element : elements)
        if (element.record.get() != table || element.row == Element::whole) return false;
    const Tensor& column = table->components[index];
    return !(column.requires_grad() && recording) && column.layout().selected(0, 0).contiguous;
}

#ifdef REEL_CUDA
inline Tensor gather_rows_on_gpu(LeanSpan<const Element> elements, const Tensor& column) {
    const Tensor rows(new_array(elements.size(), i64));
    for (size_t i = 0; i < elements.size(); ++i) rows.layout().as<int64_t>()[i] = elements[i].row;
    return index_select(column.detach(), 0, rows.to(column.device()));
}
#endif

inline Tensor gather_rows(LeanSpan<const Element> elements, size_t index) {
    const View& column = elements[0].record->components[index].layout();
    const int64_t count = std::ssize(elements);
    bool is_whole_table = count == column.shape[0] && column.contiguous;
    for (int64_t i = 0; is_whole_table && i < count; ++i) is_whole_table = elements[i].row == i;
    if (is_whole_table) return elements[0].record->components[index].detach();
    REEL_ON_GPU(column.device, gather_rows_on_gpu(elements, elements[0].record->components[index]));
    Shape shape = column.shape;
    shape[0] = count;
    Tensor batch(new_array(shape, column.dtype));
    const int64_t bytes = batch.layout().bytes() / count, stride = column.strides[0] * size_of(column.dtype);
    if (bytes == 0) return batch;
    // Shuffled rows miss the cache, so ask for them early. The processor follows a long row by itself.
    constexpr int64_t rows_ahead = 8, cache_line = 64, longest_prefetch = 1024;
    const int64_t prefetched = std::min(bytes, longest_prefetch);
    for (int64_t i = -rows_ahead; i < count; ++i) {
        if (i + rows_ahead < count) {
            const std::byte* const row = column.data + elements[i + rows_ahead].row * stride;
            for (int64_t at = 0; at < prefetched; at += cache_line) __builtin_prefetch(row + at);
            __builtin_prefetch(row + prefetched - 1);
        }
        if (i >= 0) std::memcpy(batch.layout().data + i * bytes, column.data + elements[i].row * stride, bytes);
    }
    return batch;
}

/// Where `element` has the component that `first` has at `index`. Named components may come in any order.
inline size_t matching_index(const char* stage, const Element& first, size_t index, const Element& element) {
    const Names *const wanted = first.record->names.get(), *const names = element.record->names.get();
    if (element.size() != first.size())
        fail(stage, "elements must agree, but one has ", first.size(), " components and another ", element.size());
    if (!wanted || !names || wanted == names) return index;
    for (size_t turn = 0; turn < first.size(); ++turn)
        if (const size_t at = (index + turn) % first.size(); names->list[at] == wanted->list[index]) return at;
    fail(stage, "elements must agree, but only some have the component ", label_of(first, index));
}

inline std::vector<Tensor> column_of(const char* stage, LeanSpan<const Element> elements, size_t index) {
    std::vector<Tensor> parts(elements.size());
    for (size_t i = 0; i < parts.size(); ++i)
        parts[i] = component_of(elements[i], matching_index(stage, elements[0], index, elements[i]));
    return parts;
}

[[noreturn]] inline void refuse_unlike(const char* stage, const std::string& component, const View& first,
                                       const View& other, size_t position, const char* advice) {
    if (first.device != other.device)
        fail(stage, "component ", component, " is on ", first.device, " in the batch's element 0 and on ", other.device,
             " in its element ", position, "; move them to one device");
    fail(stage, "elements must agree in dtype and shape, but component ", component, " is ", first.dtype, " ",
         first.shape, " in the batch's element 0 and ", other.dtype, " ", other.shape, " in its element ", position,
         "; ", advice);
}

/// `stack` along the first axis, without the kernel for other axes, which would lengthen every build.
inline constexpr Op batch_op{.name = "batch",
                             .rule = stack_op.rule,
                             .cpu =
                                 [](const Call& call, const View& out) {
                                     View row = out.selected(0, 0);
                                     for (const View* const part : call.inputs) {
                                         cpu::copy(row, *part);
                                         row.data += row.bytes();
                                     }
                                 },
                             .cuda = stack_op.cuda,
                             .gradient = stack_op.gradient,
                             .only_copies = true};

inline Tensor stack_component(const char* stage, LeanSpan<const Element> elements, size_t index) {
    if (are_plain_rows(elements, index)) return gather_rows(elements, index);
    const std::vector<Tensor> parts = column_of(stage, elements, index);
    for (size_t i = 1; i < parts.size(); ++i) {
        const View &first = parts[0].layout(), &part = parts[i].layout();
        if (part.shape != first.shape || part.dtype != first.dtype || part.device != first.device)
            refuse_unlike(stage, label_of(elements[0], index), first, part, i,
                          "make them alike in a map, or use padded_batch");
    }
    const Scratch<const Tensor*> inputs(std::ssize(parts));
    for (int64_t i = 0; i < std::ssize(parts); ++i) inputs[i] = &parts[i];
    return apply(batch_op, {inputs.data(), parts.size()}, {.ints = 0}, Overwrite::nothing);
}

/// `join(index)` gives each component.
template <class Join>
Element batch_of(LeanSpan<const Element> elements, bool may_be_short, const Join& join) {
    Element batch = new_element(elements[0].size(), elements[0].record->names);
    batch.record->batching = {std::ssize(elements), may_be_short};
    for (size_t i = 0; i < batch.size(); ++i) batch.record->components[i] = join(i);
    return batch;
}

} // namespace reel::detail::pipeline
