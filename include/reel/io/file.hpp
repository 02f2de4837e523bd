// Files by descriptor: streams cannot sync, and say little about why they failed.
#pragma once

#include <reel/base/error.hpp>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace reel::detail {

inline bool is_file(const char* path) {
    struct stat status{};
    return ::stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

inline bool is_folder(const char* path) {
    struct stat status{};
    return ::stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/// What errors about a file start with. The strings are borrowed.
struct FileName {
    const char* op;
    const char* path;

    template <class... Parts>
    [[noreturn, gnu::cold]] void fail(const Parts&... parts) const {
        throw_error(op, {path, ": ", parts...});
    }
    [[noreturn, gnu::cold]] void fail_with_errno(const char* action) const {
        fail("cannot ", action, ": ", std::string_view(std::strerror(errno)));
    }
};

struct Descriptor {
    int number;

    explicit Descriptor(int opened = -1) : number(opened) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() {
        if (number >= 0) ::close(number);
    }
};

/// Some systems refuse to move 2 GB in one call.
inline constexpr int64_t largest_transfer = int64_t{1} << 30;

/// Gives the number of bytes written. If that is not all, errno says why.
inline int64_t write_fully(const Descriptor& file, const void* from, int64_t bytes) {
    int64_t done = 0;
    while (done < bytes) {
        const int64_t put =
            ::write(file.number, static_cast<const char*>(from) + done, std::min(bytes - done, largest_transfer));
        if (put < 0 && errno != EINTR) break;
        if (put > 0) done += put;
    }
    return done;
}

/// A regular file, open for reading at any offset.
class InputFile {
public:
    // Without O_NONBLOCK, opening a pipe would wait for a writer before it could be refused.
    explicit InputFile(FileName name) : name_(name), file_(::open(name.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
        struct stat status{};
        if (file_.number < 0 || ::fstat(file_.number, &status) != 0) name.fail_with_errno("open it");
        if (!S_ISREG(status.st_mode))
            name.fail("is not a regular file but ",
                      S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device; save its content to a file");
        size_ = status.st_size;
    }

    int64_t size() const { return size_; }
    int descriptor() const { return file_.number; }

    void read(int64_t offset, void* into, int64_t bytes) const {
        for (int64_t done = 0; done < bytes;) {
            const int64_t got = ::pread(file_.number, static_cast<char*>(into) + done,
                                        std::min(bytes - done, largest_transfer), offset + done);
            if (got == 0) name_.fail("is cut short: it ends at byte ", offset + done);
            if (got < 0 && errno != EINTR) name_.fail_with_errno("read it");
            if (got > 0) done += got;
        }
    }

private:
    FileName name_;
    Descriptor file_;
    int64_t size_ = 0;
};

} // namespace reel::detail
