// The header is printed directly: it is too regular to repay the time that a JSON serialiser takes to compile.
#pragma once

#include <reel/core/primitives.hpp>
#include <reel/io/atomic_file.hpp>
#include <reel/io/safetensors_format.hpp>
#include <reel/io/utf8.hpp>

namespace reel::detail::safetensors {

struct JsonString {
    const std::string& text;

    [[gnu::cold]] friend std::ostream& operator<<(std::ostream& out, const JsonString& string) {
        constexpr const char* hex = "0123456789abcdef";
        out.put('"');
        for (const char c : string.text) {
            if (c == '"' || c == '\\' || static_cast<unsigned char>(c) < 0x20)
                (out << "\\u00").put(hex[c >> 4]).put(hex[c & 15]);
            else
                out.put(c);
        }
        return out.put('"');
    }
};

template <class Map>
[[gnu::cold]] void write(FileName name, const Map& tensors) {
    for (const auto& [key, values] : tensors) {
        if (!values.defined()) name.fail("\"", key, "\" is an undefined tensor; give it a value");
        require_readable("save", values);
        if (key == metadata_key || !is_utf8(key))
            name.fail("\"", key, "\" cannot name a tensor: a name must be UTF-8, and not ", metadata_key);
    }
    std::string header =
        joined("{\"", metadata_key, R"(":{"format":"pt",")", version_key, "\":\"", format_version, "\"}");
    int64_t offset = 0;
    for (const auto& [dtype, dtype_name] : dtype_names) {
        for (const auto& [key, values] : tensors) {
            const View& view = values.layout();
            if (view.dtype != dtype) continue;
            header += joined(",", JsonString{key}, R"(:{"dtype":")", dtype_name, R"(","shape":)", view.shape,
                             R"(,"data_offsets":[)", offset, ",", offset + view.bytes(), "]}");
            offset += view.bytes();
        }
    }
    header.append("}").append(-header.size() % 8, ' ');
    const uint64_t header_bytes = header.size();
    if (header_bytes > largest_header) name.fail("the header would pass ", largest_header, " bytes; use several files");

    AtomicFile file(name);
    file.write(&header_bytes, sizeof header_bytes);
    file.write(header.data(), std::ssize(header));
    for (const auto& [dtype, dtype_name] : dtype_names) {
        for (const auto& [key, values] : tensors) {
            if (values.layout().dtype != dtype) continue;
            const Tensor row_major = contiguous(values.detach().to(Device::cpu()));
            file.write(row_major.layout().data, row_major.layout().bytes());
        }
    }
    file.commit();
}

} // namespace reel::detail::safetensors
