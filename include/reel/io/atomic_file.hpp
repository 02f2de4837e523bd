#pragma once

#include <reel/io/file.hpp>
#include <reel/runtime/draft.hpp>

#include <climits>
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
        file_.number = draft_.create(target_);
        if (file_.number < 0) name.fail_with_errno("create a file in its folder");
        if (replaces) ::fchmod(file_.number, old.st_mode & 0777);
    }

    [[gnu::cold]] void write(const void* from, int64_t bytes) {
        if (write_fully(file_, from, bytes) < bytes) name_.fail_with_errno("write it");
    }

    [[gnu::cold]] void commit() {
        if (::fsync(file_.number) != 0) name_.fail_with_errno("write it");
        if (!draft_.replace(target_)) name_.fail_with_errno("replace it");
        // The new name lasts once its folder is synced. Not every file system can do that.
        target_.resize(target_.rfind('/') + 1);
        const Descriptor folder(::open(target_.empty() ? "." : target_.c_str(), O_RDONLY | O_CLOEXEC));
        if (folder.number >= 0 && ::fsync(folder.number) != 0 && errno != EINVAL)
            name_.fail_with_errno("sync its folder");
    }

private:
    FileName name_;
    std::string target_;
    Draft draft_;
    Descriptor file_;
};

inline void replace_file(FileName name, std::string_view contents) {
    AtomicFile file(name);
    file.write(contents.data(), std::ssize(contents));
    file.commit();
}

} // namespace reel::detail
