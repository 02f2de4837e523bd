// Runs a grid on the host: one block at a time, each thread a fibre that yields only at barriers. Every other launch
// takes blocks and threads in reverse, so that a missing barrier shows.
#undef _FORTIFY_SOURCE // its longjmp refuses to change stacks
#include "emulator.hpp"

#include <algorithm>
#include <cmath>
#include <csetjmp>
#include <cstring>
#include <numbers>
#include <vector>

#include <ucontext.h>

// What the compiled kernels refer to; see builtins.hpp.
// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage, modernize-avoid-setjmp-longjmp)
extern "C" {
emulator::Dim threadIdx, blockIdx, blockDim, gridDim;
alignas(16) thread_local std::byte dynamic_shared[emulator::most_shared_bytes + 64];
}

namespace emulator {
namespace {

constexpr int warp_size = 32, most_threads = 1024;

struct Barrier {
    int waiting = 0, members = 0;
    uint64_t openings = 0;

    void open_if_full() {
        if (waiting < members) return;
        waiting = 0;
        ++openings;
    }
};

struct Fibre {
    std::jmp_buf state;
    std::vector<std::byte> stack;
    bool done = false;
    const Barrier* barrier = nullptr;
    uint64_t opening = 0, exchanges = 0, offered[2] = {};
};

struct Block {
    std::jmp_buf scheduler;
    Fibre fibres[most_threads];
    Barrier all, warps[most_threads / warp_size];
    int current = 0;
    void (*entry)(const void*) = nullptr;
    const void* arguments = nullptr;
};

Block& block = *new Block; // NOLINT(bugprone-throwing-static-initialization)

void yield() {
    if (!_setjmp(block.fibres[block.current].state)) _longjmp(block.scheduler, 1);
}

void fibre_main() {
    for (;; yield()) {
        block.entry(block.arguments);
        block.fibres[block.current].done = true;
        // As on a GPU, a thread that has ended holds up no barrier.
        for (Barrier* barrier : {&block.all, &block.warps[block.current / warp_size]}) {
            --barrier->members;
            barrier->open_if_full();
        }
    }
}

[[gnu::noinline]] void resume(Fibre& fibre) {
    if (_setjmp(block.scheduler)) return;
    if (!fibre.stack.empty()) _longjmp(fibre.state, 1);
    fibre.stack.resize(size_t{64} << 10);
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {.ss_sp = fibre.stack.data(), .ss_flags = 0, .ss_size = fibre.stack.size()};
    makecontext(&context, fibre_main, 0);
    setcontext(&context);
}

void wait_at(Barrier& barrier) {
    Fibre& fibre = block.fibres[block.current];
    fibre.barrier = &barrier;
    fibre.opening = barrier.openings;
    ++barrier.waiting;
    barrier.open_if_full();
    yield();
    fibre.barrier = nullptr;
}

void run_block(int count, bool reversed) {
    block.all = {.members = count};
    for (int first = 0; first < count; first += warp_size)
        block.warps[first / warp_size] = {.members = std::min(warp_size, count - first)};
    for (int i = 0; i < count; ++i) {
        block.fibres[i].done = false;
        block.fibres[i].exchanges = 0;
    }
    while (block.all.members > 0) {
        bool moved = false;
        for (int turn = 0; turn < count; ++turn) {
            const unsigned i = block.current = reversed ? count - 1 - turn : turn;
            Fibre& fibre = block.fibres[i];
            if (fibre.done || (fibre.barrier && fibre.barrier->openings == fibre.opening)) continue;
            threadIdx = {i % blockDim.x, i / blockDim.x, 0};
            resume(fibre);
            moved = true;
        }
        if (!moved) violation("the threads of a block wait at different barriers");
    }
}

} // namespace

void run_grid(void (*entry)(const void*), const void* arguments, Dim blocks, Dim threads, size_t shared_bytes) {
    static bool reversed = false;
    reversed = !reversed;
    block.entry = entry;
    block.arguments = arguments;
    gridDim = blocks;
    blockDim = threads;
    const uint64_t count = uint64_t{blocks.x} * blocks.y * blocks.z;
    for (uint64_t turn = 0; turn < count; ++turn) {
        const uint64_t i = reversed ? count - 1 - turn : turn;
        blockIdx = {static_cast<unsigned>(i % blocks.x), static_cast<unsigned>(i / blocks.x % blocks.y),
                    static_cast<unsigned>(i / blocks.x / blocks.y)};
        std::memset(dynamic_shared, 0xFF, shared_bytes + 64);
        run_block(static_cast<int>(threads.x * threads.y), reversed);
        if (std::count(dynamic_shared + shared_bytes, dynamic_shared + shared_bytes + 64, std::byte{0xFF}) != 64)
            violation("a kernel wrote past its dynamic shared memory");
    }
}

extern "C" {

void emulated_block_barrier() { wait_at(block.all); }

int emulated_lane() { return block.current % warp_size; }

/// Each thread of the warp offers a word, and gets all 32.
void emulated_exchange(unsigned mask, uint64_t word, uint64_t* words) {
    const int first = block.current / warp_size * warp_size;
    if (mask != ~0U) violation("only whole warps can exchange values here");
    const uint64_t turn = block.fibres[block.current].exchanges++;
    block.fibres[block.current].offered[turn % 2] = word;
    wait_at(block.warps[first / warp_size]);
    for (int lane = 0; lane < warp_size; ++lane) {
        const Fibre& other = block.fibres[first + lane];
        const bool present = first + lane < static_cast<int>(blockDim.x * blockDim.y) && other.exchanges > turn;
        words[lane] = present ? other.offered[turn % 2] : ~uint64_t{0};
    }
}

void emulated_misalignment() { violation("a kernel made a misaligned access"); }

/// By Newton's method on the C library's functions.
double emulated_erfinv(double y) {
    const long double size = std::abs(y);
    if (!(size < 1)) return size == 1 ? y * INFINITY : NAN;
    const long double slope = 2 * std::numbers::inv_sqrtpi_v<long double>;
    long double x = size < 0.5L ? size / slope : std::sqrt(-std::log(1 - size));
    for (int i = 0; i < 12; ++i) {
        const long double tail = std::erfc(x), density = slope * std::exp(-x * x);
        x += size < 0.5L ? (size - std::erf(x)) / density : std::log(tail / (1 - size)) * tail / density;
    }
    return std::copysign(static_cast<double>(x), y);
}

} // extern "C"
} // namespace emulator
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage, modernize-avoid-setjmp-longjmp)
