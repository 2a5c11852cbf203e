// The rank and the null spaces of A itself, rather than of a matrix near it. They may take better factors.
#pragma once

#include "sparse/accuracy/checked_factorization.hpp"

namespace frond {

// Whether the pivots alone show that A is nonsingular, and give its inertia and determinant.
template <class T> bool has_plain_pivots(CheckedFactorization<T>& a);

template <class T> Offset rank_deficiency_of(CheckedFactorization<T>& a);

// Writes at most solve_columns null vectors of op(A), from number `first` on. The rank must have been found.
template <class T>
void write_null_vectors(CheckedFactorization<T>& a, Operation operation, Offset first, DenseView<T> vectors);

}  // namespace frond
