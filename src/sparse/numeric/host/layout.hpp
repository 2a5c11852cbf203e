// Where each front's panel, update matrix and right-hand sides lie, whatever order the jobs run in.
//
// Inside a serial job, update matrices pass from child to parent on the thread's stack. Between jobs they do not pass
// through the parent: each block of columns goes straight to the panel of the ancestor that eliminates it. Offsets
// count scalars of one side.
#pragma once

#include "sparse/numeric/host/schedule.hpp"

namespace frond {

// Of an update matrix.
enum class Fate : std::uint8_t {
  stacked,   // for its parent, in the same job
  shipped,   // formed on the stack, and copied out in parcels
  deferred,  // never formed: it has no part from children, so the ancestors compute their parcels from the panel
  lasting,   // that of a root, in the shared array
};

// Columns of an update matrix that leaves its job, from the diagonal down. They fall in one block of their target.
struct Parcel {
  Index source;
  Range columns;  // among the source's update rows
  Index target;
  Index first_column;  // in the target
  Offset start;        // in the shared array, if shipped: where possible in a panel that is not yet in use
};

struct Place {
  Offset panel;         // in the shared array
  Offset update;        // in the shared array, or on the stack
  Offset vector_row;    // after the lasting part of the shared array, or on the stack
  Index panel_strips;   // where the starts of its strips are listed
  Index parent_pivots;  // how many of its update rows are pivots of its parent
  Fate fate;
  bool vectors_on_stack;
};

struct Layout {
  Layout(const SymbolicFactorization& symbolic, Method method, int scalar_bytes, Index height, int threads);

  Index height;  // of a strip
  Schedule factoring, solving;
  Array<Place> places;
  Array<Offset> strip_starts;  // first, those of any update matrix
  Index most_pivots = 0;
  Index most_rows = 0;

  Array<Parcel> parcels;  // by source
  Lists inputs;           // the parcels for each front, by first column and then by source

  Offset lasting = 0;  // the first part of the shared array: the panels, and the roots' update matrices
  Offset shared = 0;
  Offset stack = 0;

  int threads() const { return std::max(factoring.threads, solving.threads); }
  Offset margin() const { return Offset(height) * height; }  // before the first panel, for its columns of padding
  Index padding(Index pivots) const { return -pivots & (height - 1); }
  Index padded(Index rows) const { return rows + padding(rows); }
  Offset bytes() const;
};

// A front's rows cut into blocks: first those of the pivots, then those of the update rows.
class Blocking {
 public:
  Blocking(const Layout& layout, Index pivots, Index rows, Index order)
      : first_row_(-layout.padding(pivots)),
        pivots_(pivots),
        rows_(rows),
        pivot_blocks_(ceil_div(pivots - first_row_, order)),
        blocks_(pivot_blocks_ + ceil_div(rows - pivots, order)),
        order_(order) {}

  Index pivot_blocks() const { return pivot_blocks_; }
  Index blocks() const { return blocks_; }

  Range operator[](Index block) const {
    const bool pivotal = block < pivot_blocks_;
    const Index begin = pivotal ? first_row_ + block * order_ : pivots_ + (block - pivot_blocks_) * order_;
    return {begin, std::min(begin + order_, pivotal ? pivots_ : rows_)};
  }

  Index block_of(Index row) const {
    return row < pivots_ ? (row - first_row_) / order_ : pivot_blocks_ + (row - pivots_) / order_;
  }

  // Tiles on and below the diagonal are numbered column by column.
  Index tile_number(Index i, Index j) const { return Index(Offset(j) * (2 * blocks_ - j - 1) / 2) + i; }
  Index panel_tiles() const { return tile_number(pivot_blocks_, pivot_blocks_); }
  Index tiles() const { return tile_number(blocks_, blocks_); }
  std::pair<Index, Index> tile_at(Index number) const {
    Index j = 0;
    for (; number >= blocks_ - j; ++j) number -= blocks_ - j;
    return {j + number, j};
  }
  Tile tile(Index number) const {
    const auto [i, j] = tile_at(number);
    return {(*this)[i], (*this)[j]};
  }

 private:
  Index first_row_, pivots_, rows_, pivot_blocks_, blocks_, order_;
};

}  // namespace frond
