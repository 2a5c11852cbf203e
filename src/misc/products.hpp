// The inner loop of a sparse matrix times several vectors, written with explicit vector types.
#pragma once

#include <cstring>

#include "misc/scalar.hpp"

namespace frond {

// Accumulates factor * run[0 .. Width) in double precision. Compilers do not keep the sums of a plain loop over the run
// in vector registers.
template <class T, int Width> class Products {
 public:
  Products() {
#pragma GCC unroll 16
    for (int v = 0; v < vectors; ++v) {
      by_real_[v] = Vector{};
      by_imaginary_[v] = Vector{};
    }
  }

  void add(T factor, const T* run) {
#pragma GCC unroll 16
    for (int v = 0; v < vectors; ++v) {
      InputVector input;
      std::memcpy(&input, reinterpret_cast<const Real<T>*>(run) + v * lanes, sizeof(input));
      const Vector values = __builtin_convertvector(input, Vector);
      by_real_[v] += double(real_part(factor)) * values;
      if constexpr (is_complex<T>) by_imaginary_[v] += double(factor.im) * values;
    }
  }

  // Adds the Width accumulated values to `sums`.
  void add_to(Wide<T>* sums) const {
#pragma GCC unroll 16
    for (int v = 0; v < vectors; ++v) {
      double* place = reinterpret_cast<double*>(sums) + v * lanes;
      Vector sum;
      std::memcpy(&sum, place, sizeof(sum));
      sum += by_real_[v];
      if constexpr (is_complex<T>)
        sum += Vector{-by_imaginary_[v][1], by_imaginary_[v][0], -by_imaginary_[v][3], by_imaginary_[v][2]};
      std::memcpy(place, &sum, sizeof(sum));
    }
  }

 private:
  static constexpr int lanes = 4;
  static constexpr int vectors = Width * (is_complex<T> ? 2 : 1) / lanes;
  using Vector [[gnu::vector_size(lanes * sizeof(double))]] = double;
  using InputVector [[gnu::vector_size(lanes * sizeof(Real<T>))]] = Real<T>;

  Vector by_real_[vectors];       // the runs times the real parts of their factors
  Vector by_imaginary_[vectors];  // the runs times the imaginary parts
};

}  // namespace frond
