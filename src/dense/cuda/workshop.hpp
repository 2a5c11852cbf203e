#pragma once

#include "dense/workshop.hpp"
#include "misc/cuda/device_context.hpp"

namespace frond::gpu {

// Works on the context's stream. The context must outlive it.
template <class T> std::unique_ptr<Workshop<T>> make_cuda_workshop(DeviceContext& context, int threads);

}  // namespace frond::gpu
