// The partial factorization of a shared front, by all the ranks of its grid.
//
// It goes block by block, as on one process. ScaLAPACK factors a diagonal block for Cholesky; otherwise pivots are
// sought inside it. If whole-front pivoting is asked for, ScaLAPACK takes all the panel of LU; and if the result is not
// stable, the head of the grid gathers the pivot columns and factors them alone.
#pragma once

#include "dense/scalapack/trailing_update.hpp"

namespace frond {

// The same on all the ranks.
struct FrontOutcome {
  Index not_positive = none;  // Cholesky: the step that failed
  double growth = 0;
  bool out_of_memory = false;  // on the head
};

template <class T> class FrontElimination {
 public:
  // In scalars.
  static Offset host_workspace(const SharedFront<T>& front);
  // Make the workspace fit a front, and the rules for it. Nothing after these throws, unless MPI fails.
  void reserve(const SharedFront<T>& front);
  void reserve_for(const SharedFront<T>& front, const PivotRules& rules);

  // Of a front that is assembled.
  FrontOutcome factor(const SharedFront<T>& front, const PivotRules& rules);

 private:
  // Where ThresholdElimination reports.
  struct Record {
    Array<Index> orders[2];
    Array<PivotState> states;
    Array<T> diagonal, subdiagonal, lines;
  };

  Index by_blocks(const SharedFront<T>& front, const PivotRules& rules);
  void finish_block(const SharedFront<T>& front, Index block, const Columns<T>* triangles);
  bool on_head(const SharedFront<T>& front, const PivotRules& rules);
  void eliminate(const SharedFront<T>& front, const PivotRules& rules, const Columns<T>* sides, Index rows, Index begin,
                 Index end);

  TrailingUpdate<T> trailing_;
  Array<T> workspace_, triangles_;
  Array<T> assembled_;  // the panels, for a second attempt
  Array<int> interchanges_;
  Record record_;
};

}  // namespace frond
