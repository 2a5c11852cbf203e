#include "dense/scalapack/trailing_update.hpp"

#include "misc/executor.hpp"

namespace frond {

// On the own columns of some blocks, from the diagonal down. Rows and columns are counted from the first of those.
template <class T> class TrailingUpdate<T>::Product {
 public:
  Product(TrailingUpdate& owner, const SharedFront<T>& front, Range steps, Range blocks)
      : owner_(owner),
        front_(front),
        shape_(front.shape),
        steps_(steps),
        blocks_(blocks),
        depth_(steps.size()),
        first_row_(front.down.local_start(blocks.begin)),
        first_column_(front.across.local_start(blocks.begin)),
        rows_(front.down.size() - first_row_),
        columns_(front.across.local_start(blocks.end) - first_column_),
        right_{static_cast<T*>(owner.messages_.get()), columns_},
        transit_(&right_(0, depth_)),
        lefts_(transit_ + Offset{columns_} * depth_) {}

  void run() const {
    if (blocks_.empty()) return;
    for (int side = 0; side < front_.sides(); ++side) spread_along_rows(side);
    for (int side = 0; side < front_.sides(); ++side) {
      spread_along_columns(front_.other(side));
      if (columns_ > 0 && rows_ > 0) subtract(side);
    }
  }

 private:
  Columns<T> left(int side) const { return {lefts_ + side * Offset{rows_} * depth_, rows_}; }
  Index size_of(Index block) const { return shape_.start(block + 1) - shape_.start(block); }

  void spread_along_rows(int side) const {
    for (Index step = steps_.begin; step < steps_.end;) {
      const Index block = shape_.block_of(step), count = std::min(shape_.start(block + 1), steps_.end) - step;
      const Columns<T> piece = left(side).from(0, step - steps_.begin);
      if (front_.across.owns(block))
        copy_columns(rows_, count, front_.panel(side).from(first_row_, front_.across.local(step)), piece);
      front_.grid->row().broadcast(piece.data, Offset{rows_} * count, front_.across.owner(block));
      step += count;
    }
  }

  // Each row of the grid in turn sends those of its rows that are columns here.
  void spread_along_columns(int side) const {
    for (int row = 0; row < front_.down.count(); ++row) {
      const auto for_blocks = [&](auto body) {
        T* next = transit_;
        for (Index k = front_.across.next(blocks_.begin); k < blocks_.end; k += front_.across.count())
          if (front_.down.owner(k) == row) body(k, Columns<T>{next, size_of(k)}), next += Offset{size_of(k)} * depth_;
        return next - transit_;
      };
      const Offset count = for_blocks([&](Index k, Columns<T> packed) {
        if (front_.down.owns(k))
          copy_columns(size_of(k), depth_, left(side).from(front_.down.local_start(k) - first_row_, 0), packed);
      });
      front_.grid->column().broadcast(transit_, count, row);
      for_blocks([&](Index k, Columns<T> packed) {
        times_diagonal(size_of(k), packed, right_.from(front_.across.local_start(k) - first_column_, 0));
      });
    }
  }

  // to = from * D, conjugated where D is Hermitian.
  void times_diagonal(Index rows, Columns<T> from, Columns<T> to) const {
    const bool hermitian = front_.conjugates();
    for (Index j = 0; j < depth_; ++j) {
      const Step<T>* step = front_.steps + steps_.begin + j;
      const bool first = step->state == PivotState::pair_first, second = step->state == PivotState::pair_second;
      const T own = is_dropped(step->state) ? T(0) : step->diagonal;
      const T coupling = first ? step->subdiagonal : second ? conjugate_if(hermitian, step[-1].subdiagonal) : T(0);
      const T *x = &from(0, j), *partner = &from(0, j + first - second);
      T* y = &to(0, j);
      for (Index i = 0; i < rows; ++i) y[i] = conjugate_if(hermitian, x[i] * own + partner[i] * coupling);
    }
  }

  void subtract(int side) const {
    for (Index j = 0; j < columns_; ++j) owner_.tops_[j] = front_.top_of(first_column_ + j) - first_row_;
    std::size_t bands = 0;
    for (Index j = 0, end = 0; j < columns_; j = end) {
      end = front_.band_end(first_column_ + j) - first_column_;
      owner_.bands_[bands++] = {{j, end}, front_.unfinished(side, first_column_ + j).from(first_row_, first_column_)};
    }
    front_.workshop->subtract(
        {rows_, columns_, depth_, left(side), right_, owner_.tops_.data(), {owner_.bands_.data(), bands}});
  }

  TrailingUpdate& owner_;
  const SharedFront<T>& front_;
  const FrontShape& shape_;
  Range steps_, blocks_;
  Index depth_, first_row_, first_column_, rows_, columns_;
  Columns<T> right_;
  T *transit_, *lefts_;
};

template <class T> Offset TrailingUpdate<T>::messages(const SharedFront<T>& front) {
  return (front.sides() * Offset{front.down.size()} + 2 * Offset{front.across.size()}) *
         (product_depth(front.shape) + 1);
}

template <class T> Offset TrailingUpdate<T>::operands(const SharedFront<T>& front) {
  return (Offset{front.down.size()} + front.across.size() + 2 * staircase_grain) * (product_depth(front.shape) + 1);
}

template <class T> void TrailingUpdate<T>::reserve(const SharedFront<T>& front) {
  front.workshop->reserve_products(Offset{front.down.size()} + front.across.size(), product_depth(front.shape) + 1);
  if (messages(front) > messages_size_) {
    messages_ = front.workshop->allocate_staging(messages(front) * sizeof(T));
    messages_size_ = messages(front);
  }
  frond::reserve(tops_, front.across.size());
  frond::reserve(bands_, front.across.size() / staircase_grain + 1);
}

template <class T> void TrailingUpdate<T>::update_panel(const SharedFront<T>& front, Index begin, Index end) {
  Product(*this, front, {begin, end}, {front.shape.block_of(end), front.shape.pivot_blocks()}).run();
}

template <class T> void TrailingUpdate<T>::update_rest(const SharedFront<T>& front) {
  for (Index begin = 0, end = 0; begin < front.shape.pivots; begin = end) {
    end = std::min(begin + product_depth(front.shape), front.shape.pivots);
    end += front.steps[end - 1].state == PivotState::pair_first;
    Product(*this, front, {begin, end}, {front.shape.pivot_blocks(), front.shape.blocks()}).run();
  }
}

#define INSTANTIATE(T) template class TrailingUpdate<T>;
FROND_FOR_EACH_SCALAR(INSTANTIATE)

}  // namespace frond
