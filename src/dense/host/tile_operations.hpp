#pragma once

#include "dense/tile_operations.hpp"

namespace frond {

template <class T> std::unique_ptr<TileOperations<T>> make_host_tile_operations(int threads);

}  // namespace frond
