#pragma once

#include "dense/tile_operations.hpp"
#include "misc/cuda/device_context.hpp"

namespace frond::gpu {

// Works on the context's stream. The context must outlive it.
template <class T> std::unique_ptr<TileOperations<T>> make_cuda_tile_operations(DeviceContext& context, int threads);

}  // namespace frond::gpu
