// Matrices stored in strips: groups of consecutive rows, one vector register high, each stored column after column.
// This is the order in which a matrix product reads its operands, so the factors are never packed or copied; see
// Frison et al., "BLASFEO: basic linear algebra subroutines for embedded optimization".
#pragma once

#include "dense/range.hpp"

namespace frond {

template <class F> struct Strips {
  F* data = nullptr;
  const Offset* starts = nullptr;  // of each strip; without them the strips are evenly spaced
  Offset step = 0;                 // from one column to the next
  int log_height = 0;
  Index first_row = 0;
  Index first_column = 0;
  Index row_step = 1;  // between even strips, for each row of their height

  static Strips column_major(F* data, Offset leading, Index first_row = 0, Index first_column = 0) {
    return {data, nullptr, leading, 0, first_row, first_column};
  }

  static Strips rectangle(F* data, Index height, Index columns, Index first_row, Index first_column) {
    return {data, nullptr, height, 0, first_row, first_column, columns};
  }

  // The part of a column in the strip that begins at `row`.
  F* at(Index row, Index column) const {
    return data + ((starts ? starts[(row - first_row) >> log_height] : Offset(row - first_row) * row_step) +
                   (column - first_column) * step);
  }

  F& operator()(Index row, Index column) const {
    const Index lane = (row - first_row) & ((1 << log_height) - 1);
    return at(row - lane, column)[lane];
  }
};

// The part of a rectangle on and below the diagonal, rounded out to whole strips. Both ranges begin with a strip.
struct Tile {
  Range rows;
  Range columns;
};

// Right-hand sides, row after row. Row i is the indices[i]-th in memory or, without indices, the i-th.
template <class F> struct Rows {
  F* data = nullptr;
  Offset step = 0;
  const Index* indices = nullptr;

  F* operator[](Index i) const { return data + (indices ? indices[i] : i) * step; }
};

}  // namespace frond
