// A view of a frontal matrix, which every method factors as L D M^T with unit triangles L and M.
//
// The matrix has two sides: its lower triangle, which becomes L, and the transpose of its upper triangle, which becomes
// M. Each is updated as side -= side * (other side * D)^T. LU stores both. The symmetric methods store one, which is
// its own other side, conjugated if Hermitian. Cholesky is then LDL^H that demands positive pivots in their order.
#pragma once

#include <algorithm>

#include "dense/host/strips.hpp"
#include "dense/pivots.hpp"
#include "misc/scalar.hpp"

namespace frond {

constexpr int sides_of(Method method) { return method == Method::lu ? 2 : 1; }

// With blocks of order 1 and 2. The subdiagonal is read only at the first step of a pair.
template <class F> struct BlockDiagonal {
  PivotState* states;
  F* diagonal;
  F* subdiagonal;
};

// Rows are numbered from the first pivot. Rows of zeros with negative numbers fill up the first strip, so that the
// update rows begin one. What lies above the diagonal has no meaning, except that L and M hold zeros from it upwards.
template <class F> struct Front {
  Method method;
  Index pivots;
  Index rows;
  Strips<F> panel[2];   // the pivot columns of each side
  Strips<F> update[2];  // the other columns
  Index* order[2];      // the row of each side that is eliminated at each step
  BlockDiagonal<F> d;
  BlockDiagonal<F> inverse;  // of D, and zero where a pivot is dropped

  int sides() const { return sides_of(method); }
  int other(int side) const { return sides() - 1 - side; }
  bool conjugates() const { return is_complex<F> && is_hermitian(method); }
  Index height() const { return Index(panel[0].step); }
  Index first_row() const { return panel[0].first_row; }
  const Strips<F>& part(int side, const Tile& tile) const {
    return tile.columns.begin < pivots ? panel[side] : update[side];
  }
};

// The columns that exist in a range that may begin among the rows of zeros.
inline Range without_padding(Range range) { return {std::max(range.begin, 0), range.end}; }

template <class F> bool is_positive(F pivot) { return real_part(pivot) > 0 && pivot == F(real_part(pivot)); }

// The largest rough magnitudes in part of the factors; infinite if one is not finite.
struct Growth {
  double multiplier = 0;  // in L
  double entry = 0;       // in D M^T
  bool definite = true;   // every pivot is a positive 1x1
  double smallest_pivot = ordinary_pivot;
  Index negative = 0;  // eigenvalues of D

  void include(const Growth& other) {
    multiplier = std::max(multiplier, other.multiplier);
    entry = std::max(entry, other.entry);
    definite = definite && other.definite;
    smallest_pivot = std::min(smallest_pivot, other.smallest_pivot);
    negative += other.negative;
  }
};

}  // namespace frond
