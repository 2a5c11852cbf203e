// Vectors that are one register wide. They are the compiler's own, with its arithmetic and its comparisons.
#pragma once

#include "dense/host/simd/target.hpp"

namespace frond::simd {

template <class R, int bytes> struct VectorType {
  typedef R Type __attribute__((vector_size(bytes)));  // NOLINT(modernize-use-using): g++ would drop the attribute
};
template <class R, int bytes> using VectorOf = typename VectorType<R, bytes>::Type;

// The operations that have no operator which a class could overload.
template <class Isa, class R> struct OneRegister {
  using Vector = VectorOf<R, Isa::bytes>;

  template <class... Lanes> static Vector of_lanes(Lanes... lanes) { return Vector{lanes...}; }

  static Vector load(const void* from) {
    Vector v;
    std::memcpy(&v, from, sizeof v);
    return v;
  }
  static void store(void* to, Vector v) { std::memcpy(to, &v, sizeof v); }

  // Takes a in the lanes where the comparison held, and b in the others.
  template <class Mask> static Vector choose(Mask holds, Vector a, Vector b) { return holds ? a : b; }

  // Gives b in the lanes where either is NaN.
  static Vector larger(Vector a, Vector b) { return a > b ? a : b; }

  // Takes the lanes with these numbers, which count through a and then through b.
  template <int... lane> static Vector shuffle(Vector a, Vector b) { return __builtin_shufflevector(a, b, lane...); }
};

}  // namespace frond::simd
