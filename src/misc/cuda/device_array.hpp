#pragma once

#include <memory>

#include "misc/cuda/check.hpp"

namespace frond {

// Owns uninitialized memory on the current device.
template <class T> class DeviceArray {
 public:
  DeviceArray() = default;
  explicit DeviceArray(std::size_t size) : size_(size) {
    T* block = nullptr;
    if (size > 0) check(cudaMalloc(&block, size * sizeof(T)), join("allocate ", size * sizeof(T), " bytes").c_str());
    block_.reset(block);
  }

  T* data() const { return block_.get(); }
  std::size_t size() const { return block_ ? size_ : 0; }
  // Leaves it to the caller to free the memory.
  T* release() { return block_.release(); }

 private:
  struct Free {
    void operator()(T* block) const { cudaFree(block); }
  };
  std::unique_ptr<T, Free> block_;
  std::size_t size_ = 0;
};

}  // namespace frond
