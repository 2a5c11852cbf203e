// The memory in which a rank assembles and updates its tiles of the fronts that it shares with others, and the
// operations on that memory. The host and the GPU each provide them. That memory is called tile memory.
//
// Work may be asynchronous until finish(). Since other ranks would be left waiting, only the calls that allocate throw;
// the first failure of any other is kept for rethrow_failure().
#pragma once

#include <memory>
#include <span>

#include "dense/columns.hpp"
#include "dense/range.hpp"

namespace frond {

// Some entries of one column of a matrix, which lie next to each other in a message.
struct ColumnSegment {
  Offset column;    // the offset in the matrix at which row 0 of the column would lie
  Offset start;     // the offset of the first entry in the message
  Index first_row;  // where the rows of the entries begin in ColumnSegments::rows
  Index count;
};

// Segments of which no two have an entry in common. Both arrays are in tile memory.
struct ColumnSegments {
  std::span<const ColumnSegment> segments;
  const Index* rows;
  Index typical_count;  // the length of a typical segment, by which the work is divided
};

// Adjacent columns of the target of an update, which have one leading dimension. The matrix numbers its rows and
// columns as the update does.
template <class T> struct ColumnBand {
  Range columns;
  Columns<T> matrix;
};

// An update may write outside its trapezoid, so that its kernels can work on whole vectors. The target must allow that:
// - The band that holds column j has the rows from first_rows[j] on, rounded down to a multiple of the grain.
// - The target has a grain of rows and a grain of columns more than the update.
// - Each band begins at a multiple of the grain.
constexpr Index trapezoid_grain = 16;

// target -= left * right^T, from row first_rows[j] of each column j down. Only the target is in tile memory.
template <class T> struct TrapezoidalUpdate {
  Index rows, columns, depth;
  Columns<T> left;                       // rows by depth
  Columns<T> right;                      // columns by depth
  const Index* first_rows;               // they ascend
  std::span<const ColumnBand<T>> bands;  // the target
};

template <class T> class TileOperations {
 public:
  virtual ~TileOperations() = default;

  // Allocates tile memory.
  virtual std::shared_ptr<void> allocate(Offset bytes) = 0;
  // Allocates tile memory that MPI may be given. It takes whole pages, because small allocations share a GPU's pages,
  // and UCX fails to map a page again when one of them is replaced.
  std::shared_ptr<void> allocate_mailbox(Offset bytes) { return allocate(round_up(bytes, 2 << 20)); }
  // Allocates host memory that is quick to copy to and from tile memory.
  virtual std::shared_ptr<void> allocate_staging(Offset bytes) = 0;
  // Makes room for the operands of updates up to this size.
  virtual void reserve_operands(Offset rows_plus_columns, Index depth) = 0;

  // The source and the target of a copy may each be in host memory or in tile memory.
  virtual void copy(const void* from, Offset bytes, void* to) = 0;
  virtual void copy_block(Index rows, Index columns, Columns<T> from, Columns<T> to) = 0;

  virtual void clear(T* data, Offset count) = 0;
  // message = matrix(segments), where the rows of the matrix are `row_step` apart.
  virtual void pack(const ColumnSegments& segments, const T* matrix, Offset row_step, T* message) = 0;
  // matrix(segments) += message
  virtual void add(const ColumnSegments& segments, const T* message, T* matrix) = 0;
  // Applies an update. Its operands are free for other use on return.
  virtual void subtract(const TrapezoidalUpdate<T>& update) = 0;

  // Waits for all the work so far.
  virtual void finish() = 0;
  virtual void rethrow_failure() = 0;
};

// Returns a copy of an array in tile memory.
template <class T, class Items> auto copy_to(TileOperations<T>& operations, const Items& items) {
  const auto bytes = Offset(std::span(items).size_bytes());
  auto copy = std::static_pointer_cast<typename Items::value_type>(operations.allocate(bytes));
  operations.copy(items.data(), bytes, copy.get());
  operations.finish();
  return copy;
}

}  // namespace frond
