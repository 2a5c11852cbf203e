#pragma once

#include "dense/tile_operations.hpp"
#include "misc/cuda/device_context.hpp"

namespace frond::gpu {

// Returns tile operations that work on the context's stream. The context must outlive them.
template <class T> std::unique_ptr<TileOperations<T>> make_cuda_tile_operations(DeviceContext& context, int threads);

}  // namespace frond::gpu
