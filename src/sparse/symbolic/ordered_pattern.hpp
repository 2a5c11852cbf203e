#pragma once

#include "sparse/ordering/graph.hpp"
#include "sparse/symbolic/assembly_tree.hpp"

namespace frond {

struct OrderedEntry {
  Index position;  // of its column, in a row; of its row, in a column
  Index entry;     // of the pattern
};

// A pattern seen through the orders of an assembly tree, without its padding. The lines that it returns lie in `room`.
class OrderedPattern {
 public:
  using Line = std::span<OrderedEntry>;
  using Room = Array<OrderedEntry>;

  OrderedPattern(const Pattern& pattern, const AssemblyTree& tree, int threads);

  // The entries of the row at position p whose columns are at `first` >= p or later.
  Line row(Index p, Index first, Room& room) const;
  // The entries of the column at position p whose rows are at `first` or later.
  Line column(Index p, Index first, Room& room) const;

  // Whether the row and the column at each position reach the same positions.
  bool is_symmetric() const { return one_order_ && pattern_.symmetric; }
  // For a symmetric pattern: whether the diagonal entry at p is more than padding.
  bool has_diagonal(Index p) const {
    return pattern_.padding == 0 || !pattern_.is_padding(pattern_.diagonal[tree_.row_order[p]]);
  }
  // If true, the row and the column at p reach the same positions as those at p - 1, or would with their diagonals.
  bool repeats(Index p) const;

 private:
  Line scan(Index line, const Array<Index>& positions, Index first, Room& room) const;
  Line without_padding(Line line) const;

  const Pattern& pattern_;
  GraphView graph_;
  const AssemblyTree& tree_;
  bool one_order_;
  Array<Index> row_positions_;
  Array<Index> column_positions_;  // empty if there is one order
};

}  // namespace frond
