#pragma once

#include <reel/base/function_ref.hpp>

#include <cstddef>
#include <cstdint>

namespace reel::detail {

/// A part of a kernel's result, in the result's own memory: runs of consecutive elements that start `step` apart.
struct Finished {
    std::byte* data;
    int64_t runs, length, step;
};

/// Further work on a result while it is in cache. A kernel gives it each element once, when that is final, on the
/// thread that computed it. It may overwrite them, but must not use the thread's workspace.
struct Epilogue {
    FunctionRef<const Finished&> run;
    /// How many other arrays it goes through that lie as the result does. A cut among threads moves those too.
    int companions = 0;
    /// Its time for one element, in additions. Dearer work is shared among threads sooner.
    int64_t additions = 0;
    /// Its companions come from far, and faster in one long run than in many blocks between which other work goes on.
    bool streams = false;
    /// How many bytes past the result the first companions lie, or 0. A kernel with time to spare fetches them.
    int64_t apart[2] = {};
};

/// Hands one run to an epilogue, which may be null.
inline void finish(const Epilogue* epilogue, void* data, int64_t length) {
    if (epilogue) epilogue->run({static_cast<std::byte*>(data), 1, length, length});
}

} // namespace reel::detail
