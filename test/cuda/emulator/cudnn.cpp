// cuDNN's stand-in: handles and errors.
#include "cudnn.hpp"

#include <cstdio>

namespace {
thread_local std::string last_error;
}

cudnnStatus_t emulator::refused(cudnnStatus_t status, const std::string& reason) {
    last_error = reason;
    return status;
}

// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter)
extern "C" {

const char* cudnnGetErrorString(cudnnStatus_t) { return "the emulator refused"; }

void cudnnGetLastErrorString(char* message, size_t max_size) {
    std::snprintf(message, max_size, "%s", last_error.c_str());
    last_error.clear();
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
    *handle = new cudnnContext;
    return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
    emulator::require_stream(streamId);
    handle->stream = streamId;
    return CUDNN_STATUS_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming, readability-named-parameter)
