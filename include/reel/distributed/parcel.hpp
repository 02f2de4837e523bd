// Named tensors as bytes, for the way between ranks.
#pragma once

#include <reel/core/primitives.hpp>
#include <reel/io/other_ranks.hpp>

#include <cstring>

#include <zlib.h>

namespace reel::detail::sharing {

using Named = std::map<std::string, Tensor>;

struct Label {
    size_t name_size;
    DType dtype;
    Shape shape;
};
static_assert(std::is_trivially_copyable_v<Label>);

inline std::string_view bytes_in(const Tensor& row_major) {
    return {row_major.layout().as<char>(), static_cast<size_t>(row_major.layout().bytes())};
}

/// Of the dtype, the shape and the values.
inline uint32_t checksum_of(const Tensor& x) {
    const Tensor values = readable(x);
    uLong sum = 0;
    const std::string kind = joined(x.dtype(), x.shape());
    for (const std::string_view bytes : {std::string_view(kind), bytes_in(values)})
        if (!bytes.empty()) sum = crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
    return sum;
}

inline void pack(std::string& parcel, const std::string& name, const Tensor& x) {
    const Tensor values = readable(x);
    const Label label{name.size(), x.dtype(), x.shape()};
    parcel.append(reinterpret_cast<const char*>(&label), sizeof label).append(name).append(bytes_in(values));
}

inline Named unpacked(std::string_view parcel) {
    Named tensors;
    while (!parcel.empty()) {
        Label label{};
        std::memcpy(static_cast<void*>(&label), parcel.data(), sizeof label);
        const Tensor x(new_array(label.shape, label.dtype));
        tensors.emplace(parcel.substr(sizeof label, label.name_size), x);
        parcel.remove_prefix(sizeof label + label.name_size);
        parcel.remove_prefix(parcel.copy(x.layout().as<char>(), x.layout().bytes()));
    }
    return tensors;
}

/// The tensors of each rank, on the CPU.
inline std::vector<Named> gathered(const OtherRanks& others, const char* what, const Named& own) {
    std::string parcel;
    for (const auto& [name, x] : own) pack(parcel, name, x);
    std::vector<Named> all;
    for (const std::string& each : others.gather(what, parcel)) all.push_back(unpacked(each));
    return all;
}

} // namespace reel::detail::sharing
