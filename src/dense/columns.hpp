#pragma once

#include <algorithm>

#include "misc/types.hpp"

namespace frond {

// A view of a column-major matrix.
template <class T> struct Columns {
  T* data;
  Index leading;  // the leading dimension

  FROND_HOST_DEVICE T& operator()(Index i, Index j) const { return data[i + Offset{j} * leading]; }
  // Returns the submatrix whose first entry is (i, j).
  FROND_HOST_DEVICE Columns from(Index i, Index j) const { return {data + i + Offset{j} * leading, leading}; }
};

template <class T> void copy_columns(Index rows, Index columns, Columns<T> from, Columns<T> to) {
  for (Index j = 0; j < columns && rows > 0; ++j) std::copy_n(&from(0, j), rows, &to(0, j));
}

}  // namespace frond
