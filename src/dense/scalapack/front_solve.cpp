#include "dense/scalapack/front_solve.hpp"

#include "dense/scalapack/blas.hpp"

namespace frond {
namespace {

// A solve with the triangle of one side, which the comments call L.
//
// The blocks of pivots go in rounds, in which each column of the grid has one block. Inside a round they wait for each
// other, but all the columns then take the rows below the round at once. Since x is row-major, BLAS sees its transpose.
template <class T> class SharedFrontSolve {
 public:
  SharedFrontSolve(const SharedFront<T>& front, Index columns, int side, T* workspace)
      : front_(front),
        shape_(front.shape),
        row_axis_(front.row_axis),
        column_axis_(front.column_axis),
        grid_(*front.grid),
        is_head_(grid_.all().is_first()),
        columns_(columns),
        side_(side),
        order_(front.steps.order(side)),
        whole_(workspace),
        own_(workspace + scalars(shape_.rows)) {}

  // Here own(i) gathers this rank's terms of -L(i, :) x, and whole(k) becomes x(k) in the grid's column that owns k.
  void forward(T* x) const {
    const Range update_rows{shape_.pivots, shape_.rows};
    if (is_head_) {
      copy_rows({whole_, columns_}, {x, columns_, order_}, {0, shape_.pivots});
      copy_rows({whole_, columns_}, {x, columns_}, update_rows);
    } else {
      clear(update_rows);
    }
    grid_.all().broadcast(whole_, scalars(shape_.pivots), 0);
    std::fill_n(own_, scalars(row_axis_.size()), T(0));

    for (Index first = 0; first < shape_.pivot_blocks(); first += column_axis_.owners()) {
      const Index end = std::min(first + column_axis_.owners(), shape_.pivot_blocks());
      for (Index k = first; k < end; ++k) {
        // x(k) = L(k, k)^-1 (x(k) - L(k, :k) x(:k))
        if (row_axis_.owns(k)) grid_.row().sum(own(k).data, scalars(size(k)), column_axis_.owner(k));
        if (!column_axis_.owns(k)) continue;
        if (row_axis_.owns(k)) {
          add_own_to_whole(k);
          blas::trsm(front_.threads, columns_, size(k), whole(k), front_.tile(side_, k, k), "T");
        }
        grid_.column().broadcast(whole(k).data, scalars(size(k)), row_axis_.owner(k));
        subtract_from_rows(k, {k + 1, end});
      }
      const Index own_block = column_axis_.next_owned(first);
      if (own_block < end) subtract_from_rows(own_block, {end, shape_.blocks()});
    }

    for (Index k = first_own_update_block(); k < shape_.blocks(); k += row_axis_.owners()) add_own_to_whole(k);
    sum_on_head(shape_.rows);
    if (is_head_) std::copy_n(whole_, scalars(shape_.rows), x);
  }

  // Here own(i) is x(i) once that is known, and whole(k) gathers this rank's terms of x(k) - L(:, k)^T x.
  // BLAS cannot conjugate without transposing, so a Hermitian front works on the conjugate of x.
  void backward(T* x) const {
    if (is_head_) {
      // x1 = D^-1 x1
      front_.kernels.scale_rows({whole_, columns_}, {x, columns_}, {0, shape_.pivots}, columns_, front_.steps.inverse(),
                                front_.conjugates());
      copy_rows({whole_, columns_}, {x, columns_}, {shape_.pivots, shape_.rows});
      front_.conjugate_if_hermitian(whole_, scalars(shape_.rows));
    }
    grid_.all().broadcast(whole_, scalars(shape_.rows), 0);
    for (Index k = first_own_update_block(); k < shape_.blocks(); k += row_axis_.owners()) copy_whole_to_own(k);

    for (Index round = ceil_div(shape_.pivot_blocks(), column_axis_.owners()) - 1; round >= 0; --round) {
      const Index first = round * column_axis_.owners();
      const Index end = std::min(first + column_axis_.owners(), shape_.pivot_blocks());
      const Index own_block = column_axis_.next_owned(first);
      if (own_block < end) {
        if (!row_axis_.owns(own_block)) clear(shape_.rows_of(own_block));
        subtract_known_rows(own_block, {end, shape_.blocks()});
      }
      for (Index k = end - 1; k >= first; --k) {
        // x(k) = L(k, k)^-T (x(k) - L(k + 1:, k)^T x(k + 1:))
        if (column_axis_.owns(k)) {
          subtract_known_rows(k, {k + 1, end});
          grid_.column().sum(whole(k).data, scalars(size(k)), row_axis_.owner(k));
        }
        if (front_.has_diagonal(k)) {
          blas::trsm(front_.threads, columns_, size(k), whole(k), front_.tile(side_, k, k), "N");
          copy_whole_to_own(k);
        }
        if (row_axis_.owns(k)) grid_.row().broadcast(own(k).data, scalars(size(k)), column_axis_.owner(k));
      }
    }

    sum_on_head(shape_.pivots);
    if (!is_head_) return;
    front_.conjugate_if_hermitian(whole_, scalars(shape_.pivots));
    copy_rows({x, columns_, order_}, {whole_, columns_}, {0, shape_.pivots});
  }

 private:
  Offset scalars(Index rows) const { return Offset{rows} * columns_; }
  Index size(Index block) const { return shape_.rows_of(block).size(); }
  Index own_rows(Range blocks) const { return row_axis_.local_start(blocks.end) - row_axis_.local_start(blocks.begin); }
  Index first_own_update_block() const { return row_axis_.next_owned(shape_.pivot_blocks()); }
  Columns<T> whole(Index block) const { return {whole_ + scalars(shape_.start(block)), columns_}; }
  Columns<T> own(Index block) const { return {own_ + scalars(row_axis_.local_start(block)), columns_}; }

  // own(blocks) -= L(blocks, k) whole(k)
  void subtract_from_rows(Index k, Range blocks) const {
    blas::gemm(front_.threads, columns_, own_rows(blocks), size(k), whole(k), front_.tile(side_, blocks.begin, k), true,
               own(blocks.begin));
  }
  // whole(k) -= L(blocks, k)^T own(blocks)
  void subtract_known_rows(Index k, Range blocks) const {
    blas::gemm(front_.threads, columns_, size(k), own_rows(blocks), own(blocks.begin),
               front_.tile(side_, blocks.begin, k), false, whole(k));
  }

  // Sums the first rows of `whole` on the head. Each block of pivots counts only on the rank that solved for it.
  void sum_on_head(Index rows) const {
    for (Index k = 0; k < shape_.pivot_blocks(); ++k)
      if (!front_.has_diagonal(k)) clear(shape_.rows_of(k));
    grid_.all().sum(whole_, scalars(rows), 0);
  }

  void add_own_to_whole(Index k) const {
    const T* from = own(k).data;
    T* to = whole(k).data;
    const Offset count = scalars(size(k));
    for (Offset e = 0; e < count; ++e) to[e] += from[e];
  }
  void copy_whole_to_own(Index k) const { std::copy_n(whole(k).data, scalars(size(k)), own(k).data); }
  void copy_rows(IndexedRows<T> to, IndexedRows<T> from, Range rows) const {
    front_.kernels.copy_rows(to, from, rows, columns_);
  }
  void clear(Range rows) const { std::fill_n(whole_ + scalars(rows.begin), scalars(rows.size()), T(0)); }

  const SharedFront<T>& front_;
  const BlockCyclicShape& shape_;
  const BlockCyclicAxis& row_axis_;
  const BlockCyclicAxis& column_axis_;
  const ProcessGrid& grid_;
  bool is_head_;
  Index columns_;
  int side_;
  const Index* order_;  // the row of x that each step eliminates
  T* whole_;            // a vector with all the front's rows, the pivot rows in the order of the steps
  T* own_;              // a vector with the rows that this rank's row of the grid owns
};

}  // namespace

template <class T> void solve_forward(const SharedFront<T>& front, T* x, Index columns, bool transposed, T* workspace) {
  SharedFrontSolve<T>(front, columns, transposed ? front.other(0) : 0, workspace).forward(x);
}

template <class T>
void solve_backward(const SharedFront<T>& front, T* x, Index columns, bool transposed, T* workspace) {
  SharedFrontSolve<T>(front, columns, transposed ? 0 : front.other(0), workspace).backward(x);
}

#define INSTANTIATE(T)                                                     \
  template void solve_forward(const SharedFront<T>&, T*, Index, bool, T*); \
  template void solve_backward(const SharedFront<T>&, T*, Index, bool, T*);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
