// Where a rank keeps the unfinished part of the fronts that it shares with others, and works on it: the host, or a GPU.
//
// Work may be asynchronous until finish(). Since other ranks would be left waiting, only the calls that allocate throw;
// the first failure of any other is kept for rethrow_failure().
#pragma once

#include <memory>
#include <span>

#include "dense/columns.hpp"
#include "dense/range.hpp"

namespace frond {

// Some entries of a column, which lie next to each other in a message.
struct Run {
  Offset column;           // where its row 0 would lie in the matrix
  Offset start;            // in the message
  Index first_row, count;  // in a list of rows
};

// No two have an entry in common.
struct Runs {
  std::span<const Run> runs;
  const Index* rows;
  Index typical_count;
};

// Adjacent columns with one leading dimension. The matrix is numbered as the product is.
template <class T> struct Band {
  Range columns;
  Columns<T> matrix;
};

// Rows from tops[j] & -staircase_grain on exist in all the band that holds column j, and any of them may be written. So
// may that many more rows and columns than the product has. Bands begin at multiples of it.
constexpr Index staircase_grain = 16;

// bands -= left * right^T, from row tops[j] of each column j down. The tops ascend. Only the bands are in the workshop.
template <class T> struct TrapezoidalUpdate {
  Index rows, columns, depth;
  Columns<T> left, right;
  const Index* tops;
  std::span<const Band<T>> bands;
};

template <class T> class TileOperations {
 public:
  virtual ~TileOperations() = default;

  virtual std::shared_ptr<void> allocate(Offset bytes) = 0;
  // For MPI to see. Small allocations share a GPU's pages, and UCX fails to map a page again when one of them is
  // replaced.
  std::shared_ptr<void> allocate_mailbox(Offset bytes) { return allocate(round_up(bytes, 2 << 20)); }
  // Host memory that is quick to copy to and from.
  virtual std::shared_ptr<void> allocate_staging(Offset bytes) = 0;
  // Makes room for the operands of products with so many rows and columns together.
  virtual void reserve_products(Offset lines, Index depth) = 0;

  // Between any two of the host's memory and its own.
  virtual void copy(const void* from, Offset bytes, void* to) = 0;
  virtual void copy_block(Index rows, Index columns, Columns<T> from, Columns<T> to) = 0;

  virtual void clear(T* data, Offset count) = 0;
  // message = matrix(runs), whose rows are `row_step` apart; and matrix(runs) += message.
  virtual void pack(const Runs& runs, const T* matrix, Offset row_step, T* message) = 0;
  virtual void add(const Runs& runs, const T* message, T* matrix) = 0;
  // The operands are free for other use on return.
  virtual void subtract(const TrapezoidalUpdate<T>& product) = 0;

  virtual void finish() = 0;
  virtual void rethrow_failure() = 0;
};

// A copy in the workshop's memory.
template <class T, class Items> auto copy_to(TileOperations<T>& workshop, const Items& items) {
  const auto bytes = Offset(std::span(items).size_bytes());
  auto copy = std::static_pointer_cast<typename Items::value_type>(workshop.allocate(bytes));
  workshop.copy(items.data(), bytes, copy.get()), workshop.finish();
  return copy;
}

}  // namespace frond
