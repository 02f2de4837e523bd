#include "handles.hpp"

#include <reel/core/primitives.hpp>
#include <reel/core/print.hpp>

#include <cstring>

namespace reel::c_api {

static_assert(REEL_BOOLEAN == 1 + static_cast<int>(boolean) && REEL_BF16 == 1 + static_cast<int>(bf16));

DType dtype_from(reel_dtype dtype) {
    if (dtype < REEL_BOOLEAN || dtype > REEL_BF16) refuse(dtype, " is no dtype; use one such as REEL_F32");
    return static_cast<DType>(dtype - 1);
}

Shape shape_from(const int64_t* sizes, size_t rank) {
    if (rank > max_rank) refuse("a tensor has at most ", max_rank, " axes, not ", rank);
    Shape shape;
    for (const int64_t size : list_of("shape", sizes, rank)) shape.push_back(size);
    return detail::View(shape, u8).shape; // which checks the sizes
}

reel_info info_of(const char* name, const Shape& shape, DType dtype) {
    const auto bytes = static_cast<size_t>(detail::View(shape, dtype).bytes());
    return {name, static_cast<reel_dtype>(dtype) + 1, shape.size(), shape.begin(), bytes};
}

namespace {

/// Gives the end of what it wrote.
std::byte* gather(std::byte* out, const std::byte* data, const detail::View& rows, const Shape& strides, int axis) {
    const int64_t size = size_of(rows.dtype);
    if (std::equal(strides.begin() + axis, strides.end(), rows.strides.begin() + axis)) {
        const int64_t bytes = rows.shape.product(axis, rows.rank()) * size;
        std::memcpy(out, data, bytes);
        return out + bytes;
    }
    for (int64_t i = 0; i < rows.shape[axis]; ++i)
        out = gather(out, data + i * strides[axis] * size, rows, strides, axis + 1);
    return out;
}

void require_buffer(const void* elements, size_t bytes, const detail::View& layout) {
    if (bytes != static_cast<size_t>(layout.bytes()))
        refuse(layout.dtype, layout.shape, " takes ", layout.bytes(), " bytes, but the buffer has ", bytes);
    if (!elements && bytes > 0) refuse("`elements` is null");
}

} // namespace

Tensor copy_of_foreign(const std::byte* data, const Shape& shape, const Shape& strides, DType dtype) {
    Tensor copy(detail::new_array(shape, dtype));
    const detail::View& rows = copy.layout();
    if (rows.numel > 0) gather(rows.data, data, rows, strides, 0);
    for (int64_t i = 0; dtype == boolean && i < rows.numel; ++i) rows.as<bool>()[i] = rows.data[i] != std::byte{0};
    return copy;
}

Tensor fresh_copy(const Tensor& x) {
    Tensor rows = contiguous(x.to(Device::cpu()));
    const detail::View& layout = rows.layout();
    return rows.array()->exclusive() ? rows : copy_of_foreign(layout.data, layout.shape, layout.strides, layout.dtype);
}

} // namespace reel::c_api

using namespace reel;
using namespace reel::c_api;

reel_tensor* reel_tensor_new(reel_dtype dtype, const int64_t* shape, size_t rank, const void* elements, size_t bytes,
                             reel_status* status) {
    return result_of(__func__, status, [&] {
        const detail::View rows(shape_from(shape, rank), dtype_from(dtype));
        require_buffer(elements, bytes, rows);
        return new_handle<reel_tensor>(
            copy_of_foreign(static_cast<const std::byte*>(elements), rows.shape, rows.strides, rows.dtype));
    });
}

void reel_tensor_delete(reel_tensor* tensor) { delete_handle(tensor); }

reel_info reel_tensor_info(const reel_tensor* tensor, reel_status* status) {
    return result_of(__func__, status, [&] {
        const auto x = object_of(tensor);
        return info_of("", x->shape(), x->dtype());
    });
}

reel_code reel_tensor_read(const reel_tensor* tensor, void* elements, size_t bytes, reel_status* status) {
    return attempt(__func__, status, [&] {
        const auto x = object_of(tensor);
        require_buffer(elements, bytes, x->layout());
        if (bytes > 0) std::memmove(elements, contiguous(x->to(Device::cpu())).layout().data, bytes);
    });
}

char* reel_tensor_to_string(const reel_tensor* tensor, reel_status* status) {
    return result_of(__func__, status, [&] { return new_string(joined(*object_of(tensor))); });
}
