#pragma once

#include "dense/tile_operations.hpp"

namespace frond {

// Returns tile operations whose tile memory is the host's, and which are finished when they return.
template <class T> std::unique_ptr<TileOperations<T>> make_host_tile_operations(int threads);

}  // namespace frond
