// What a second translation unit does with its own copy of reel's definitions.
#pragma once

#include <reel/reel.hpp>

struct OtherUnit {
    using Tensor = reel::Tensor;
    using Function = std::function<Tensor(const Tensor&)>;

    size_t vector_bytes;
    Tensor (*square)(const Tensor& x);
    Tensor (*draw)();
    int (*thread_count)();
    reel::MemoryStats (*memory_stats)();
    void (*backward)(const Tensor& loss);
    /// Of each row, by ops that the first unit lacks.
    Tensor (*largest_cube)(const Tensor& x);
    Function (*traced)(const Function& f);
    std::string (*path_in)(const reel::nn::Module& module);
};

extern "C" REEL_EXPORT const OtherUnit* other_unit();
