// Quick ways to see that a matrix is far from singular: by its pivots, and by a few solves.
#pragma once

#include "sparse/numeric/factors.hpp"

namespace frond {

// Whether roundoff, summed over n rows of such different sizes, could have left the smallest pivot in place of a zero.
inline bool may_hide_null_pivot(const FactorStatus& status, double roundoff, Index n, double scale_spread) {
  return status.null > 0 || status.smallest_pivot <= 16 * roundoff * n * scale_spread * std::max(status.growth, 1.0);
}

struct Probe {
  bool is_nonsingular = false;  // false proves nothing
  double residual = HUGE_VAL;   // what the factors leave of a random right-hand side, relative to it
};

// If A is singular within two roundoffs of its entries, with the left null vector u, then for any b and x
// |u^H b| <= |u|^T (|b - A x| + 2 eps |A| |x|). This shows the right side to be too small for that, first for a random
// b and, if that is not enough, after a step of inverse iteration has turned b towards u.
template <class T> Probe probe_factors(System<T>& system, Factors<T>& factors);

}  // namespace frond
