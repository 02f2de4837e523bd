// Stands in for the other unit where that is a plugin.
#include <cstdlib>
#include <stdexcept>

#include <dlfcn.h>

struct OtherUnit;

extern "C" const OtherUnit* other_unit() {
    void* const plugin = dlopen(std::getenv("REEL_OTHER_UNIT"), RTLD_NOW | RTLD_LOCAL);
    if (!plugin) throw std::runtime_error(dlerror());
    return reinterpret_cast<const OtherUnit* (*)()>(dlsym(plugin, "other_unit"))();
}
