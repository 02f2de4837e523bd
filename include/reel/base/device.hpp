#pragma once

#include <reel/base/error.hpp>

namespace reel {

/// Where a tensor lives.
struct Device {
    enum class Kind : std::uint8_t { cpu, cuda };
    Kind kind = Kind::cpu;
    std::int16_t index = 0;

    static constexpr Device cpu() { return {}; }
    static constexpr Device cuda(int index = 0) {
        if (index < 0 || index > INT16_MAX) detail::fail("Device::cuda", index, " is no GPU's number");
        return {Kind::cuda, static_cast<std::int16_t>(index)};
    }

    constexpr bool is_cuda() const { return kind == Kind::cuda; }

    friend bool operator==(const Device&, const Device&) = default;
    friend std::ostream& operator<<(std::ostream& out, const Device& device) {
        return device.is_cuda() ? out << "cuda:" << device.index : out << "cpu";
    }
};

} // namespace reel
