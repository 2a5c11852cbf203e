// One column of a strip in a vector, with the real and imaginary parts of complex numbers interleaved.
//
// An instruction set gives the size of its vectors, the Registers that hold one, the shape of the product that fills
// all its registers, and two functions:
// - The i-th 32-bit word of select(low, high, choice) is word choice[i] of the two vectors, or zero for a choice of -1.
// - count_into(filled, first) is the choice that spreads the words from `first` on over the bits set in `filled`.
#pragma once

#include "dense/host/simd/one_register.hpp"

namespace frond::simd {

// Implements count_into for instruction sets with few enough words to list every choice. It gives the choice from word
// `start` on.
template <class Isa, class Words = typename Isa::Words>
Words count_by_table(unsigned filled, int first, int start = 0) {
  Words choice;
  std::memcpy(&choice, &spreadings[filled][start], sizeof choice);
  return (choice + first) | (choice < 0);
}

template <class Isa, class F> struct Simd : Isa::template Registers<Real<F>> {
  using R = Real<F>;
  using Registers = typename Isa::template Registers<R>;
  using Vector = typename Registers::Vector;
  static constexpr int parts = is_complex<F> ? 2 : 1;
  static constexpr int lanes = Isa::bytes / sizeof(R);
  static constexpr Offset height = lanes / parts;

  static F entry(Vector v, int row) {
    if constexpr (is_complex<F>)
      return {v[2 * row], v[2 * row + 1]};
    else
      return v[row];
  }

  // v * i, or v * -i.
  static Vector turned(Vector v, bool backwards) {
    const Vector signs = alternating(Lanes());
    return exchange_parts(v, Lanes()) * (backwards ? -signs : signs);
  }

  // v * x, or v * conj(x).
  static Vector times(Vector v, F x, bool conjugate = false) {
    if constexpr (is_complex<F>)
      return v * x.re + turned(v, conjugate) * x.im;
    else
      return v * x;
  }

  // sum - v * x, or sum - v * conj(x), in fused operations.
  static Vector minus_product(Vector sum, Vector v, F x, bool conjugate = false) {
    if constexpr (is_complex<F>)
      return sum - v * x.re - turned(v, conjugate) * x.im;
    else
      return sum - v * x;
  }

  // The product of each row of v with the same row of x.
  static Vector times_each(Vector v, Vector x) {
    if constexpr (is_complex<F>)
      return v * repeat_part<0>(x, Lanes()) +
             exchange_parts(v, Lanes()) * (repeat_part<1>(x, Lanes()) * alternating(Lanes()));
    else
      return v * x;
  }

  static Vector conjugated(Vector v) { return is_complex<F> ? v * -alternating(Lanes()) : v; }

  static Vector rough_magnitudes(Vector v) {
    const Vector size = Registers::larger(v, -v);
    return is_complex<F> ? size + exchange_parts(size, Lanes()) : size;
  }

  // Zeroes the rows up to and including `row`.
  static Vector below(Vector v, Index row) { return Registers::choose(row_numbers(Lanes()) > R(row), v, Vector{}); }

  // A perfect shuffle, repeated log2(height) times, transposes.
  [[gnu::always_inline]] static void transpose(Vector (&square)[height]) {
    FROND_UNROLL
    for (int done = 1; done < height; done *= 2) {
      Vector next[height];
      FROND_UNROLL
      for (int j = 0; j < height; ++j)
        next[j] = j % 2 ? zip<1>(square[j / 2], square[(j + height) / 2], Lanes())
                        : zip<0>(square[j / 2], square[(j + height) / 2], Lanes());
      FROND_UNROLL
      for (int j = 0; j < height; ++j) square[j] = next[j];
    }
  }

  // Row j of the result is the sum of columns[j], which are overwritten.
  [[gnu::always_inline]] static Vector sum_each(Vector (&columns)[height]) {
    FROND_UNROLL
    for (int half = height / 2; half > 0; half /= 2) {
      FROND_UNROLL
      for (int j = 0; j < half; ++j)
        columns[j] = zip<0>(columns[j], columns[j + half], Lanes()) + zip<1>(columns[j], columns[j + half], Lanes());
    }
    return columns[0];
  }

 private:
  using Lanes = std::make_integer_sequence<int, lanes>;

  template <int... i> static Vector alternating(std::integer_sequence<int, i...> /*lanes*/) {
    return Registers::of_lanes(R(i % 2 ? 1 : -1)...);
  }
  template <int... i> static Vector row_numbers(std::integer_sequence<int, i...> /*lanes*/) {
    return Registers::of_lanes(R(int{i / parts})...);
  }
  template <int... i> static Vector exchange_parts(Vector v, std::integer_sequence<int, i...> /*lanes*/) {
    return Registers::template shuffle<(i ^ 1)...>(v, v);
  }
  template <int part, int... i> static Vector repeat_part(Vector v, std::integer_sequence<int, i...> /*lanes*/) {
    return Registers::template shuffle<(i / 2 * 2 + part)...>(v, v);
  }
  // Takes rows in turn from the same half of a and of b.
  template <int half, int... i> static Vector zip(Vector a, Vector b, std::integer_sequence<int, i...> /*lanes*/) {
    return Registers::template shuffle<(i / parts % 2 * lanes + (half * height + i / parts) / 2 * parts +
                                        i % parts)...>(a, b);
  }
};

}  // namespace frond::simd
