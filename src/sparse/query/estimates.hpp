// The condition number and the forward error, by the norm estimator of Hager (1984) and Higham (1988).
#pragma once

#include "sparse/accuracy/refinement.hpp"

namespace frond {

// For the factors of a matrix that is not singular.
template <class T> class Estimates {
 public:
  Estimates(System<T>& system, Factors<T>& factors, const Pattern& pattern, int threads);

  double condition();
  // || |op(A)^-1| (|r| + roundoff (|A| |x| + |b|)) || / ||x||, after Arioli, Demmel and Duff (1989). One estimate
  // covers all the columns, which are in host memory or the back end's.
  double forward_error(DenseView<const T> b, DenseView<const T> x, Operation operation);

 private:
  // |op(A)| v
  Array<double> absolute_product(const Array<double>& v, Operation operation) const;
  // || op(A)^-1 diag(weights) || in the maximum norm.
  double inverse_norm(const Array<double>& weights, Operation operation);
  void solve(Array<T>& v, Operation operation, bool conjugated);

  System<T>& system_;
  Factors<T>& factors_;
  const Pattern& pattern_;
  int threads_;
  EntrySizes entries_;
  Refinement<T> solver_;
};

}  // namespace frond
