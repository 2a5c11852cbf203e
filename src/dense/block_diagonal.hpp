// The factor D of L D M^T, whose blocks are the 1x1 and 2x2 pivots, and what is learned from it.
#pragma once

#include <algorithm>

#include "dense/range.hpp"
#include "dense/threshold_pivoting.hpp"

namespace frond {

// A view of D or of its inverse, with an entry in each array for each step.
template <class F> struct BlockDiagonal {
  PivotState* states;
  F* diagonal;     // zero where a pivot is dropped
  F* subdiagonal;  // read only at the first step of a pair

  // Returns the part that begins with a step, which must not be the second of a pair.
  BlockDiagonal from(Index step) const { return {states + step, diagonal + step, subdiagonal + step}; }
};

// Inverts the pivots of some steps, which split no pair. The two views share their states.
template <class F>
void invert_pivots(const BlockDiagonal<F>& d, Range steps, bool hermitian, const BlockDiagonal<F>& inverse) {
  for (Index j = steps.begin; j < steps.end; ++j) {
    const PivotState state = d.states[j];
    if (state == PivotState::pair_first) {
      const PairInverse<F> pair(d.diagonal[j], d.subdiagonal[j], d.diagonal[j + 1], hermitian);
      inverse.diagonal[j] = pair.first;
      inverse.subdiagonal[j] = pair.below;
      inverse.diagonal[j + 1] = pair.second;
    } else if (state != PivotState::pair_second) {
      inverse.diagonal[j] = is_dropped(state) ? F(0) : F(1) / d.diagonal[j];
    }
  }
}

template <class F> bool is_positive(F pivot) { return real_part(pivot) > 0 && pivot == F(real_part(pivot)); }

// What is measured in part of the factors. Magnitudes are rough ones, and are infinite if an entry is not finite.
struct FactorStatistics {
  double multiplier = 0;                   // the largest magnitude in L
  double entry = 0;                        // the largest magnitude in D M^T
  bool definite = true;                    // whether every pivot is a positive 1x1
  double smallest_pivot = ordinary_pivot;  // the least pivot_size, if any is smaller
  Index negative = 0;                      // the count of negative eigenvalues of D

  void include(const FactorStatistics& other) {
    multiplier = std::max(multiplier, other.multiplier);
    entry = std::max(entry, other.entry);
    definite = definite && other.definite;
    smallest_pivot = std::min(smallest_pivot, other.smallest_pivot);
    negative += other.negative;
  }
};

// The result of eliminating some pivots. Threads and ranks each gather their own, and these are merged at the end.
struct EliminationOutcome {
  FactorStatistics statistics;
  Index not_positive = none;  // the step at which Cholesky failed
  Index null = 0;             // the count of steps in PivotState::null
  Index failed = 0;           // the count of steps in PivotState::failed
  bool pivoted = false;       // false if all the pivots are 1x1 and were taken in their given order

  // Merges all but `not_positive`, which has a meaning only in its own front.
  void include(const EliminationOutcome& other) {
    statistics.include(other.statistics);
    pivoted = pivoted || other.pivoted;
    null += other.null;
    failed += other.failed;
  }

  // Counts step j of D, given the largest magnitudes in its column of L and in its row of D M^T.
  template <class F> void include_step(const BlockDiagonal<F>& d, Index j, double multiplier, double entry) {
    const PivotState state = d.states[j];
    null += state == PivotState::null;
    failed += state == PivotState::failed;
    statistics.include({multiplier, entry, state == PivotState::single && is_positive(d.diagonal[j]),
                        pivot_size(state, d.diagonal[j], d.subdiagonal + j, d.diagonal + j + 1),
                        negative_eigenvalues(state, d.diagonal[j], d.subdiagonal + j, d.diagonal + j + 1)});
  }

  // Tells whether pivots that were chosen inside diagonal blocks pass the test against their whole columns too.
  bool is_stable(const PivotRules& rules) const {
    return null + failed == 0 && statistics.multiplier * rules.threshold <= 1;
  }
};

}  // namespace frond
