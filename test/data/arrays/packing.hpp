#pragma once

#include <reel/io/deflate.hpp>

#include <string>

inline std::string packed(const std::string& bytes,
                          reel::detail::Deflater::Format format = reel::detail::Deflater::Format::gzip) {
    std::string result;
    const auto keep = [&](const void* from, int64_t size) { result.append(static_cast<const char*>(from), size); };
    reel::detail::Deflater deflater({"test", ""}, format);
    deflater.write(bytes.data(), std::ssize(bytes), keep);
    deflater.finish(keep);
    return result;
}
