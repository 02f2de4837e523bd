// The device's memory. The host faults if it touches it, where the processor has protection keys.
#include "emulator.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <map>

#include <sys/mman.h>

namespace emulator {
namespace {

constexpr size_t alignment = 256, margin = 256;
constexpr std::byte poison{0xFF};

struct Memory {
    std::mutex mutex;
    std::byte* const start = static_cast<std::byte*>(
        mmap(nullptr, total_memory, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    const int key = pkey_alloc(0, PKEY_DISABLE_ACCESS);
    std::map<std::byte*, size_t, std::less<>> blocks;

    Memory() {
        if (key >= 0) pkey_mprotect(start, total_memory, PROT_READ | PROT_WRITE, key);
    }
};

Memory& memory() {
    static auto* const all = new Memory;
    return *all;
}

bool poisoned(const std::byte* first) {
    return std::all_of(first, first + margin, [](std::byte byte) { return byte == poison; });
}

} // namespace

void violation(const std::string& what) {
    std::cerr << "CUDA emulator: " << what << '\n';
    std::abort();
}

OnDevice::OnDevice() : lock_(memory().mutex) {
    if (memory().key >= 0) pkey_set(memory().key, 0);
}

OnDevice::~OnDevice() {
    if (memory().key >= 0) pkey_set(memory().key, PKEY_DISABLE_ACCESS);
}

std::byte* allocate(size_t bytes) {
    if (bytes >= total_memory) return nullptr;
    Memory& all = memory();
    std::byte* at = all.start + margin;
    for (const auto& [block, size] : all.blocks) {
        if (at + bytes + 2 * margin <= block) break;
        at = block + (size + 2 * margin + alignment - 1) / alignment * alignment;
    }
    if (static_cast<size_t>(at - all.start) + bytes + margin > total_memory) return nullptr;
    // The middle of a huge block stays untouched, so that tests can fill the device.
    const size_t end = std::min<size_t>(bytes, 64 << 20);
    std::fill_n(at - margin, margin + end, poison);
    std::fill_n(at + bytes, margin, poison);
    all.blocks[at] = bytes;
    return at;
}

void deallocate(std::byte* block) {
    const auto found = memory().blocks.find(block);
    if (found == memory().blocks.end()) violation("memory was freed that is not allocated");
    if (!poisoned(block - margin) || !poisoned(block + found->second))
        violation("a kernel wrote outside a block of " + std::to_string(found->second) + " bytes");
    memory().blocks.erase(found);
}

void require_device_memory(const void* first, size_t bytes, const char* what) {
    const auto* const at = static_cast<const std::byte*>(first);
    const auto after = memory().blocks.upper_bound(at);
    if (after == memory().blocks.begin() || at + bytes > std::prev(after)->first + std::prev(after)->second)
        violation(std::string(what) + " is not within an allocation on the device");
}

size_t used_memory() {
    size_t total = 0;
    for (const auto& [block, size] : memory().blocks) total += size;
    return total;
}

} // namespace emulator
