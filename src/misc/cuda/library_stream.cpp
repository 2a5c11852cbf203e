#include "misc/cuda/library_stream.hpp"

namespace frond {

cublasHandle_t LibraryStream::blas() {
  if (!blas_) {
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle), "start cuBLAS");
    decltype(blas_) owned(handle);
    check(cublasSetStream(handle, stream_), "start cuBLAS");
    blas_ = std::move(owned);
  }
  return blas_.get();
}

cusolverDnHandle_t LibraryStream::solver() {
  if (!solver_) {
    cusolverDnHandle_t handle = nullptr;
    check(cusolverDnCreate(&handle), "start cuSOLVER");
    decltype(solver_) owned(handle);
    check(cusolverDnSetStream(handle, stream_), "start cuSOLVER");
    solver_ = std::move(owned);
  }
  return solver_.get();
}

void* LibraryStream::workspace(std::size_t bytes) {
  if (bytes > workspace_.size()) workspace_ = DeviceArray<std::byte>(bytes);
  return workspace_.data();
}

}  // namespace frond
