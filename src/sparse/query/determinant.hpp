// The determinant, from factors that are accurate enough to give it.
#pragma once

#include "sparse/accuracy/checked_factorization.hpp"

namespace frond {

template <class T> Determinant<T> determinant_of(CheckedFactorization<T>& a);

}  // namespace frond
