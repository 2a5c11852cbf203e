// Vectors that are two registers wide, for an instruction set with many short ones. The compiler's own vectors of that
// size would live in memory, and be shuffled lane by lane.
#pragma once

#include "dense/host/simd/one_register.hpp"

namespace frond::simd {

// Has the operators of the compiler's vectors that the kernels use.
template <class Half> struct Halves {
  using Lane = std::remove_reference_t<decltype(std::declval<Half&>()[0])>;
  using Mask = decltype(Half{} > Half{});
  static constexpr int half_lanes = sizeof(Half) / sizeof(Lane);

  Half low, high;

  Halves() = default;
  Halves(Half first, Half second) : low(first), high(second) {}
  // Keeps the bits, as a cast between the compiler's vectors does.
  template <class Other> explicit Halves(Halves<Other> v) : low(Half(v.low)), high(Half(v.high)) {}

  Lane operator[](int lane) const { return lane < half_lanes ? low[lane] : high[lane - half_lanes]; }

  friend Halves operator-(Halves a) { return {-a.low, -a.high}; }
  friend Halves operator+(Halves a, Halves b) { return {a.low + b.low, a.high + b.high}; }
  friend Halves operator-(Halves a, Halves b) { return {a.low - b.low, a.high - b.high}; }
  friend Halves operator*(Halves a, Halves b) { return {a.low * b.low, a.high * b.high}; }
  friend Halves operator+(Halves a, Lane x) { return {a.low + x, a.high + x}; }
  friend Halves operator*(Halves a, Lane x) { return {a.low * x, a.high * x}; }
  friend void operator+=(Halves& a, Halves b) { a = a + b; }
  friend void operator-=(Halves& a, Halves b) { a = a - b; }
  friend Halves<Mask> operator>(Halves a, Lane x) { return {a.low > x, a.high > x}; }
  friend Halves<Mask> operator==(Halves a, Lane x) { return {a.low == x, a.high == x}; }
};

// Has the operations of OneRegister. Isa::Half describes one of the registers.
template <class Isa, class R> class TwoRegisters {
  using One = OneRegister<typename Isa::Half, R>;
  using Half = typename One::Vector;

 public:
  using Vector = Halves<Half>;

  template <class... Lanes> static Vector of_lanes(Lanes... lanes) {
    const R values[] = {lanes...};
    return load(values);
  }

  static Vector load(const void* from) {
    return {One::load(from), One::load(static_cast<const char*>(from) + sizeof(Half))};
  }
  static void store(void* to, Vector v) {
    One::store(to, v.low);
    One::store(static_cast<char*>(to) + sizeof(Half), v.high);
  }

  static Vector choose(Halves<typename Vector::Mask> holds, Vector a, Vector b) {
    return {One::choose(holds.low, a.low, b.low), One::choose(holds.high, a.high, b.high)};
  }

  static Vector larger(Vector a, Vector b) { return {One::larger(a.low, b.low), One::larger(a.high, b.high)}; }

  template <int... lane> static Vector shuffle(Vector a, Vector b) {
    constexpr std::array numbers{lane...};
    const Half sources[] = {a.low, a.high, b.low, b.high};
    return {shuffle_half<numbers, 0>(sources, HalfLanes()), shuffle_half<numbers, width>(sources, HalfLanes())};
  }

 private:
  static constexpr int width = Vector::half_lanes;
  using HalfLanes = std::make_integer_sequence<int, width>;

  // One instruction reads two registers: those that hold the first and the last of the lanes that it is to give.
  template <auto numbers, int start, int... i>
  static Half shuffle_half(const Half (&sources)[4], std::integer_sequence<int, i...> /*lanes*/) {
    constexpr int first = numbers[start] / width;
    constexpr int last = numbers[start + width - 1] / width;
    static_assert(((numbers[start + i] / width == first || numbers[start + i] / width == last) && ...));
    return One::template shuffle<(numbers[start + i] % width + (numbers[start + i] / width == first ? 0 : width))...>(
        sources[first], sources[last]);
  }
};

}  // namespace frond::simd
