// A view of a frontal matrix, which every method factors as L D M^T with unit triangles L and M.
//
// The matrix has two sides: its lower triangle, which becomes L, and the transpose of its upper triangle, which becomes
// M. Each is updated as side -= side * (other side * D)^T. LU stores both. The symmetric methods store one, which is
// its own other side, conjugated if Hermitian. Cholesky is then LDL^H that demands positive pivots in their order.
#pragma once

#include <algorithm>

#include "dense/block_diagonal.hpp"
#include "dense/host/strips.hpp"
#include "misc/scalar.hpp"

namespace frond {

constexpr int sides_of(Method method) { return method == Method::lu ? 2 : 1; }

// Rows are numbered from the first pivot. The first strip is padded with rows of zeros, which have negative numbers, so
// that the update rows begin a strip. What lies above the diagonal has no meaning, except that L and M hold zeros on
// the diagonal and above it in its strip.
template <class F> struct HostFront {
  Method method;
  Index pivots;
  Index rows;
  Strips<F> panel[2];   // the pivot columns of each side
  Strips<F> update[2];  // the update matrix of each side
  Index* order[2];      // the row of each side that is eliminated at each step
  BlockDiagonal<F> d;
  BlockDiagonal<F> inverse;  // D^-1, with zeros where a pivot is dropped

  int sides() const { return sides_of(method); }
  int other(int side) const { return sides() - 1 - side; }
  bool conjugates() const { return is_complex<F> && is_hermitian(method); }
  Index height() const { return Index(panel[0].step); }
  Index first_row() const { return panel[0].first_row; }
  // Returns the panel or the update matrix, whichever holds the tile.
  const Strips<F>& part(int side, const Tile& tile) const {
    return tile.columns.begin < pivots ? panel[side] : update[side];
  }
};

// Removes the padding from a range of rows or columns.
inline Range without_padding(Range range) { return {std::max(range.begin, 0), range.end}; }

}  // namespace frond
