// Device memory for the benchmark. The CUDA driver is loaded on first use, so the command starts without one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace frond::cli {

// The constructor makes the device's primary context, which the library uses too, current on this thread for good.
class Gpu {
 public:
  explicit Gpu(int index);

  std::shared_ptr<void> allocate(std::size_t bytes) const;
  // Copies to or from the device, and waits until the copy is complete.
  void copy(void* to, const void* from, std::size_t bytes) const;
  void synchronize() const;
  std::int64_t free_bytes() const;

 private:
  template <class... Arguments> void call(const char* name, Arguments... arguments) const;

  void* driver_;
};

}  // namespace frond::cli
