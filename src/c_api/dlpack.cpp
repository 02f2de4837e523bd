// Exchanges tensors with other libraries, without a copy wherever no tensor can change by it.
#include "handles.hpp"

#include <dlpack/dlpack.h>

#include <algorithm>
#include <cmath>

namespace reel::c_api {
namespace {

/// In the order of DType.
constexpr DLDataTypeCode type_codes[] = {kDLBool, kDLUInt, kDLInt, kDLInt, kDLFloat, kDLFloat, kDLFloat, kDLBfloat};

DLDataType data_type_of(DType dtype) {
    return {static_cast<uint8_t>(type_codes[static_cast<int>(dtype)]), static_cast<uint8_t>(8 * size_of(dtype)), 1};
}

DType dtype_from(DLDataType type) {
    for (const DType dtype : {boolean, u8, i32, i64, f32, f64, f16, bf16}) {
        const DLDataType own = data_type_of(dtype);
        if (own.code == type.code && own.bits == type.bits && own.lanes == type.lanes) return dtype;
    }
    refuse("reel has no dtype with DLPack's code ", +type.code, ", ", +type.bits, " bits and ", type.lanes,
           " lanes; convert to bool, uint8, int32, int64 or a float of 16 to 64 bits");
}

/// An axis that is never stepped along may have any stride, and gets the row-major one.
Shape strides_of(const DLTensor& source, const detail::View& rows) {
    Shape strides = rows.strides;
    double reach = 0;
    for (int axis = 0; source.strides && rows.numel > 0 && axis < rows.rank(); ++axis) {
        if (rows.shape[axis] > 1) strides[axis] = source.strides[axis];
        reach += std::abs(static_cast<double>(strides[axis])) * static_cast<double>(rows.shape[axis] - 1);
    }
    if (reach + static_cast<double>(source.byte_offset) > static_cast<double>(detail::max_elements))
        refuse("the strides ", strides, " and the offset ", source.byte_offset, " reach past any memory");
    return strides;
}

/// Calls a foreign deleter when it ends, if it has been given one.
using Owner = std::unique_ptr<void, void (*)(void*)>;

template <class Managed>
reel_tensor* take(Managed* managed) {
    if (!managed) refuse("`source` is null");
    if constexpr (requires { managed->version; })
        if (managed->version.major != DLPACK_MAJOR_VERSION)
            refuse("reads DLPack ", DLPACK_MAJOR_VERSION, ", but the tensor is of version ", managed->version.major);
    const DLTensor& source = managed->dl_tensor;
    if (source.device.device_type != kDLCPU && source.device.device_type != kDLCUDAHost)
        refuse("the tensor is on a device of DLPack's type ", +source.device.device_type, "; move it to the CPU");
    if (source.ndim < 0) refuse("the tensor has ", source.ndim, " axes");
    detail::View rows(shape_from(source.shape, source.ndim), dtype_from(source.dtype));
    const Shape strides = strides_of(source, rows);
    if (rows.numel > 0 && !source.data) refuse("the tensor has shape ", rows.shape, ", but no memory");
    if (rows.numel > 0) rows.data = static_cast<std::byte*>(source.data) + source.byte_offset;

    const bool shares = rows.numel > 0 && rows.dtype != boolean &&
                        std::bit_cast<std::uintptr_t>(rows.data) % size_of(rows.dtype) == 0 &&
                        std::none_of(strides.begin(), strides.end(), [](int64_t stride) { return stride < 0; });
    Owner owner(nullptr, [](void* own) {
        if (const auto deleter = static_cast<Managed*>(own)->deleter) deleter(static_cast<Managed*>(own));
    });
    const Tensor x = shares ? Tensor(detail::Holding<Owner>::make(rows.restrided(rows.shape, strides),
                                                                  Owner(nullptr, owner.get_deleter())))
                            : copy_of_foreign(rows.data, rows.shape, strides, rows.dtype);
    reel_tensor* const handle = new_handle<reel_tensor>(x);
    // Only now that nothing can fail.
    (shares ? *detail::Holding<Owner>::object_in(*x.array()) : owner).reset(managed);
    return handle;
}

template <class Managed>
Managed* give(Tensor x) {
    struct Export {
        Managed managed;
        /// While it is held, reel writes nothing to its memory.
        Tensor tensor;
        detail::Sizes shape, strides;
    };
    const detail::View layout = x.layout();
    // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the device is set next
    auto* const own = new Export{{}, std::move(x), layout.shape, layout.strides};
    own->managed.dl_tensor = {.data = layout.numel > 0 ? layout.data : nullptr,
                              .device = {kDLCPU, 0},
                              .ndim = layout.rank(),
                              .dtype = data_type_of(layout.dtype),
                              .shape = &own->shape[0],
                              .strides = &own->strides[0],
                              .byte_offset = 0};
    own->managed.manager_ctx = own;
    own->managed.deleter = [](Managed* self) {
        if (self) delete static_cast<Export*>(self->manager_ctx);
    };
    return &own->managed;
}

} // namespace
} // namespace reel::c_api

using namespace reel::c_api;

reel_tensor* reel_tensor_from_dlpack(DLManagedTensorVersioned* source, reel_status* status) {
    return result_of(__func__, status, [&] { return take(source); });
}

reel_tensor* reel_tensor_from_dlpack_unversioned(DLManagedTensor* source, reel_status* status) {
    return result_of(__func__, status, [&] { return take(source); });
}

DLManagedTensorVersioned* reel_tensor_to_dlpack(const reel_tensor* tensor, int copy, reel_status* status) {
    return result_of(__func__, status, [&] {
        const auto x = object_of(tensor);
        const bool copies = copy || x->device().is_cuda();
        auto* const managed = give<DLManagedTensorVersioned>(copies ? fresh_copy(*x) : *x);
        managed->version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION};
        managed->flags = copies ? DLPACK_FLAG_BITMASK_IS_COPIED : DLPACK_FLAG_BITMASK_READ_ONLY;
        return managed;
    });
}

DLManagedTensor* reel_tensor_to_dlpack_unversioned(const reel_tensor* tensor, reel_status* status) {
    return result_of(__func__, status, [&] { return give<DLManagedTensor>(fresh_copy(*object_of(tensor))); });
}
