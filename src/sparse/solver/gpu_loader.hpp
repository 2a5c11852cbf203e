// Loads the GPU module on first use, so that a CPU run does not pay for cuBLAS and cuSOLVER, and asks the CUDA driver
// what it can tell without the module.
#pragma once

#include "sparse/numeric/gpu_module.hpp"

namespace frond {

// Loads the driver, if there is one.
bool has_gpu_driver();
// Throws a device failure if there is no module or no driver, or if a fork has left the GPU behind.
const GpuModule& gpu_module();

// Neither loads nor starts anything. `none` stands for host memory, and for no device set on the calling thread.
int device_of(const void* data);
int current_device();

// Describes the calling thread's device.
DeviceState current_device_state();

}  // namespace frond
