// A Schur complement by one partial factorization, which repeats that of A11 with the border of A around it.
#pragma once

#include "sparse/accuracy/checked_factorization.hpp"
#include "sparse/query/bordered_matrix.hpp"

namespace frond {

// s = -A21 A11^-1 A12, in host memory. `interior` has certified factors of A11, with an identity in place of A22, and
// the caller has entered its back end. Returns false if the factors do not fit the memory, or if a random combination
// of the columns misses the tolerance.
template <class T>
bool eliminate_interior(const BorderedMatrix<T>& a, CheckedFactorization<T>& interior, Backend<T>& backend,
                        DenseView<T> s);

}  // namespace frond
