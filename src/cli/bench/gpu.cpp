// Calls the CUDA driver's functions by name.
#include "cli/bench/gpu.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "misc/error.hpp"

namespace frond::cli {

// The driver's functions return 0 for success, and its device pointers are passed as host pointers are.
template <class... Arguments> void Gpu::call(const char* name, Arguments... arguments) const {
  constexpr int out_of_memory = 2;
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver_, name));
  if (!function) fail(ErrorCode::device_failure, "the CUDA driver has no ", name);
  const int status = function(arguments...);
  if (status == out_of_memory) fail(ErrorCode::out_of_memory, "the GPU has no memory for the benchmark's arrays");
  if (status != 0) fail(ErrorCode::device_failure, name, " failed with CUDA error ", status);
}

Gpu::Gpu(int index) : driver_(dlopen("libcuda.so.1", RTLD_NOW)) {
  if (!driver_) fail(ErrorCode::device_failure, "there is no CUDA driver: ", dlerror());
  int device = 0;
  void* context = nullptr;
  call("cuInit", 0U);
  call("cuDeviceGet", &device, index);
  call("cuDevicePrimaryCtxRetain", &context, device);
  call("cuCtxSetCurrent", context);
}

std::shared_ptr<void> Gpu::allocate(std::size_t bytes) const {
  void* block = nullptr;
  call("cuMemAlloc_v2", &block, std::max<std::size_t>(bytes, 1));
  return {block, reinterpret_cast<int (*)(void*)>(dlsym(driver_, "cuMemFree_v2"))};
}

void Gpu::copy(void* to, const void* from, std::size_t bytes) const {
  if (bytes > 0) call("cuMemcpy", to, from, bytes);
  synchronize();
}

void Gpu::synchronize() const { call("cuCtxSynchronize"); }

std::int64_t Gpu::free_bytes() const {
  std::size_t free = 0;
  std::size_t total = 0;
  call("cuMemGetInfo_v2", &free, &total);
  return std::int64_t(free);
}

}  // namespace frond::cli
