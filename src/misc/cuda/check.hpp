// Turns the status of a CUDA, cuBLAS or cuSOLVER call into an Error.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <cusolverDn.h>

#include "misc/cuda/older_toolkits.hpp"
#include "misc/error.hpp"

namespace frond {

[[noreturn]] inline void fail_on_device(bool out_of_memory, const char* action, const std::string& cause) {
  fail(out_of_memory ? ErrorCode::out_of_memory : ErrorCode::device_failure, "the GPU failed to ", action, ": ", cause);
}

inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report it again
  fail_on_device(status == cudaErrorMemoryAllocation, action, cudaGetErrorString(status));
}

inline void check(cublasStatus_t status, const char* action) {
  if (status != CUBLAS_STATUS_SUCCESS)
    fail_on_device(status == CUBLAS_STATUS_ALLOC_FAILED, action, cublasGetStatusString(status));
}

inline void check(cusolverStatus_t status, const char* action) {
  if (status != CUSOLVER_STATUS_SUCCESS)
    fail_on_device(status == CUSOLVER_STATUS_ALLOC_FAILED, action, join("cuSOLVER status ", int(status)));
}

inline void check_launch() { check(cudaGetLastError(), "launch a kernel"); }

}  // namespace frond
