// NVIDIA's libraries are opened when they are first needed, so a program links none and starts without a driver.
#pragma once
#ifdef REEL_CUDA

#include <reel/base/error.hpp>

#include <dlfcn.h>

namespace reel::cuda {

using detail::fail;

/// Never closed.
class Library {
public:
    /// `what` tells a user what to install.
    Library(std::string file, const char* what) : file_(std::move(file)), handle_(dlopen(file_.c_str(), RTLD_NOW)) {
        // NOLINTNEXTLINE(concurrency-mt-unsafe): each thread has its own message
        if (!handle_)
            fail("cuda", "cannot load ", what, " (", std::string(dlerror()),
                 "); install it, or add its folder to LD_LIBRARY_PATH");
    }

    void* find(const char* function) const {
        void* const address = dlsym(handle_, function);
        if (!address) fail("cuda", file_, " has no function ", function, "; install a newer version");
        return address;
    }

private:
    std::string file_;
    void* handle_;
};

} // namespace reel::cuda

#define REEL_QUOTED(...) #__VA_ARGS__

/// A function of `library()`, with the type that its header declares. Headers rename many by macros, which this
/// follows.
#define REEL_FUNCTION_OF(library, name)                                                                                \
    ([] {                                                                                                              \
        static const auto address = reinterpret_cast<decltype(&(::name))>(library().find(REEL_QUOTED(name)));          \
        return address;                                                                                                \
    }())

#endif
