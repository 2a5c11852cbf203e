#pragma once

#include <span>

#include "misc/derived_cache.hpp"
#include "sparse/symbolic/assembly_tree.hpp"

namespace frond {

// The rows of every front. It never changes once it is made, so any number of numeric factorizations can share it; one
// that must delay pivots makes its own. A front's local rows are its pivots, then its update rows.
// A front may have no pivots, when all of them were delayed.
struct SymbolicFactorization {
  AssemblyTree tree;
  Array<Index> child_starts;
  Array<Index> children;  // ascending
  Array<Offset> update_starts;
  Array<Index> update_rows;       // as positions, ascending
  Array<Index> relative_indices;  // the local row of each update row in the parent; `none` in a root

  // What the back ends derive from this and its assembly maps, which live as long as it does.
  DerivedCache derived;

  Index n() const { return Index(tree.row_order.size()); }
  Index fronts() const { return tree.fronts(); }
  Index pivots(Index front) const { return tree.first_pivot[front + 1] - tree.first_pivot[front]; }
  Index updates(Index front) const { return Index(update_starts[front + 1] - update_starts[front]); }
  Index rows(Index front) const { return pivots(front) + updates(front); }
  std::span<const Index> children_of(Index front) const {
    return {children.data() + child_starts[front], children.data() + child_starts[front + 1]};
  }
};

// Padding makes no fill.
SymbolicFactorization symbolic_factorization(const Pattern& pattern, AssemblyTree tree, int threads);

// The cost of a front, in flops of a symmetric factorization and what else takes as long.
double work_of(const SymbolicFactorization& symbolic, Index front);

struct Cost {
  Offset factor_entries = 0;
  double flops = 0;
  Index largest_front = 0;
};

Cost cost_of(const SymbolicFactorization& symbolic, bool symmetric);

}  // namespace frond
