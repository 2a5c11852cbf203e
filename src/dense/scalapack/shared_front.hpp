// One rank's part of a front that a grid shares. As on one process it is factored as L D M^T with unit triangles, and
// has two sides for LU (the lower triangle, and the transpose of the upper) and otherwise one. Both are dealt alike.
//
// It is assembled and updated in a workshop. Pivot columns come to the host to be eliminated, and stay there.
#pragma once

#include "dense/scalapack/blas.hpp"
#include "dense/scalapack/front_layout.hpp"
#include "dense/scalapack/process_grid.hpp"
#include "dense/threshold_pivoting.hpp"
#include "misc/array.hpp"

namespace frond {

// Every rank of the grid knows all the steps.
template <class T> struct Step {
  Index order[2];  // the row of each side that it eliminates
  PivotState state;
  T diagonal, subdiagonal;
};

template <class T> struct SharedFront : FrontLayout {
  SharedFront(const FrontShape& shape, Method method, int rank, int threads)
      : FrontLayout(shape, method == Method::lu ? 2 : 1, rank), method(method), threads(threads) {}

  bool conjugates() const { return is_complex<T> && is_hermitian(method); }

  // On the host.
  Columns<T> panel(int side) const { return {panels + side * panel_size(), panel_leading()}; }
  // In the workshop, as far as place_of() is good.
  Columns<T> unfinished(int side, Index column) const {
    const Place place = place_of(side, column);
    return {storage + place.origin, place.leading};
  }
  // Brings the own columns of some steps, from the first of those rows down, to the panels.
  void fetch(Range range) const;

  // to = from * D^-1, on the columns of some steps that part no pair. The two may be the same.
  void divide(Index begin, Index end, Index rows, Columns<T> from, Columns<T> to) const;

  Method method;
  int threads;
  const ProcessGrid* grid = nullptr;
  TileOperations<T>* workshop = nullptr;
  T *storage = nullptr, *panels = nullptr;  // the second is in the first, if the workshop is the host
  Step<T>* steps = nullptr;
};

template <class T> void SharedFront<T>::fetch(Range range) const {
  const Index row = down.local(range.begin), column = across.local(range.begin), end = across.local(range.end);
  if (panels == storage + panels_start || column == end) return;
  for (int side = 0; side < sides(); ++side)
    workshop->copy_block(down.size() - row, end - column, unfinished(side, column).from(row, column),
                         panel(side).from(row, column));
  workshop->finish();
}

template <class T>
void SharedFront<T>::divide(Index begin, Index end, Index rows, Columns<T> from, Columns<T> to) const {
  for (Index j = 0; j < end - begin && rows > 0; ++j) {
    const Step<T>& step = steps[begin + j];
    const T* x = &from(0, j);
    T* y = &to(0, j);
    if (step.state != PivotState::pair_first) {
      const T d = is_dropped(step.state) ? T(0) : T(1) / step.diagonal;
      for (Index i = 0; i < rows; ++i) y[i] = x[i] * d;
      continue;
    }
    const PairInverse<T> d(step.diagonal, step.subdiagonal, steps[begin + j + 1].diagonal, conjugates());
    ++j;
    for (Index i = 0; i < rows; ++i) {
      const T first = x[i], second = from(i, j);
      y[i] = first * d.first + second * d.below;
      to(i, j) = first * d.above + second * d.second;
    }
  }
}

}  // namespace frond
