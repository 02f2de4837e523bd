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

inline cudnnStatus_t submit(cudnnHandle_t handle, Work work) {
    return submit_for_library(handle->stream, std::move(work)) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_EXECUTION_FAILED;
}

} // namespace emulator
