// NVRTC's stand-in. Its "cubin" is the kernel's source compiled for the host, as a shared object after its size.
#include "emulator.hpp"

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <nvrtc.h>

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier, readability-named-parameter)
struct _nvrtcProgram {
    std::string source, name, log = {}, code = {};
};

namespace {

std::string contents_of(const std::string& path) {
    std::ostringstream all;
    all << std::ifstream(path, std::ios::binary).rdbuf();
    return all.str();
}

} // namespace

extern "C" {

/// No real version, so that the two never share a cached kernel.
nvrtcResult nvrtcVersion(int* major, int* minor) {
    *major = 0;
    *minor = static_cast<int>(std::hash<std::string>()(contents_of(REEL_EMULATOR_BUILTINS)) % 1'000'000'000);
    return NVRTC_SUCCESS;
}

const char* nvrtcGetErrorString(nvrtcResult) { return "the emulator's compiler failed"; }

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* name, int, const char* const*,
                               const char* const*) {
    *program = new _nvrtcProgram{source, name};
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
    delete *program;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int, const char* const*) {
    std::string folder = std::filesystem::temp_directory_path() / "reel-kernel-XXXXXX";
    if (!mkdtemp(folder.data())) emulator::violation("cannot make " + folder);
    std::ofstream(folder + "/kernel.cpp")
        << contents_of(REEL_EMULATOR_BUILTINS) << "#line 1\n"
        << program->source << "extern \"C\" void entry(const void* from) { RunArguments a; memcpy(&a, from, sizeof a); "
        << program->name << "(a); }\nextern \"C\" const unsigned long argument_bytes = sizeof(RunArguments);\n";
    const std::string command = "cd '" + folder +
                                "' && '" REEL_EMULATOR_CXX "' -std=c++20 -Og -march=native -w -pipe -fwrapv "
                                "-fno-strict-aliasing -fno-exceptions -fsanitize=alignment -fvisibility-inlines-hidden "
#ifndef __clang__
                                "-fno-gnu-unique "
#endif
                                "-fPIC -shared -nostdlib -Wl,-Bsymbolic kernel.cpp -o kernel.so 2>log";
    // NOLINTNEXTLINE(concurrency-mt-unsafe, bugprone-command-processor): a command of our own
    const bool compiled = std::system(command.c_str()) == 0;
    program->log = contents_of(folder + "/log");
    const std::string object = contents_of(folder + "/kernel.so");
    const size_t size = object.size();
    program->code = std::string(reinterpret_cast<const char*>(&size), sizeof size) + object;
    std::filesystem::remove_all(folder);
    return compiled ? NVRTC_SUCCESS : NVRTC_ERROR_COMPILATION;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t* size) {
    *size = program->log.size() + 1;
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
    std::memcpy(log, program->log.c_str(), program->log.size() + 1);
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t* size) {
    *size = program->code.size();
    return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* code) {
    program->code.copy(code, program->code.size());
    return NVRTC_SUCCESS;
}

} // extern "C"
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier, readability-named-parameter)
