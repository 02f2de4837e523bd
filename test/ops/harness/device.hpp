// The table on a GPU.
#pragma once

#include "row.hpp"

namespace reel::testing {

/// The same values on `device`, with the same steps and the same gaps between them. Not tracked.
Tensor mirrored(const Tensor& x, Device device);

/// The same row, but its call takes the arguments to the GPU and brings the results back. So do its gradients.
Row on_gpu(const Row& row);

/// The GPU refuses what the CPU does, and otherwise gives its results and its first and second gradients.
void check_against_cpu(const Row& row, int samples);

} // namespace reel::testing
