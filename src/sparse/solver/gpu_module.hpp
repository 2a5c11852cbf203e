// The CUDA back end is a module, loaded on first use, so that a CPU run does not pay for cuBLAS and cuSOLVER.
#pragma once

#include "misc/rank_placement.hpp"
#include "sparse/numeric/backend.hpp"
#include "sparse/solver/work_model.hpp"

namespace frond {

struct GpuRequest {
  int device = none;  // for the default
  void* stream = nullptr;
  int threads = 1;
  Offset memory_limit = 0;
  int node_rank = none;  // in the communicator, for a launcher that tells none
};

class GpuModule {
 public:
#define FROND_OPEN(T) virtual void open(const GpuRequest& request, std::unique_ptr<Backend<T>>& backend) const = 0;
  FROND_FOR_EACH_SCALAR(FROND_OPEN)
#undef FROND_OPEN

  // For a request that names no device. Creates no context.
  virtual GpuChoice default_device(int node_rank) const = 0;
  // The same, whichever device the application has set.
  virtual GpuChoice device_by_rank(int node_rank) const = 0;

  // Creates no context.
  virtual GpuTraits traits(int device) const = 0;

  // Copies between a device and the host, after the work on the stream, and waits.
  virtual void copy(const void* from, std::size_t bytes, void* to, int device, void* stream) const = 0;

 protected:
  ~GpuModule() = default;
};

// Loads it.
bool has_gpu_driver();
// Throws a device failure if there is no module or no driver, or if a fork has left the GPU behind.
const GpuModule& gpu_module();

// Neither loads nor starts anything. `none` stands for host memory, and for no device set on the calling thread.
int device_of(const void* data);
int current_device();

// Of the calling thread's device.
DeviceState current_device_state();

}  // namespace frond

// The module's one entry point.
extern "C" FROND_EXPORT const frond::GpuModule* frond_gpu_module();
