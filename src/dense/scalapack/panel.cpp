#include "dense/scalapack/panel.hpp"

#include <array>
#include <utility>

#include "dense/range.hpp"

namespace frond {
namespace {

// A rectangle of a panel that begins with a block, among the pivot rows or the update rows, as ScaLAPACK describes it.
template <class T> struct Described {
  Described(const SharedFront<T>& front, int side, Range rows, Range columns)
      : data(front.panel(side).from(front.down.local(rows.begin), front.across.local(columns.begin)).data),
        descriptor{1,
                   front.grid->context(),
                   rows.size(),
                   columns.size(),
                   front.shape.block,
                   front.shape.block,
                   front.down.owner(front.shape.block_of(rows.begin)),
                   front.across.owner(front.shape.block_of(columns.begin)),
                   front.panel(side).leading} {}

  int rows() const { return descriptor[2]; }
  int columns() const { return descriptor[3]; }

  T* data;
  std::array<int, 9> descriptor;
};

// X = X op(A)^-1, with the triangle, the operation and the diagonal named as in BLAS.
template <class T>
void divide(const Described<T>& x, const Described<T>& a, const char* triangle, const char* op, const char* diagonal) {
  if (x.rows() == 0) return;
  blas::Routines<T>::ptrsm("R", triangle, op, diagonal, x.rows(), x.columns(), T(1), a.data, 1, 1, a.descriptor.data(),
                           x.data, 1, 1, x.descriptor.data());
}

template <class T> void transpose_into(const char* triangle, const Described<T>& to, const Described<T>& from) {
  blas::Routines<T>::ptradd(triangle, "T", to.rows(), to.rows(), T(1), from.data, 1, 1, from.descriptor.data(), T(0),
                            to.data, 1, 1, to.descriptor.data());
}

// Gives every rank the diagonal of the first side, and the row that each step exchanged with its own.
template <class T> void read_diagonal(const SharedFront<T>& front, Range steps, const int* interchanges) {
  for (Index k = front.shape.block_of(steps.begin); front.shape.start(k) < steps.end; ++k) {
    for (Index j = front.shape.start(k); j < front.shape.start(k + 1) && front.has_diagonal(k); ++j) {
      const Index row = front.down.local(j);
      front.steps[j] = {{interchanges ? interchanges[row] - 1 : j, j},
                        PivotState::single,
                        front.panel(0)(row, front.across.local(j)),
                        T(0)};
    }
    share_steps(front, k);
  }
}

template <class T> void divide_by_diagonal(const SharedFront<T>& front, Range steps, int side) {
  for (Index k = front.across.next(front.shape.block_of(steps.begin)); front.shape.start(k) < steps.end;
       k += front.across.count()) {
    const Index begin = front.shape.start(k), row = front.down.local(begin);
    const auto columns = front.panel(side).from(row, front.across.local(begin));
    front.divide(begin, front.shape.start(k + 1), front.down.size() - row, columns, columns);
  }
}

}  // namespace

template <class T> Index cholesky_block(const SharedFront<T>& front, Index block, double tiny) {
  const Range steps{front.shape.start(block), front.shape.start(block + 1)};
  const Described<T> top(front, 0, steps, steps);
  int failed = 0;
  blas::Routines<T>::ppotrf("L", top.rows(), top.data, 1, 1, top.descriptor.data(), failed, 1);
  if (failed > 0) return steps.begin + failed - 1;
  read_diagonal(front, steps, nullptr);
  for (Index j = steps.begin; j < steps.end; ++j)
    if (const double root = real_part(front.steps[j].diagonal); !(root * root > tiny)) return j;

  const Columns<T> triangle{top.data, front.panel_leading()};
  if (front.has_diagonal(block)) front.divide(steps.begin, steps.end, steps.size(), triangle, triangle);
  for (Index j = steps.begin; j < steps.end; ++j) front.steps[j].diagonal *= front.steps[j].diagonal;
  return none;
}

// The first side has room above its diagonal for the rest of A11.
template <class T> Index lu_panel(const SharedFront<T>& front, double tiny, int* interchanges) {
  const Range steps{0, front.shape.pivots}, rest{steps.end, front.shape.rows};
  const Described<T> top(front, 0, steps, steps), below(front, 0, rest, steps), top_across(front, 1, steps, steps),
      right(front, 1, rest, steps);
  const Index pivots = top.rows();
  int singular = 0;
  transpose_into("U", top, top_across);
  blas::Routines<T>::pgetrf(pivots, pivots, top.data, 1, 1, top.descriptor.data(), interchanges, singular);
  read_diagonal(front, steps, interchanges);
  for (Index j = 0; j < pivots; ++j)
    if (!(rough_magnitude(front.steps[j].diagonal) > tiny)) return j;

  for (Index j = 0; j < pivots; ++j) interchanges[j] = std::exchange(front.steps[j].order[0], j);
  for (Index j = 0; j < pivots; ++j) {
    const Index other = interchanges[j];
    std::swap(front.steps[j].order[0], front.steps[other].order[0]);
    if (other != j && right.rows() > 0)
      blas::Routines<T>::pswap(right.rows(), right.data, 1, j + 1, right.descriptor.data(), 1, right.data, 1, other + 1,
                               right.descriptor.data(), 1);
  }
  divide(below, top, "U", "N", "N");  // L21 = A21 U11^-1
  divide(right, top, "L", "T", "U");  // U12^T = (P A12)^T L11^-T
  transpose_into("L", top_across, top);
  divide_by_diagonal(front, steps, 1);
  return none;
}

#define INSTANTIATE(T)                                                 \
  template Index cholesky_block(const SharedFront<T>&, Index, double); \
  template Index lu_panel(const SharedFront<T>&, double, int*);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
