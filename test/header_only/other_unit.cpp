#include "other_unit.hpp"

namespace other_unit {

reel::Tensor square(const reel::Tensor& x) { return x * x; }
reel::Tensor draw() { return reel::rand(4); }
int thread_count() { return reel::get_num_threads(); }
reel::MemoryStats memory_stats() { return reel::memory_stats(); }

} // namespace other_unit
