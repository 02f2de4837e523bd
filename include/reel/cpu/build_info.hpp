#pragma once

#include <reel/base/config.hpp>

#include <ostream>
#include <string>

namespace reel {

/// How the kernels were compiled: with the program if header-only, else with the library.
struct BuildInfo {
    /// The vector instructions in use, by xsimd's name: "avx512bw", "fma3+avx2", "arm64+neon".
    std::string architecture;
    bool optimised = false;
    bool header_only = true;
};

BuildInfo build_info();

inline std::ostream& operator<<(std::ostream& out, const BuildInfo& info) {
    return out << "reel, " << (info.header_only ? "header-only, " : "compiled library, ") << info.architecture
               << (info.optimised ? ", optimised" : ", NOT optimised (compile with -O2)");
}

} // namespace reel

#if REEL_DEFINITIONS
#include <reel/cpu/arch.hpp>

REEL_DEFINE reel::BuildInfo reel::build_info() {
    BuildInfo info{xsimd::default_arch::name()};
#ifdef __OPTIMIZE__
    info.optimised = true;
#endif
#ifdef REEL_BUILDING_LIBRARY
    info.header_only = false;
#endif
    return info;
}
#endif
