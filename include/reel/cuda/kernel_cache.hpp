// Compiled kernels on disk. A file holds all that went into the compiler, then the code, then the code's CRC-32, so a
// file that is damaged or belongs to another kernel is only a miss. So is a folder that cannot be written.
#pragma once
#ifdef REEL_CUDA

#include <reel/runtime/draft.hpp>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <unistd.h>
#include <zlib.h>

namespace reel::cuda {

class CachedKernel {
public:
    explicit CachedKernel(std::string key) : key_(std::move(key) + '\0') {
        // NOLINTBEGIN(concurrency-mt-unsafe): reel sets no variable
        const char *const cache = std::getenv("XDG_CACHE_HOME"), *const home = std::getenv("HOME");
        // NOLINTEND(concurrency-mt-unsafe)
        if (cache && *cache == '/')
            folder_ = detail::joined(cache, "/reel/kernels/");
        else if (home && *home == '/')
            folder_ = detail::joined(home, "/.cache/reel/kernels/");
        file_ = detail::joined(folder_, std::hash<std::string>()(key_), ".v1");
    }

    /// Empty if it is not there.
    std::string read() const {
        if (folder_.empty()) return {};
        std::ostringstream whole;
        whole << std::ifstream(file_, std::ios::binary).rdbuf();
        const std::string_view bytes = whole.view();
        if (bytes.size() < key_.size() + sizeof(uint32_t) || !bytes.starts_with(key_)) return {};
        const std::string code(bytes.substr(key_.size(), bytes.size() - key_.size() - sizeof(uint32_t)));
        return bytes.ends_with(checksum_of(code)) ? code : std::string();
    }

    /// Other processes see the whole file or none.
    void write(const std::string& code) const {
        if (folder_.empty()) return;
        std::error_code ignored;
        std::filesystem::create_directories(folder_, ignored);
        detail::Draft draft;
        const int descriptor = draft.create(file_);
        if (descriptor < 0) return;
        const std::string bytes = key_ + code + checksum_of(code);
        const bool whole = ::write(descriptor, bytes.data(), bytes.size()) == std::ssize(bytes);
        if (close(descriptor) == 0 && whole) draft.replace(file_);
    }

private:
    static std::string checksum_of(const std::string& code) {
        const auto crc = static_cast<uint32_t>(crc32_z(0, reinterpret_cast<const Bytef*>(code.data()), code.size()));
        return {reinterpret_cast<const char*>(&crc), sizeof crc};
    }

    std::string key_, folder_, file_;
};

} // namespace reel::cuda

#endif
