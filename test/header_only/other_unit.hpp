// What a second translation unit does with its own copy of reel's definitions.
#pragma once

#include <reel/reel.hpp>

namespace other_unit {

reel::Tensor square(const reel::Tensor& x);
reel::Tensor draw();
int thread_count();
reel::MemoryStats memory_stats();

} // namespace other_unit
