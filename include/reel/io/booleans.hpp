#pragma once

#include <reel/base/view.hpp>

namespace reel::detail {

/// Of dense elements that were read from a file: the first that is no valid `bool`, or -1.
inline int64_t first_bad_boolean(const View& view) {
    for (int64_t i = 0; view.dtype == boolean && i < view.numel; ++i)
        if (view.data[i] > std::byte{1}) return i;
    return -1;
}

} // namespace reel::detail
