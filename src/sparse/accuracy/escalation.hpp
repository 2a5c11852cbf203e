#pragma once

#include "sparse/accuracy/checked_solve.hpp"

namespace frond {

// Factors, solves and answers questions for one pattern on one back end. All calls are made inside Backend::enter, with
// arrays in host memory or the back end's. The arguments of the constructor must outlive it.
template <class T> class Escalation {
 public:
  Escalation(Backend<T>& backend, const Pattern& pattern, const Settings& settings, Report& report);

  // Copies the values and finds their kind.
  void read(const T* values);
  // Plans for the values read, if any. Takes an analysis of the pattern alone, or null.
  void analyze(std::shared_ptr<const Analysis> analysis);
  std::shared_ptr<const Analysis> analysis() { return strategy_.analysis(); }
  // Plans again, before the first factorization of a matrix in double precision.
  void start_in_single_precision();
  const Factors<T>& factors() const { return factors_; }
  Values<T>& values() { return system_->values(); }

  void factor();
  // The calls below need it true.
  bool is_factored() const { return strategy_.is_factored(); }
  // At most solve_columns, of which the first is the caller's `first_column`.
  void solve(DenseView<const T> b, DenseView<T> x, Operation operation, Offset first_column, SolveReport& report);

  // These describe A rather than a matrix near it, and make better factors if that takes them.
  Offset rank_deficiency();
  // The null vectors of op(A) from number `first` on.
  void null_vectors(Operation operation, Offset first, DenseView<T> vectors);
  Inertia inertia();
  Determinant<T> determinant();
  double condition();
  double forward_error(DenseView<const T> b, DenseView<const T> x, Operation operation);

 private:
  template <class Work> auto reporting(Work work);
  bool has_plain_pivots();
  bool has_inexact_factors();
  void update_report();

  const Pattern& pattern_;
  const Settings& settings_;
  Report& report_;
  std::unique_ptr<System<T>> system_;
  Factors<T> factors_;
  Strategy<T> strategy_;
  RankSearch<T> rank_;
  CheckedSolve<T> solver_;
};

}  // namespace frond
