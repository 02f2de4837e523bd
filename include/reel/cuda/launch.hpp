// A kernel is CUDA source that defines `void run(const Arguments&)`, where Arguments is a struct that the host shares
// through REEL_SHARED_SOURCE. It is compiled at its first launch, once for each set of constants.
#pragma once
#ifdef REEL_CUDA

#include <reel/cuda/compiler.hpp>
#include <reel/cuda/transfer.hpp>

#include <algorithm>
#include <span>

namespace reel::cuda {

using detail::ceil_div;
using detail::round_up;

/// Gives source that is printed at run time, such as that of an op's maths. The same function must give the same text.
using Printed = std::string (*)();

/// Stands before a kernel's own source.
struct Constant {
    enum class Kind : std::uint8_t { type, integer, source, text };
    const char* name;
    Kind kind;
    int64_t value;

    /// `using name = float;`
    Constant(const char* type, DType dtype) : name(type), kind(Kind::type), value(static_cast<int>(dtype)) {}
    /// `constexpr int name = 4;`
    Constant(const char* integer, int64_t number) : name(integer), kind(Kind::integer), value(number) {}
    Constant(Printed print) : name(nullptr), kind(Kind::source), value(std::bit_cast<int64_t>(print)) {}
    /// Source that is never freed.
    Constant(const std::string* kept) : name(nullptr), kind(Kind::text), value(std::bit_cast<int64_t>(kept)) {}

    std::string text() const {
        if (kind == Kind::text) return *std::bit_cast<const std::string*>(value);
        if (kind == Kind::source) return std::bit_cast<Printed>(value)();
        if (kind == Kind::integer) return detail::joined("constexpr int ", name, " = ", value, ";\n");
        return detail::joined("using ", name, " = ", type_name(static_cast<DType>(value)), ";\n");
    }
};

struct Grid {
    /// Along x, y and z. The limits are 2^31 - 1, 65535 and 65535.
    int64_t blocks[3] = {1, 1, 1};
    /// Along x and y; at most the kernel's `most_threads` together.
    int64_t threads[2] = {256, 1};
    /// Of `dynamic_shared`.
    int64_t shared_bytes = 0;

    Grid(int64_t block_count, int64_t thread_count, int64_t shared = 0)
        : blocks{block_count, 1, 1}, threads{thread_count, 1}, shared_bytes(shared) {}
};

/// For a kernel that loops from `thread_number()` in steps of `thread_count()`.
inline Grid grid_over(int64_t items, int64_t threads = 256) {
    return {std::clamp<int64_t>(ceil_div(items, threads), 1, int64_t{1} << 20), threads};
}

struct Kernel {
    /// Profilers show it.
    const char* name;
    /// Shared declarations and helpers come before the constants, and `source` after them.
    const char* helpers[8];
    const char* source;
    int most_threads = 256;

    template <class Arguments>
    void launch(Device device, const Grid& grid, Arguments arguments,
                std::initializer_list<Constant> constants = {}) const {
        static_assert(std::is_trivially_copyable_v<Arguments> && sizeof(Arguments) <= 4096);
#if __has_builtin(__builtin_clear_padding)
        // Or a graph would find equal arguments changed, and lose time.
        if (Backlog::current) __builtin_clear_padding(&arguments);
#endif
        launch(device, grid, &arguments, sizeof arguments, constants);
    }

private:
    /// One that is loaded. They are listed by hash and never removed, so looking one up takes no lock.
    struct Variant {
        const Kernel* kernel;
        Device device;
        std::vector<int64_t> values;
        CUfunction function;
        const Variant* next;
    };

    [[gnu::noinline]] void launch(Device device, const Grid& grid, const void* arguments, size_t bytes,
                                  std::span<const Constant> constants) const {
        const auto [x, y, z] = grid.blocks;
        if (x > INT32_MAX || std::max(y, z) > UINT16_MAX)
            fail(name, "the tensors are too large: a grid of ", x, " x ", y, " x ", z, " blocks is more than CUDA has");
        const auto narrow = [](int64_t size) { return static_cast<unsigned>(size); };
        const Dimensions sizes{{narrow(x), narrow(y), narrow(z)},
                               {narrow(grid.threads[0]), narrow(grid.threads[1])},
                               narrow(grid.shared_bytes)};
        const Context& gpu = one_for<Context>(device);
        CUfunction function = function_for(device, constants, bytes);
        if (Backlog* const backlog = gpu.backlog()) return backlog->commands.add(function, sizes, arguments, bytes);
        launch_kernel(function, sizes, arguments, gpu.enter().stream());
        gpu.counts.singles.add();
    }

    CUfunction function_for(Device device, std::span<const Constant> constants, size_t bytes) const {
        static constinit std::atomic<const Variant*> lists[1024] = {};
        auto hash = std::bit_cast<uint64_t>(this);
        for (const Constant& constant : constants) hash = (hash ^ constant.value) * 0x9E3779B97F4A7C15;
        std::atomic<const Variant*>& list = lists[hash * 0x9E3779B97F4A7C15 >> 54];
        for (const Variant* known = list.load(std::memory_order_acquire); known; known = known->next)
            if (known->kernel == this && known->device == device &&
                std::ranges::equal(known->values, constants, {}, {}, &Constant::value))
                return known->function;

        CUfunction function = load(context(device), whole_source(constants, bytes));
        auto* const fresh = new Variant{this, device, {}, function, list};
        for (const Constant& constant : constants) fresh->values.push_back(constant.value);
        while (!list.compare_exchange_weak(fresh->next, fresh)) {
        }
        return function;
    }

    [[gnu::cold]] std::string whole_source(std::span<const Constant> constants, size_t bytes) const {
        std::string text = detail::joined(types_source, fault_source, prelude_source);
        for (const char* helper : helpers)
            if (helper) text += detail::joined(helper, '\n');
        for (const Constant& constant : constants) text += constant.text();
        return text + detail::joined(source, "\nusing RunArguments = decltype(arguments_of(run));\n",
                                     "static_assert(sizeof(RunArguments) == ", bytes, ", \"the host's differ\");\n",
                                     "extern \"C\" __global__ void __launch_bounds__(", most_threads, ") reel_", name,
                                     "(const __grid_constant__ RunArguments arguments) { run(arguments); }\n");
    }

    [[gnu::cold]] CUfunction load(const Context& gpu, const std::string& text) const {
        const std::string entry = detail::joined("reel_", name);
        CUmodule module = nullptr;
        CUfunction function = nullptr;
        REEL_DRIVER(cuModuleLoadData, &module, machine_code(entry.c_str(), text, gpu.architecture).data());
        REEL_DRIVER(cuModuleGetFunction, &function, module, entry.c_str());
        // Without this, a block gets 48 KB at most.
        int fixed = 0;
        REEL_DRIVER(cuFuncGetAttribute, &fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function);
        REEL_DRIVER(cuFuncSetAttribute, function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    gpu.shared_bytes - fixed);
        return function;
    }
};

} // namespace reel::cuda

#endif
