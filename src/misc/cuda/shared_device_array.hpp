#pragma once

#include <unistd.h>

#include "misc/cuda/device_array.hpp"
#include "misc/cuda/device_guard.hpp"

namespace frond {

// Device memory that several solvers read, and that may outlive them all. Unlike a DeviceArray it may be destroyed
// anywhere: on any thread with any device current, after CUDA has shut down, or in a forked child.
template <class T> class SharedDeviceArray {
 public:
  SharedDeviceArray() = default;
  // Takes over an array that lies on the given device.
  SharedDeviceArray(int device, DeviceArray<T> array)
      : size_(array.size()), block_(array.release(), Free{device, getpid()}) {}

  T* data() const { return block_.get(); }
  std::size_t size() const { return block_ ? size_ : 0; }

 private:
  struct Free {
    int device;
    pid_t process;

    void operator()(T* block) const noexcept {
      // A forked child can make no call to CUDA, and the memory is its parent's.
      if (getpid() != process) return;
      try {
        const DeviceGuard guard(device);
        cudaFree(block);
      } catch (const std::exception&) {
        // CUDA has shut down, and has taken the memory along.
        return;
      }
    }
  };

  std::size_t size_ = 0;
  std::unique_ptr<T, Free> block_;
};

}  // namespace frond
