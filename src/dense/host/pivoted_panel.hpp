// Threshold pivoting on part of a front: a diagonal block, or the whole panel.
#pragma once

#include "dense/host/eliminator.hpp"

namespace frond {

// Pivots are sought in a column-major copy, a few steps at a time. Those steps go back into strips, from which the
// product kernel updates the rest of the copy. Only the search is serial.
template <class F> class PivotedPanel {
 public:
  // Returns the scalars of workspace that the constructor must be given.
  static Offset workspace(Tile tile, Index height) { return 2 * leading(tile, height) * (tile.columns.size() + 1); }

  // The tile must begin on the diagonal.
  PivotedPanel(const Kernels<F>& kernels, const HostFront<F>& front, Tile tile, F* workspace, SharedLoop& loop);

  void factor(const PivotRules& rules, EliminationOutcome& outcome) const;

 private:
  // The copy's leading dimension is an odd number of strips, so that a row does not fall into a few sets of the cache.
  static Offset leading(Tile tile, Index height) { return Offset(ceil_div(tile.rows.size(), height) | 1) * height; }

  template <class Body> void for_each_piece(Range columns, Body body) const;
  void load(Tile piece) const;
  void record(Range steps, EliminationOutcome& outcome) const;
  void store(Tile piece) const;
  Index strip_of(Index row) const { return row - (row - tile_.rows.begin) % front_.height(); }

  const Kernels<F>& kernels_;
  const HostFront<F>& front_;
  Tile tile_;
  SharedLoop& loop_;
  Strips<F> copy_[2];    // Panel::lower and Panel::upper
  F* search_workspace_;  // Panel::workspace
};

}  // namespace frond
