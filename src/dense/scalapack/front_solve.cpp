#include "dense/scalapack/front_solve.hpp"

namespace frond {
namespace {

// The blocks of pivots go in rounds, in which each column of the grid has one. Inside a round they wait for each other,
// but all the columns then take the rows below the round at once. BLAS sees the vectors transposed.
template <class T> class Sweep {
 public:
  Sweep(const SharedFront<T>& front, Index columns, int side, T* workspace)
      : front_(front),
        shape_(front.shape),
        down_(front.down),
        across_(front.across),
        all_(front.grid->all()),
        columns_(columns),
        side_(side),
        whole_{workspace, columns},
        own_{workspace + count(shape_.rows), columns} {}

  void forward(Columns<T> vectors) const {
    if (all_.is_first())
      for (Index i = 0; i < shape_.rows; ++i)
        copy_rows(1, vectors, i < shape_.pivots ? front_.steps[i].order[side_] : i, whole_, i);
    else
      clear(shape_.pivots, shape_.rows);
    all_.broadcast(whole_.data, count(shape_.pivots), 0);
    std::fill_n(own_.data, count(down_.size()), T(0));

    for (Index first = 0; first < shape_.pivot_blocks(); first += across_.count()) {
      const Index end = std::min(first + across_.count(), shape_.pivot_blocks());
      for (Index k = first; k < end; ++k) {
        if (down_.owns(k)) front_.grid->row().sum(own(k).data, count(size(k)), across_.owner(k));
        if (!across_.owns(k)) continue;
        if (down_.owns(k)) add_own(k), blas::divide(front_.threads, columns_, size(k), whole(k), factor(k, k), "T");
        front_.grid->column().broadcast(whole(k).data, count(size(k)), down_.owner(k));
        subtract_below(k, k + 1, end);
      }
      if (const Index k = across_.next(first); k < end) subtract_below(k, end, shape_.blocks());
    }
    for (Index k = down_.next(shape_.pivot_blocks()); k < shape_.blocks(); k += down_.count()) add_own(k);
    collect(shape_.rows);
    if (!all_.is_first()) return;

    // D^-1 y is the conjugate of y^H D^-1 where D is Hermitian, and that conjugate is what the backward sweep takes.
    conjugate_rows(0, shape_.pivots);
    front_.divide(0, shape_.pivots, columns_, whole_, vectors);
    copy_rows(shape_.updates(), whole_, shape_.pivots, vectors, shape_.pivots);
  }

  // BLAS cannot conjugate without transposing, so a Hermitian front works on the conjugate of x.
  void backward(Columns<T> vectors) const {
    if (all_.is_first()) {
      copy_rows(shape_.rows, vectors, 0, whole_, 0);
      conjugate_rows(shape_.pivots, shape_.rows);
    }
    all_.broadcast(whole_.data, count(shape_.rows), 0);
    for (Index k = down_.next(shape_.pivot_blocks()); k < shape_.blocks(); k += down_.count()) copy_to_own(k);

    for (Index first = round_up(shape_.pivot_blocks(), across_.count()); (first -= across_.count()) >= 0;) {
      const Index end = std::min(first + across_.count(), shape_.pivot_blocks());
      if (const Index k = across_.next(first); k < end) {
        if (!down_.owns(k)) clear(shape_.start(k), shape_.start(k + 1));
        subtract_known(k, end, shape_.blocks());
      }
      for (Index k = end - 1; k >= first; --k) {
        if (across_.owns(k)) {
          subtract_known(k, k + 1, end);
          front_.grid->column().sum(whole(k).data, count(size(k)), down_.owner(k));
          if (down_.owns(k))
            blas::divide(front_.threads, columns_, size(k), whole(k), factor(k, k), "N"), copy_to_own(k);
        }
        if (down_.owns(k)) front_.grid->row().broadcast(own(k).data, count(size(k)), across_.owner(k));
      }
    }
    collect(shape_.pivots);
    if (!all_.is_first()) return;
    conjugate_rows(0, shape_.pivots);
    for (Index i = 0; i < shape_.pivots; ++i) copy_rows(1, whole_, i, vectors, front_.steps[i].order[side_]);
  }

 private:
  Offset count(Index rows) const { return Offset{rows} * columns_; }
  Index size(Index block) const { return shape_.start(block + 1) - shape_.start(block); }
  Index own_rows(Index first, Index end) const { return down_.local_start(end) - down_.local_start(first); }
  Columns<T> whole(Index block) const { return whole_.from(0, shape_.start(block)); }
  Columns<T> own(Index block) const { return own_.from(0, down_.local_start(block)); }
  Columns<T> factor(Index i, Index j) const {
    return front_.panel(side_).from(down_.local_start(i), across_.local_start(j));
  }

  // own(blocks) -= L(blocks, k) whole(k)
  void subtract_below(Index k, Index first, Index end) const {
    blas::subtract_product(front_.threads, columns_, own_rows(first, end), size(k), whole(k), factor(first, k), true,
                           own(first));
  }
  // whole(k) -= L(blocks, k)^T own(blocks)
  void subtract_known(Index k, Index first, Index end) const {
    blas::subtract_product(front_.threads, columns_, size(k), own_rows(first, end), own(first), factor(first, k), false,
                           whole(k));
  }

  // Sums the first rows on the head. Each block of pivots counts only where it was solved.
  void collect(Index rows) const {
    for (Index k = 0; k < shape_.pivot_blocks(); ++k)
      if (!front_.has_diagonal(k)) clear(shape_.start(k), shape_.start(k + 1));
    all_.sum(whole_.data, count(rows), 0);
  }

  void add_own(Index k) const {
    const T* from = own(k).data;
    T* to = whole(k).data;
    for (Offset e = 0, end = count(size(k)); e < end; ++e) to[e] += from[e];
  }
  void copy_to_own(Index k) const { copy_rows(size(k), whole(k), 0, own(k), 0); }
  void copy_rows(Index rows, Columns<T> from, Index i, Columns<T> to, Index j) const {
    std::copy_n(from.from(0, i).data, count(rows), to.from(0, j).data);
  }
  void clear(Index begin, Index end) const { std::fill(whole_.data + count(begin), whole_.data + count(end), T(0)); }
  void conjugate_rows(Index begin, Index end) const {
    for (Offset e = count(begin); e < count(end) && front_.conjugates(); ++e)
      whole_.data[e] = conjugate(whole_.data[e]);
  }

  const SharedFront<T>& front_;
  const FrontShape& shape_;
  const Axis &down_, &across_;
  const Communicator& all_;
  Index columns_;
  int side_;
  Columns<T> whole_;  // all the rows, in the order of the steps
  Columns<T> own_;    // those of this row of the grid
};

}  // namespace

template <class T>
void sweep_forward(const SharedFront<T>& front, T* vectors, Index columns, bool transposed, T* workspace) {
  Sweep<T>(front, columns, transposed ? front.other(0) : 0, workspace).forward({vectors, columns});
}

template <class T>
void sweep_backward(const SharedFront<T>& front, T* vectors, Index columns, bool transposed, T* workspace) {
  Sweep<T>(front, columns, transposed ? 0 : front.other(0), workspace).backward({vectors, columns});
}

#define INSTANTIATE(T)                                                     \
  template void sweep_forward(const SharedFront<T>&, T*, Index, bool, T*); \
  template void sweep_backward(const SharedFront<T>&, T*, Index, bool, T*);
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
