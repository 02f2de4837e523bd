#pragma once

#include <reel/base/error.hpp>

#include <cerrno>
#include <cstdio>

#include <fcntl.h>
#include <unistd.h>

namespace reel::detail {

/// The name of a new file beside its target. It is removed unless it has taken the target's place, so readers see the
/// whole file or none of it.
class Draft {
public:
    Draft() = default;
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft() {
        if (exists_) ::unlink(name_.c_str());
    }

    /// Gives a descriptor for writing, which the caller closes, or -1 and sets errno.
    [[gnu::cold]] int create(const std::string& target) {
        for (int attempt = 0;; ++attempt) {
            name_ = joined(target, ".", ::getpid(), "-", attempt, ".tmp");
            const int descriptor = ::open(name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
            exists_ = descriptor >= 0;
            if (exists_ || errno != EEXIST) return descriptor;
        }
    }

    /// If false, errno says why.
    bool replace(const std::string& target) {
        exists_ = std::rename(name_.c_str(), target.c_str()) != 0;
        return !exists_;
    }

private:
    std::string name_;
    bool exists_ = false;
};

} // namespace reel::detail
