// Access to the caller's column-major blocks.
#pragma once

#include <algorithm>
#include <frond/matrix.hpp>

#include "misc/types.hpp"

namespace frond {

template <class T> T& at(DenseView<T> block, Offset i, Offset j) { return block.data[i + j * block.leading_dimension]; }

// Returns at most `count` columns, from `first` on.
template <class T> DenseView<T> columns_of(DenseView<T> block, Offset first, Offset count) {
  T* data = block.rows > 0 ? &at(block, 0, first) : nullptr;
  return {data, block.rows, std::min(block.columns - first, count), block.leading_dimension};
}

}  // namespace frond
