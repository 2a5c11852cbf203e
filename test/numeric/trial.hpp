// One factorization of a problem by a back end, seen in double complex numbers whatever its scalar type.
#pragma once

#include "numeric/conformance.hpp"
#include "numeric/explicit_factors.hpp"

namespace frond::test {

// Columns of right-hand sides or of solutions. Row p of column c is element p * columns + c.
using Vectors = std::vector<Number>;

class Trial {
 public:
  // Each factorization reads the values that the problem has then.
  Trial(const Subject& subject, const Problem& problem);

  FactorStatus factor(const PivotRules& rules);
  const Pivots<Number>& pivots() const { return pivots_; }
  Index count(PivotState state) const;
  ExplicitFactors explicit_factors() const;

  Vectors random_vectors(Index columns, unsigned seed) const;
  Vectors forward(const Vectors& x, bool transposed = false) const;
  Vectors backward(const Vectors& x, bool transposed = false) const;

  // The checks below take seeded vectors, and leave out the rows and columns of dropped pivots.

  // Checks that L and M are unit lower triangular, and that L D M^T = P A Q less the roots' update matrices.
  void check_product(const ExplicitFactors& factors) const;
  // Checks that `forward` solves L y = P b, and that `backward` solves D M^T Q^T x = y for another y.
  void check_triangular_solves(ExplicitFactors factors, Index columns, bool transposed) const;
  // Checks the residual of a whole solve, and returns the solution. Where positions stay unfactored, this checks the
  // roots' update matrices and the condensed rows too.
  Vectors check_solve(Index columns, bool transposed = false) const;

 private:
  // The methods of a Factorization, with its scalars converted.
  struct Converted {
    std::function<FactorStatus(const std::vector<Number>&, const PivotRules&)> factor;
    std::function<Pivots<Number>()> pivots;
    std::function<FrontFactors<Number>(Index front)> front;
    std::function<Vectors(const Vectors&, Index columns, bool transposed)> forward, backward;
    std::function<std::vector<Number>(Index root, Index order)> update_matrix;
  };

  template <class F> Converted make_converted(const Subject& subject) const;
  void check_pivots(const PivotRules& rules) const;
  void list_entries();
  double tolerance() const;

  const Problem& problem_;
  SymbolicFactorization symbolic_;
  AssemblyMap assembly_map_;
  Converted factorization_;
  FactorStatus status_;
  Pivots<Number> pivots_;
  Triplets entries_;  // by position: the matrix that the factors stand for, less the roots' update matrices
};

}  // namespace frond::test
