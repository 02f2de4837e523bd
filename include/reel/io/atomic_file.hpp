#pragma once

#include <reel/io/file.hpp>

#include <climits>
#include <cstdio>
#include <cstdlib>

namespace reel::detail {

/// Writes a file beside the target and renames it at `commit()`, so that a failure, a kill or a power cut leaves either
/// the old file or the whole new one.
class AtomicFile {
public:
    [[gnu::cold]] explicit AtomicFile(FileName name) : name_(name) {
        // A link keeps pointing to the file, where a rename would replace the link itself.
        char resolved[PATH_MAX];
        target_ = ::realpath(name.path, resolved) ? resolved : name.path;
        struct stat old{};
        const bool replaces = ::stat(target_.c_str(), &old) == 0;
        if (replaces && !S_ISREG(old.st_mode)) name.fail("is not a regular file; is it a folder?");
        for (int attempt = 0; file_.number < 0; ++attempt) {
            temporary_ = joined(target_, ".", ::getpid(), "-", attempt, ".tmp");
            file_.number = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
            if (file_.number < 0 && errno != EEXIST) name.fail_with_errno("create a file in its folder");
        }
        if (replaces) ::fchmod(file_.number, old.st_mode & 0777);
    }
    ~AtomicFile() {
        if (!renamed_) ::unlink(temporary_.c_str());
    }

    [[gnu::cold]] void write(const void* from, int64_t bytes) {
        if (write_fully(file_, from, bytes) < bytes) name_.fail_with_errno("write it");
    }

    [[gnu::cold]] void commit() {
        if (::fsync(file_.number) != 0) name_.fail_with_errno("write it");
        if (std::rename(temporary_.c_str(), target_.c_str()) != 0) name_.fail_with_errno("replace it");
        renamed_ = true;
        // The new name lasts once its folder is synced. Not every file system can do that.
        target_.resize(target_.rfind('/') + 1);
        const Descriptor folder(::open(target_.empty() ? "." : target_.c_str(), O_RDONLY | O_CLOEXEC));
        if (folder.number >= 0 && ::fsync(folder.number) != 0 && errno != EINVAL)
            name_.fail_with_errno("sync its folder");
    }

private:
    FileName name_;
    std::string target_, temporary_;
    Descriptor file_;
    bool renamed_ = false;
};

} // namespace reel::detail
