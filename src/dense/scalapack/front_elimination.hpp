// The partial factorization of a shared front, by all the ranks of its grid.
//
// The pivot columns are eliminated by blocks, with pivoting inside the diagonal blocks. If the rules ask for pivoting
// over whole fronts, ScaLAPACK factors the panel of LU instead. Under those rules a result that is not stable is
// discarded, and the head of the grid gathers the pivot columns and factors them alone.
#pragma once

#include <optional>

#include "dense/scalapack/shared_tiles.hpp"

namespace frond {

template <class T> class FrontElimination {
 public:
  // These make the workspace fit a front, and fit the rules for it. Nothing after them throws, unless MPI fails.
  void reserve(const SharedFront<T>& front) { workspace_.reserve(front); }
  void reserve_for(const SharedFront<T>& front, const PivotRules& rules);

  // Factors an assembled front, and returns this rank's share of the outcome; `not_positive` is the same on all the
  // ranks. Returns nothing, on all of them, if the head had to gather the pivot columns and had no memory for them.
  std::optional<EliminationOutcome> factor(SharedFront<T>& front, const PivotRules& rules);

 private:
  EliminationOutcome factor_by_blocks(SharedFront<T>& front, const PivotRules& rules);
  std::optional<EliminationOutcome> factor_stably(SharedFront<T>& front, const PivotRules& rules);
  std::optional<EliminationOutcome> factor_on_head(SharedFront<T>& front, const PivotRules& rules);
  void form_update_matrix(const SharedFront<T>& front);

  EliminationWorkspace<T> workspace_;
  // Only pivoting over whole fronts uses these.
  Array<T> assembled_;     // a copy of the panels, for the second attempt
  Array<T> block_column_;  // a message with all the rows of one block column
  Array<int> interchanges_;
};

}  // namespace frond
