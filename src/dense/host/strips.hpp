// Matrices stored in strips: groups of consecutive rows, one vector register high, each stored column after column.
// This is the order in which a matrix product reads its operands, so the factors are never packed or copied; see
// Frison et al., "BLASFEO: basic linear algebra subroutines for embedded optimization".
#pragma once

#include "dense/range.hpp"

namespace frond {

template <class F> struct Strips {
  F* data = nullptr;
  const Offset* starts = nullptr;  // the offset of each strip; if null, the strips are evenly spaced
  Offset step = 0;                 // the distance from one column to the next
  int log_height = 0;              // log2 of the strips' height; needed by `starts` and by operator()
  Index first_row = 0;             // the number of the row that begins the first strip
  Index first_column = 0;          // the number of the column that begins each strip
  Index row_step = 1;              // the distance between evenly spaced strips, divided by their height

  // Views a column-major matrix, in which a strip may begin at any row.
  static Strips column_major(F* data, Offset leading, Index first_row = 0, Index first_column = 0) {
    return {data, nullptr, leading, 0, first_row, first_column};
  }

  // Views strips that all have the same number of columns.
  static Strips rectangle(F* data, Index height, Index columns, Index first_row, Index first_column) {
    return {data, nullptr, height, 0, first_row, first_column, columns};
  }

  // Returns the part of a column that lies in the strip that begins at `row`.
  F* at(Index row, Index column) const {
    const Offset strip = starts ? starts[(row - first_row) >> log_height] : Offset(row - first_row) * row_step;
    return data + (strip + (column - first_column) * step);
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

// A view of a row-major matrix, such as a block of right-hand sides. Row i is the indices[i]-th in memory or, without
// indices, the i-th.
template <class F> struct IndexedRows {
  F* data = nullptr;
  Offset step = 0;  // the distance from one row to the next
  const Index* indices = nullptr;

  F* operator[](Index i) const { return data + (indices ? indices[i] : i) * step; }
};

}  // namespace frond
