// What the parts of cuDNN's stand-in share.
#pragma once

#include "emulator.hpp"

#include <cudnn.h>

/// cuDNN's header leaves this type open.
struct cudnnContext { // NOLINT(readability-identifier-naming)
    cudaStream_t stream = nullptr;
};

namespace emulator {

/// Gives `status`, and makes `reason` this thread's last error.
cudnnStatus_t refused(cudnnStatus_t status, const std::string& reason);

} // namespace emulator
