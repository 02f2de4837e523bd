#pragma once

#include <reel/io/file.hpp>

#include <dirent.h>

namespace reel::detail {

/// Calls `visit(const dirent&)` for all that a folder holds, "." and ".." too, in no order.
template <class Visit>
void for_each_entry(FileName folder, const Visit& visit) {
    const struct Listing {
        DIR* opened;
        ~Listing() {
            if (opened) ::closedir(opened);
        }
    } listing{::opendir(folder.path)};
    if (!listing.opened) folder.fail_with_errno("list it");
    for (errno = 0; const dirent* const entry = ::readdir(listing.opened); errno = 0) visit(*entry);
    if (errno != 0) folder.fail_with_errno("list it");
}

/// With those above it, where they are missing.
REEL_ON_DEMAND [[gnu::cold]] void make_folder(FileName folder) {
    const std::string path = folder.path;
    for (size_t end = 0; end != std::string::npos;) {
        end = path.find('/', end + 1);
        const std::string part = path.substr(0, end);
        if (::mkdir(part.c_str(), 0777) == 0) continue;
        const int reason = errno;
        if (is_folder(part.c_str())) continue;
        if (reason == EEXIST) folder.fail("cannot make the folder: ", part, " is a file");
        errno = reason;
        folder.fail_with_errno("make the folder");
    }
}

} // namespace reel::detail
