#pragma once

#include "misc/cuda/device_array.hpp"
#include "misc/cuda/stream.hpp"

namespace frond {

// A stream with its own cuBLAS and cuSOLVER handles, each created on first use.
class LibraryStream {
 public:
  explicit LibraryStream(int priority) : stream_(priority) {}

  const Stream& stream() const { return stream_; }
  cublasHandle_t blas();
  cusolverDnHandle_t solver();
  // Returns device memory for work on this stream, which is valid until the next call.
  void* workspace(std::size_t bytes);

 private:
  Stream stream_;
  DeviceArray<std::byte> workspace_;
  Owned<cublasHandle_t, cublasDestroy> blas_;
  Owned<cusolverDnHandle_t, cusolverDnDestroy> solver_;
};

}  // namespace frond
