// What the pivots tell about the matrix.
#pragma once

#include "sparse/matrix/values.hpp"
#include "sparse/numeric/factorization.hpp"

namespace frond {

// Of those that were not dropped, by pivot_size.
template <class T> Index count_pivots_under(const Pivots<T>& pivots, double size);

// Of the matrix as given, from the pivots of the scaled one.
template <class T>
Determinant<T> determinant_of(const Pivots<T>& pivots, Method method, const AssemblyTree& tree,
                              const EntrySizes& scales);

}  // namespace frond
