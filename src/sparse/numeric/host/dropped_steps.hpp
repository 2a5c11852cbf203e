// The rows of dropped steps.
//
// When a pivot is dropped, its row already has entries in the columns of earlier steps. They stay in the panels, where
// they do no harm: the pivot's column is zero, and so is its entry of D^-1. The factors as Factorization shows them
// have a unit row there, so a view of a front, and the result of a forward solve, are corrected from this list.
#pragma once

#include <algorithm>
#include <vector>

#include "sparse/numeric/host/factor_memory.hpp"

namespace frond {

template <class F> class DroppedSteps {
 public:
  void clear() {
    for (std::vector<Step>& steps : by_position_) steps.clear();
  }

  // Lists the dropped steps of a finished factorization.
  void find(const FactorMemory<F>& memory) {
    const SymbolicFactorization& symbolic = memory.symbolic();
    for (int side = 0; side < sides_of(memory.method()); ++side) {
      std::vector<Step>& steps = by_position_[side];
      for (Index front = 0; front < symbolic.fronts(); ++front) {
        if (!memory.is_pivoted(front)) continue;
        const Index first = symbolic.tree.first_pivot[front];
        const PivotState* states = memory.d(front).states;
        const Index* order = memory.order(front, side);
        for (Index j = 0; j < symbolic.pivots(front); ++j)
          if (is_dropped(states[j])) steps.push_back({first + j, first + order[j]});
      }
      std::ranges::sort(steps, {}, &Step::position);
    }
  }

  // Whether the row at a position was dropped or, on side 1, the column.
  bool contains(int side, Index position) const {
    return std::ranges::binary_search(by_position_[side], position, {}, &Step::position);
  }

  // Calls solve(), which is a forward solve with one side on x, and makes it pass the dropped rows through unchanged.
  template <class Solve> void pass_through(int side, F* x, Offset columns, const Solve& solve) {
    saved_rows_.clear();
    for (const Step& step : by_position_[side]) {
      const F* row = x + step.position * columns;
      saved_rows_.insert(saved_rows_.end(), row, row + columns);
    }
    solve();
    const F* saved = saved_rows_.data();
    for (const Step& step : by_position_[side]) {
      std::copy_n(saved, columns, x + step.number * columns);
      saved += columns;
    }
  }

 private:
  struct Step {
    Index number;
    Index position;  // where its row, or its column, was before pivoting
  };

  std::vector<Step> by_position_[2];  // one list for each side
  std::vector<F> saved_rows_;
};

}  // namespace frond
