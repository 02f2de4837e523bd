// Files for the tests of io and data.
#pragma once

#include <catch2/catch_test_macros.hpp>
#include <zlib.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include <sys/resource.h>

class TemporaryFolder {
public:
    TemporaryFolder() {
        std::string name = std::filesystem::temp_directory_path() / "reel-XXXXXX";
        REQUIRE(mkdtemp(name.data()));
        path_ = name;
    }
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder() { std::filesystem::remove_all(path_); }

    const std::filesystem::path& path() const { return path_; }
    std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
    auto file_count() const { return std::distance(std::filesystem::directory_iterator(path_), {}); }

private:
    std::filesystem::path path_;
};

inline void write_file(const std::filesystem::path& path, const std::string& bytes) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << bytes;
}

inline std::string read_file(const std::filesystem::path& path) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    return bytes.str();
}

inline std::string gzipped(const std::string& bytes) {
    const TemporaryFolder folder;
    gzFile file = gzopen((folder / "gz").c_str(), "wb");
    REQUIRE(gzwrite(file, bytes.data(), bytes.size()) == std::ssize(bytes));
    gzclose(file);
    return read_file(folder / "gz");
}

/// While it lives, writing past `bytes` fails as on a full disk.
class FileSizeLimit {
public:
    explicit FileSizeLimit(rlim_t bytes) {
        getrlimit(RLIMIT_FSIZE, &before_);
        const rlimit limit{bytes, before_.rlim_max};
        setrlimit(RLIMIT_FSIZE, &limit);
    }
    ~FileSizeLimit() {
        setrlimit(RLIMIT_FSIZE, &before_);
        std::signal(SIGXFSZ, handler_);
    }

private:
    rlimit before_{};
    void (*handler_)(int) = std::signal(SIGXFSZ, SIG_IGN);
};

/// A folder of other people's files. Without it the test is skipped, or fails if the data is required.
inline std::filesystem::path real_data(const std::string& name) {
    const char *const root = std::getenv("REEL_TEST_DATA"), *const required = std::getenv("REEL_REQUIRE_DATA");
    std::filesystem::path folder = std::filesystem::path(root ? root : "") / name;
    if (!root || !std::filesystem::is_directory(folder)) {
        if (required && std::string(required) == "1") FAIL("REEL_TEST_DATA has no folder " << name);
        SKIP("needs the folder " << name << " in REEL_TEST_DATA");
    }
    return folder;
}
