// The triangular solves with a shared front, by all the ranks of its grid.
#pragma once

#include "dense/scalapack/shared_front.hpp"

namespace frond {

// Counts the scalars of workspace that a solve needs on each rank.
inline Offset front_solve_workspace(const BlockCyclicShape& shape, Index columns) {
  return 2 * Offset{shape.rows} * columns;
}

// Only the head of the grid has x, which is row-major. Its first rows, x1, belong to the pivots, and the others, x2, to
// the update rows. `transposed` swaps L with M and P with Q.

// x1 = L11^-1 P x1, and then x2 -= L21 x1.
template <class T> void solve_forward(const SharedFront<T>& front, T* x, Index columns, bool transposed, T* workspace);

// x1 = Q M11^-T (D^-1 x1 - M21^T x2)
template <class T> void solve_backward(const SharedFront<T>& front, T* x, Index columns, bool transposed, T* workspace);

}  // namespace frond
