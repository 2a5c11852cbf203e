// What is asked of the pivots of a partial factorization, and what became of them.
#pragma once

#include <cstdint>
#include <frond/report.hpp>

#include "misc/scalar.hpp"

namespace frond {

// The rules assume a matrix that is scaled so that the largest entry of each row is near one. Cholesky uses only
// `tiny`.
struct PivotRules {
  // False: pivots are sought and tested inside diagonal blocks, which is fast and never fails, but may grow.
  // True: they are sought among all the pivot rows of a front and tested against its whole columns.
  bool whole_front = false;
  double threshold = 0.01;  // the least ratio of a pivot to the rest of its column; at most 0.5
  double tiny = 0;          // entries up to this size are never pivots
  double replacement = 0;   // if not zero, it stands in for each null pivot, which is then not dropped
  bool repeatable = false;  // the factors must not depend on what earlier factorizations met
};

// A dropped pivot takes its row and column out of the system: the factors are those of the matrix without them.
enum class PivotState : std::uint8_t {
  single,       // a 1x1 pivot
  pair_first,   // the first step of a 2x2 pivot, or "pair"
  pair_second,  // the second step of a pair
  null,         // dropped: its row and column were tiny as far as they were tested
  failed,       // dropped: too small for its column, and to be delayed. Only with whole_front, and not in a dense root.
};

FROND_HOST_DEVICE constexpr bool is_dropped(PivotState state) { return state >= PivotState::null; }
FROND_HOST_DEVICE constexpr bool is_hermitian(Method method) {
  return method == Method::cholesky || method == Method::ldlh;
}

// Back ends report the smallest pivot only under this size, which spares most pivots the bookkeeping.
constexpr float ordinary_pivot = 0.0625;

// Returns the smallest singular value of the pivot that begins at step s, within a small factor. It takes D(s, s), and
// the addresses of D(s + 1, s) and D(s + 1, s + 1), which are read only for a pair.
template <class T> FROND_HOST_DEVICE float pivot_size(PivotState state, T diagonal, const T* below, const T* next) {
  if (state == PivotState::single) return float(rough_magnitude(diagonal));
  if (state != PivotState::pair_first) return ordinary_pivot;
  // The determinant of a pair does not cancel.
  const double first = rough_magnitude(diagonal);
  const double across = rough_magnitude(*below);
  const double second = rough_magnitude(*next);
  return float(std::fmax(first * second, across * across) / std::fmax(across, std::fmax(first, second)));
}

// Counts the negative eigenvalues of a Hermitian pivot. The arguments are those of pivot_size.
template <class T>
FROND_HOST_DEVICE int negative_eigenvalues(PivotState state, T diagonal, const T* below, const T* next) {
  if (state == PivotState::single) return real_part(diagonal) < 0;
  if (state != PivotState::pair_first) return 0;
  const double across = magnitude(Wide<T>(*below));
  const bool is_indefinite = real_part(diagonal) / across * (real_part(*next) / across) < 1;
  if (is_indefinite) return 1;
  return real_part(diagonal) < 0 ? 2 : 0;
}

}  // namespace frond
