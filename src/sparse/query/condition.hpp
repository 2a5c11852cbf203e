// The condition number and the forward error, by the norm estimator of Hager (1984) and Higham (1988). Both are
// infinite for a singular matrix.
#pragma once

#include "sparse/accuracy/checked_factorization.hpp"

namespace frond {

template <class T> double condition_of(CheckedFactorization<T>& a);

// Returns || |op(A)^-1| (|r| + roundoff (|A| |x| + |b|)) || / ||x||, after Arioli, Demmel and Duff (1989). One estimate
// covers all the columns, which are in host memory or the system's.
template <class T>
double forward_error_of(CheckedFactorization<T>& a, DenseView<const T> b, DenseView<const T> x, Operation operation);

}  // namespace frond
