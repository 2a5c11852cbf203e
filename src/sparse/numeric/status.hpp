// How the results of eliminations become the status of a factorization.
#pragma once

#include "dense/block_diagonal.hpp"
#include "sparse/numeric/factorization.hpp"

namespace frond {

// Returns the status of the fronts whose outcomes have been merged. `not_positive` is a position, or `none`.
inline FactorStatus status_of(const EliminationOutcome& outcome, Method method, Index not_positive) {
  const FactorStatistics& measured = outcome.statistics;
  const bool is_ldl = method == Method::ldlt || method == Method::ldlh;
  constexpr double diagonal_of_l = 1;
  return {.not_positive = not_positive,
          .null = outcome.null,
          .failed = outcome.failed,
          .growth = method == Method::cholesky ? 0 : std::max({measured.multiplier, measured.entry, diagonal_of_l}),
          .definite = is_ldl && measured.definite,
          .smallest_pivot = measured.smallest_pivot,
          .negative = measured.negative};
}

// Returns the lower of two positions, either of which may be `none`.
inline Index first_position_of(Index a, Index b) { return a == none || b == none ? std::max(a, b) : std::min(a, b); }

// Returns the status of two sets of fronts together. Of the pivots that are not positive it keeps the first, whose
// descendants are all sound.
inline FactorStatus merged(const FactorStatus& a, const FactorStatus& b) {
  return {.not_positive = first_position_of(a.not_positive, b.not_positive),
          .null = a.null + b.null,
          .failed = a.failed + b.failed,
          .growth = std::max(a.growth, b.growth),
          .definite = a.definite && b.definite,
          .smallest_pivot = std::min(a.smallest_pivot, b.smallest_pivot),
          .negative = a.negative + b.negative};
}

}  // namespace frond
