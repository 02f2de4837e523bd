#pragma once

#include <reel/base/error.hpp>

namespace reel {

/// Where a tensor lives. Only the CPU has kernels: moving anything to `Device::cuda()` is an error.
struct Device {
    enum class Kind : std::uint8_t { cpu, cuda };
    Kind kind = Kind::cpu;
    int index = 0;

    static constexpr Device cpu() { return {}; }
    static constexpr Device cuda(int index = 0) { return {Kind::cuda, index}; }

    friend bool operator==(const Device&, const Device&) = default;
    friend std::ostream& operator<<(std::ostream& out, const Device& device) {
        return device.kind == Kind::cpu ? out << "cpu" : out << "cuda:" << device.index;
    }
};

namespace detail {

inline void require_available(Device device) {
    if (device != Device::cpu()) fail("to", device, " is not available: reel has no CUDA back end; use Device::cpu()");
}

} // namespace detail
} // namespace reel
