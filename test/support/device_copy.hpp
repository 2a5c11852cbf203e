// The application's own arrays in device memory.
#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <thread>
#include <vector>

namespace frond::test {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

template <class V> class DeviceCopy {
 public:
  explicit DeviceCopy(const std::vector<V>& host) : size_(host.size()) {
    check(cudaMalloc(&data_, bytes()));
    check(cudaMemcpyAsync(data_, host.data(), bytes(), cudaMemcpyDefault));
    check(cudaDeviceSynchronize());
  }
  DeviceCopy(const DeviceCopy&) = delete;
  DeviceCopy& operator=(const DeviceCopy&) = delete;
  ~DeviceCopy() { cudaFree(data_); }

  V* data() const { return data_; }
  std::size_t bytes() const { return size_ * sizeof(V); }
  std::vector<V> host(cudaStream_t stream = nullptr) const {
    std::vector<V> values(size_);
    check(cudaMemcpyAsync(values.data(), data_, bytes(), cudaMemcpyDefault, stream));
    check(cudaStreamSynchronize(stream));
    return values;
  }

 private:
  std::size_t size_;
  V* data_ = nullptr;
};

// Makes the target wrong now, and right only once the stream has waited a while.
template <class V> void deliver_late(const DeviceCopy<V>& target, const DeviceCopy<V>& source, cudaStream_t stream) {
  check(cudaMemsetAsync(target.data(), 0xff, target.bytes(), stream));
  check(cudaStreamSynchronize(stream));
  check(cudaLaunchHostFunc(
      stream, [](void* /*data*/) { std::this_thread::sleep_for(std::chrono::milliseconds(50)); }, nullptr));
  check(cudaMemcpyAsync(target.data(), source.data(), target.bytes(), cudaMemcpyDefault, stream));
}

}  // namespace frond::test
