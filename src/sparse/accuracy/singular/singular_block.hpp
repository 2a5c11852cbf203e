#pragma once

#include "sparse/accuracy/refinement.hpp"
#include "sparse/accuracy/singular/rank_search.hpp"

namespace frond {

// A block of equations whose matrix may be singular, brought to the host with the solution that it has so far. The
// arguments of the constructor must outlive it.
template <class T> class SingularBlock {
 public:
  // What leaving out a part of b came to, in the worst column.
  struct Projection {
    Share share;
    bool is_allowed = true, has_converged = true;
  };

  SingularBlock(System<T>& system, Factors<T>& factors, RankSearch<T>& rank, Refinement<T>& refinement,
                const Equations<T>& equations);

  // Returns the worst doubt of any column.
  InconsistencyBound inconsistency_bound() const { return inconsistency_bound_; }

  // The most by which x misses a value that a penalty beyond the precision prescribes, relative to that value.
  double miss_of_penalties(const Pattern& pattern) const;

  // The null spaces must be known. Solves again for the part of b in the range and, if that is allowed and
  // has converged, makes the result the refinement's. With `is_accurate`, a column that no null vector swamps stays as
  // it is. `is_patient` is as for LeastSquares.
  Projection project(DenseView<T> solution, bool is_accurate, bool is_patient, SolveReport& report);

 private:
  using Vector = HostVector<Wide<T>>;

  // The rows of the vectors on this rank.
  Index own_rows() const { return factors_.comm().is_first() ? factors_.n() : 0; }
  std::vector<Vector> fetch(const T* block, const Array<Index>* order) const;
  const Array<Index>& order(bool of_equations) const;
  const Array<double>& scales(bool of_equations) const;

  System<T>& system_;
  Factors<T>& factors_;
  RankSearch<T>& rank_search_;
  Refinement<T>& refinement_;
  Equations<T> equations_;
  std::vector<Vector> b_, x_;  // equilibrated
  Array<T> in_range_;          // the right-hand sides that the refinement has after a projection
  InconsistencyBound inconsistency_bound_;
};

}  // namespace frond
