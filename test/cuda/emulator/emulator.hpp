// What the parts of the emulator share. It stands in for the driver, NVRTC, cuBLASLt and cuDNN. See ../README.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>

namespace emulator {

/// Ends the program: the library has broken a rule of CUDA's.
[[noreturn]] void violation(const std::string& what);

/// While one lives, this thread is the device: it alone runs, and it can reach the device's memory.
class OnDevice {
public:
    OnDevice();
    OnDevice(const OnDevice&) = delete;
    OnDevice& operator=(const OnDevice&) = delete;
    ~OnDevice();

private:
    std::lock_guard<std::mutex> lock_;
};

/// Null if the memory is full. New memory holds NaN. These three need an OnDevice.
std::byte* allocate(size_t bytes);
void deallocate(std::byte* block);
/// That the bytes lie within one allocation.
void require_device_memory(const void* first, size_t bytes, const char* what);

inline constexpr size_t total_memory = size_t{8} << 30;
size_t used_memory();

/// That the thread has a context, and that `stream` is one of that context's.
void require_stream(const void* stream);

/// It runs on the device, perhaps much later and many times, so it has copies of all that it needs from the host.
using Work = std::function<void()>;

/// Runs a library's work now, or adds it to the stream's capture. False if that capture is spoilt.
bool submit_for_library(void* stream, Work work);

/// What a real driver or library might do to a graph. Tests choose one with `emulate_trouble`.
enum class Trouble : std::uint8_t {
    none,
    instantiation,
    updates,
    launches,
    library_reclusters,
    library_allocates,
    library_uploads
};

struct Dim {
    unsigned x, y, z;
};

inline constexpr size_t most_shared_bytes = size_t{163} << 10;

/// Runs every thread of the grid.
void run_grid(void (*entry)(const void*), const void* arguments, Dim blocks, Dim threads, size_t shared_bytes);

} // namespace emulator
