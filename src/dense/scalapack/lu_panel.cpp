#include "dense/scalapack/lu_panel.hpp"

#include <array>
#include <utility>

#include "dense/largest.hpp"
#include "dense/scalapack/blas.hpp"

namespace frond {
namespace {

// The pivot rows or the update rows of one side's panel, with their ScaLAPACK descriptor.
template <class T> struct DescribedMatrix {
  DescribedMatrix(const SharedFront<T>& front, int side, Range rows)
      : data(front.panel(side).from(front.row_axis.local(rows.begin), 0).data),
        descriptor{1,
                   front.grid->context(),
                   rows.size(),
                   front.shape.pivots,
                   front.shape.block,
                   front.shape.block,
                   front.row_axis.owner(front.shape.block_of(rows.begin)),
                   0,
                   front.panel_leading()} {}

  int rows() const { return descriptor[2]; }
  int columns() const { return descriptor[3]; }

  T* data;
  std::array<int, 9> descriptor;
};

// X = X op(A)^-1, with the triangle, the operation and the diagonal named as in BLAS.
template <class T>
void trsm(const DescribedMatrix<T>& x, const DescribedMatrix<T>& a, const char* triangle, const char* op,
          const char* diagonal) {
  if (x.rows() == 0) return;
  blas::Routines<T>::ptrsm("R", triangle, op, diagonal, x.rows(), x.columns(), T(1), a.data, 1, 1, a.descriptor.data(),
                           x.data, 1, 1, x.descriptor.data());
}

// Sets one triangle of `to` to that of the transpose of `from`.
template <class T>
void transpose_into(const char* triangle, const DescribedMatrix<T>& to, const DescribedMatrix<T>& from) {
  blas::Routines<T>::ptradd(triangle, "T", to.rows(), to.rows(), T(1), from.data, 1, 1, from.descriptor.data(), T(0),
                            to.data, 1, 1, to.descriptor.data());
}

// Gives every rank the steps that pgetrf made. On entry `interchanges` is as pgetrf left it, distributed like the rows.
// On return it has, for every step, the row that the step exchanged with its own.
template <class T> void share_steps(const SharedFront<T>& front, int* interchanges, PivotStep<T>* steps) {
  for (Index k = 0; k < front.shape.pivot_blocks(); ++k) {
    const Range block = front.shape.rows_of(k);
    if (front.has_diagonal(k))
      for (Index j = block.begin; j < block.end; ++j) {
        const Index row = front.row_axis.local(j);
        const T pivot = front.panel(0)(row, front.column_axis.local(j));
        steps[j] = {{interchanges[row] - 1, j}, PivotState::single, pivot, T(0)};
      }
    front.grid->all().broadcast(steps + block.begin, block.size(), front.diagonal_owner(k));
  }
  // The interchanges, applied in turn to the identity, give the order of the rows.
  for (Index j = 0; j < front.shape.pivots; ++j) interchanges[j] = std::exchange(steps[j].order[0], j);
  for (Index j = 0; j < front.shape.pivots; ++j) std::swap(steps[j].order[0], steps[interchanges[j]].order[0]);
}

// Measures this rank's part of L and U^T.
template <class T> EliminationOutcome measure(const SharedFront<T>& front) {
  const BlockCyclicAxis& column_axis = front.column_axis;
  EliminationOutcome outcome;
  for (Index column = 0; column < column_axis.pivots(); ++column) {
    const Index j = column_axis.global(column);
    const auto largest_from = [&](int side, Index first) {
      const Index row = front.row_axis.local(first);
      return largest_of(front.panel(side).from(row, column).data, front.row_axis.size() - row);
    };
    const double multiplier = largest_from(0, j + 1);
    const double entry = largest_from(1, j);
    if (front.has_diagonal(front.shape.block_of(j)))
      outcome.include_step(front.steps.d(), j, multiplier, entry);
    else
      outcome.statistics.include({multiplier, entry});
  }
  return outcome;
}

// M = U^T D^-1
template <class T> void scale_upper_side(const SharedFront<T>& front) {
  const BlockCyclicAxis& column_axis = front.column_axis;
  for (Index k = column_axis.next_owned(0); k < front.shape.pivot_blocks(); k += column_axis.owners()) {
    const Range block = front.shape.rows_of(k);
    const IndexedRows<T> transposed{front.tile(1, k, k).data, front.panel_leading()};
    const Index rows = front.row_axis.size() - front.row_axis.local_start(k);
    front.kernels.scale_rows(transposed, transposed, {0, block.size()}, rows, front.steps.inverse().from(block.begin),
                             false);
  }
}

}  // namespace

template <class T>
std::optional<EliminationOutcome> factor_lu_panel(SharedFront<T>& front, double tiny, int* interchanges,
                                                  PivotStep<T>* steps) {
  const Index pivots = front.shape.pivots;
  const Range pivot_rows{0, pivots};
  const Range update_rows{pivots, front.shape.rows};
  const DescribedMatrix<T> a11(front, 0, pivot_rows);
  const DescribedMatrix<T> a21(front, 0, update_rows);
  const DescribedMatrix<T> a11_transposed(front, 1, pivot_rows);
  const DescribedMatrix<T> a12_transposed(front, 1, update_rows);

  // P A11 = L11 U11. The first side has room above its diagonal for the upper triangle of A11.
  transpose_into("U", a11, a11_transposed);
  int singular = 0;
  blas::Routines<T>::pgetrf(pivots, pivots, a11.data, 1, 1, a11.descriptor.data(), interchanges, singular);
  share_steps(front, interchanges, steps);
  for (Index j = 0; j < pivots; ++j)
    if (!(rough_magnitude(steps[j].diagonal) > tiny)) return std::nullopt;
  front.steps.assign(0, {steps, steps + pivots}, false);

  // L21 = A21 U11^-1
  trsm(a21, a11, "U", "N", "N");

  // U12^T = (P A12)^T L11^-T
  const int* descriptor = a12_transposed.descriptor.data();
  for (Index j = 0; j < pivots; ++j)
    if (interchanges[j] != j && !update_rows.empty())
      blas::Routines<T>::pswap(update_rows.size(), a12_transposed.data, 1, j + 1, descriptor, 1, a12_transposed.data, 1,
                               interchanges[j] + 1, descriptor, 1);
  trsm(a12_transposed, a11, "L", "T", "U");

  transpose_into("L", a11_transposed, a11);
  const EliminationOutcome outcome = measure(front);
  scale_upper_side(front);
  return outcome;
}

#define INSTANTIATE(T) \
  template std::optional<EliminationOutcome> factor_lu_panel(SharedFront<T>&, double, int*, PivotStep<T>*);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
