// The op that copies a tensor to another device.
#pragma once
#ifdef REEL_CUDA

#include <reel/core/promotion.hpp>
#include <reel/cuda/transfer.hpp>

namespace reel::detail {

inline Device device_numbered(int64_t number) {
    return number < 0 ? Device::cpu() : Device::cuda(static_cast<int>(number));
}
inline int number_of(Device device) { return device.is_cuda() ? device.index : -1; }

/// Its input is dense, and the result lies in memory as that does. The attributes number the two devices.
inline constexpr Op transfer_op = on_any_device(
    {.name = "to",
     .rule =
         [](const Call& call) {
             View out(call[0].shape, call[0].dtype, nullptr, device_numbered(call.attributes.ints[0]));
             lay_out_like(call.inputs, out);
             return out;
         },
     .cpu = [](const Call& call, const View& out) { cuda::transfer(out, call[0]); },
     .gradient = [](const Backward& b, int) { return b.upstream.to(device_numbered(b.attributes.ints[1])); },
     .placement = Placement::moves,
     .only_copies = true,
     .variant = "device"});

inline Tensor transferred(const Tensor& dense, Device device) {
    return apply(transfer_op, {&dense}, {.ints = {number_of(device), number_of(dense.device())}});
}

} // namespace reel::detail

#endif
