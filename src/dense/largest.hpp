#pragma once

#include "misc/scalar.hpp"

namespace frond {

// Returns the largest rough magnitude among the entries, or infinity if one of them is not finite.
template <class T> double largest_of(const T* entries, Index count) {
  Real<T> largest = 0;
  Real<T> poison = 0;  // becomes NaN after an entry that is not finite
#pragma omp simd reduction(max : largest) reduction(+ : poison)
  for (Index i = 0; i < count; ++i) {
    const Real<T> size = rough_magnitude(entries[i]);
    largest = size > largest ? size : largest;
    poison += size * 0;
  }
  return poison == 0 ? largest : HUGE_VAL;
}

}  // namespace frond
