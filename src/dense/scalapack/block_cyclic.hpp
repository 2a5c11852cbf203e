// How the rows and the columns of a front are dealt, block by block, to a grid of ranks.
#pragma once

#include <algorithm>
#include <compare>

#include "misc/types.hpp"

namespace frond {

// Consecutive ranks, row by row. The first is the head.
struct GridShape {
  int first = 0, rows = 1, columns = 1;

  int size() const { return rows * columns; }
  bool holds(int rank) const { return first <= rank && rank < first + size(); }
  int rank_at(int row, int column) const { return first + row * columns + column; }
  int row_of(int rank) const { return (rank - first) / columns; }
  int column_of(int rank) const { return (rank - first) % columns; }
  auto operator<=>(const GridShape&) const = default;
};

// The update rows begin a new block, so the last block of pivots may be short.
struct FrontShape {
  Index pivots = 0, rows = 0, block = 1;
  GridShape grid;

  Index updates() const { return rows - pivots; }
  Index pivot_blocks() const { return ceil_div(pivots, block); }
  Index blocks() const { return pivot_blocks() + ceil_div(updates(), block); }
  Index block_of(Index row) const { return row < pivots ? row / block : pivot_blocks() + (row - pivots) / block; }
  // The end of the front for a block past the last.
  Index start(Index k) const {
    return k < pivot_blocks() ? k * block : std::min(pivots + (k - pivot_blocks()) * block, rows);
  }
};

// The rows of a front as one row of its grid has them, or its columns as one column has.
class Axis {
 public:
  static Axis down(const FrontShape& shape, int rank) { return {shape, shape.grid.rows, shape.grid.row_of(rank)}; }
  static Axis across(const FrontShape& shape, int rank) {
    return {shape, shape.grid.columns, shape.grid.column_of(rank)};
  }
  Axis(const FrontShape& shape, int count, int own) : shape_(shape), count_(count), own_(own) {}

  int count() const { return count_; }
  int own() const { return own_; }
  int owner(Index block) const { return block % count_; }
  bool owns(Index block) const { return owner(block) == own_; }
  // The first own block from this one on.
  Index next(Index block) const { return block + (own_ + count_ - owner(block)) % count_; }

  // How many own rows come before this one, which is its local number if it is an own one.
  Index local(Index row) const {
    return dealt(std::min(row, shape_.pivots), own_) +
           dealt(std::max(row - shape_.pivots, 0), next(shape_.pivot_blocks()) - shape_.pivot_blocks());
  }
  // The inverse of that, for an own row.
  Index global(Index row) const {
    const bool is_pivot = row < pivots();
    const Index within = is_pivot ? row : row - pivots();
    return shape_.start(next(is_pivot ? 0 : shape_.pivot_blocks()) + within / shape_.block * count_) +
           within % shape_.block;
  }
  Index local_start(Index block) const { return local(shape_.start(block)); }
  Index pivots() const { return local(shape_.pivots); }
  Index size() const { return local(shape_.rows); }
  Index updates() const { return size() - pivots(); }

 private:
  Index dealt(Index rows, int turn) const {
    const Index whole = rows / shape_.block, left = whole % count_;
    return whole / count_ * shape_.block + (turn < left ? shape_.block : turn == left ? rows % shape_.block : 0);
  }

  FrontShape shape_;
  int count_, own_;
};

}  // namespace frond
