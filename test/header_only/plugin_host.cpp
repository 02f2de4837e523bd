// A program that knows nothing of reel, as Python does not. It runs the tests of the plugin that it is given.
#include <cstdio>

#include <dlfcn.h>

int main(int, char** arguments) {
    void* const plugin = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
    void* const entry = plugin ? dlsym(plugin, "run_tests") : nullptr;
    if (entry) return reinterpret_cast<int (*)()>(entry)();
    std::puts(dlerror());
    return 1;
}
