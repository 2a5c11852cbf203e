// The seam between the solver and a back end: a forest of fronts that factors and runs the two solve sweeps.
//
// It sees positions only, never rows of A, and works in its own scalar type F, which may be narrower than the
// matrix's. Where the factors live is its own affair. Pointers are in the back end's memory, and on a GPU the work is
// ordered on the context's stream. Real matrices use Method::ldlt, never ldlh.
#pragma once

#include <frond/matrix.hpp>
#include <vector>

#include "dense/pivots.hpp"
#include "dense/range.hpp"
#include "misc/scalar.hpp"
#include "sparse/symbolic/scatter.hpp"

namespace frond {

struct FactorStatus {
  Index not_positive = none;  // Cholesky: a position whose pivot was at most `tiny`. The factors are then useless.
  Index null = 0;
  Index failed = 0;
  double growth = 0;      // the largest rough magnitude in L and U (0 for Cholesky); infinite if one is not finite
  bool definite = false;  // LDL: every pivot was a positive 1x1
  double smallest_pivot = ordinary_pivot;  // by pivot_size, of those that were not dropped, if any is smaller
  Index negative = 0;                      // eigenvalues of D, if that is Hermitian
};

// Step by step, on the host. A front's steps are a permutation of its positions.
template <class F> struct Pivots {
  std::vector<Index> rows;     // the position of the row eliminated at each step
  std::vector<Index> columns;  // the same unless LU
  std::vector<PivotState> states;
  std::vector<F> diagonal;     // of D, or of U; for Cholesky, the square of L's. Zero where dropped.
  std::vector<F> subdiagonal;  // D(s + 1, s) at the first step of a pair, otherwise zero
};

// The most right-hand sides in one sweep.
constexpr Index sweep_columns = 32;

template <class F> class Factorization {
 public:
  virtual ~Factorization() = default;

  // Takes the scaled entries of A in the scatter's order. Allocates nothing, and returns when it is finished.
  virtual FactorStatus factor(const F* entries, const PivotRules& rules) = 0;
  virtual Pivots<F> pivots() const = 0;

  // Together these solve in place with the permuted matrix. Position p of column c is x[p * columns + c]. Dropped
  // unknowns come out as zero. `transposed` is for LU alone, and does not conjugate. Between the sweeps the unfactored
  // positions hold their condensed right-hand side, which the caller replaces with their solution; the meaning of
  // the other positions is the back end's own.
  virtual void forward(F* x, Index columns, bool transposed) = 0;
  virtual void backward(F* x, Index columns, bool transposed) = 0;

  // Copies part of what a root adds to the unfactored positions, numbered as its update rows are, to a column-major
  // array in host memory or the back end's. Where symmetric, only what is on or under the diagonal has meaning.
  virtual void copy_update(Index root, Range rows, Range columns, F* to) const = 0;
};

}  // namespace frond
