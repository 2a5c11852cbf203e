// One factorization of a problem by a back end, seen in double complex numbers whatever its scalar type.
#pragma once

#include "numeric/conformance.hpp"
#include "numeric/problems.hpp"

namespace frond::test {

class Trial {
 public:
  // The problem's values are read at each factorization.
  Trial(const Subject& subject, const Problem& problem);

  FactorStatus factor(const PivotRules& rules);
  const Pivots<Number>& pivots() const { return pivots_; }
  Index count(PivotState state) const;

  // Solves for seeded right-hand sides and checks the residual, in the matrix without its dropped pivots.
  // Where positions stay unfactored, this checks the roots' updates and the condensed rows too.
  std::vector<Number> check_solve(Index columns, bool transposed = false);

 private:
  // The calls of a Factorization, converted.
  struct Calls {
    std::function<FactorStatus(const std::vector<Number>&, const PivotRules&)> factor;
    std::function<Pivots<Number>()> pivots;
    std::function<void(std::vector<Number>&, Index columns, bool transposed, bool forward)> sweep;
    std::function<void(Index root, std::vector<Number>&)> copy_update;
  };

  struct Entry {
    Index row, column;  // as positions
    Number value;
  };

  template <class F> Calls calls_of(const Subject& subject) const;
  void check_pivots(const PivotRules& rules) const;
  void list_entries();

  const Problem& problem_;
  SymbolicFactorization symbolic_;
  AssemblyMap assembly_map_;
  Calls calls_;
  FactorStatus status_;
  Pivots<Number> pivots_;
  std::vector<Entry> entries_;  // of the matrix that the factors stand for, less the roots' updates
};

}  // namespace frond::test
