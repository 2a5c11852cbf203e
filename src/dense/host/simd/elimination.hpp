// Elimination without pivoting, left-looking, a strip's height of columns at a time. A strip holds X = L D until all
// its columns in the block are known, and is only then divided by D.
#pragma once

#include "dense/host/simd/product.hpp"
#include "dense/host/simd/triangle.hpp"

namespace frond::simd {

template <class Isa, class F> class StripElimination {
 public:
  static Index eliminate(const HostFront<F>& front, Range block, Real<F> tiny, FactorStatistics& statistics) {
    GrowthTracker tracker[2];
    for (Index column = block.begin; column < block.end; column += height) {
      const Range strip{column, column + height};
      const Range earlier = without_padding({block.begin, column});
      if (!earlier.empty()) {
        for (int side = 0; side < front.sides(); ++side) scale_by_inverse(front, side, strip, earlier, tracker[side]);
        for (int side = 0; side < front.sides(); ++side)
          P::subtract_product(front.panel[side], {strip, strip}, front, side, earlier, false);
      }
      const Index reached = eliminate_square(front, column, tiny, tracker, statistics);
      if (reached < strip.end) return reached;
      for (int side = 0; side < front.sides(); ++side) substitute(front, side, {strip.end, block.end}, column, earlier);
    }
    for (int side = 0; side < front.sides(); ++side) tracker[side].report(front, side, statistics);
    return block.end;
  }

  static void eliminate_below(const HostFront<F>& front, int side, Tile tile, FactorStatistics& statistics) {
    GrowthTracker tracker;
    // A group has few enough rows to stay in the nearest caches for the whole of their elimination.
    constexpr Index group = 2 * Isa::product_strips * height;
    for (Index row = tile.rows.begin; row < tile.rows.end; row += group) {
      const Range rows{row, std::min(row + group, tile.rows.end)};
      for (Index column = tile.columns.begin; column < tile.columns.end; column += height)
        substitute(front, side, rows, column, without_padding({tile.columns.begin, column}));
      scale_by_inverse(front, side, rows, without_padding(tile.columns), tracker);
    }
    tracker.report(front, side, statistics);
  }

 private:
  using S = Simd<Isa, F>;
  using P = StripProducts<Isa, F>;
  using Vector = typename S::Vector;
  static constexpr Index height = S::height;

  // Tracks the largest entries of one side, before and after the division by D.
  struct GrowthTracker {
    Vector entries{}, multipliers{};
    Vector poison{};  // zero, or NaN after anything that is not finite

    void operator()(Vector entry, Vector multiplier) {
      const Vector entry_size = S::rough_magnitudes(entry);
      const Vector multiplier_size = S::rough_magnitudes(multiplier);
      entries = S::larger(entry_size, entries);
      multipliers = S::larger(multiplier_size, multipliers);
      poison += multiplier * Real<F>(0);
    }

    void report(const HostFront<F>& front, int side, FactorStatistics& statistics) const {
      if (front.method == Method::cholesky) return;
      if (side == 0) statistics.multiplier = std::max(statistics.multiplier, largest(multipliers));
      if (side == front.other(0)) statistics.entry = std::max(statistics.entry, largest(entries));
    }

    double largest(Vector sizes) const {
      sizes = S::choose(poison == 0, sizes, Vector{} + std::numeric_limits<Real<F>>::infinity());
      Real<F> size = 0;
      FROND_UNROLL
      for (int lane = 0; lane < S::lanes; ++lane) size = std::max(size, Real<F>(sizes[lane]));
      return size;
    }
  };

  // side(rows, steps) = X(rows, steps) D^-1
  static void scale_by_inverse(const HostFront<F>& front, int side, Range rows, Range steps, GrowthTracker& tracker) {
    GrowthTracker in_registers = tracker;
    for (Index row = rows.begin; row < rows.end; row += height) {
      F* strip = front.panel[side].at(row, steps.begin);
      P::times_diagonal(strip, strip, steps, front.inverse, front.conjugates(), in_registers);
    }
    tracker = in_registers;
  }

  // X(rows, column...) = (A - X(rows, earlier) M(column..., earlier)^T) M(column..., column...)^-T
  static void substitute(const HostFront<F>& front, int side, Range rows, Index column, Range earlier) {
    if (rows.empty()) return;
    const Strips<F>& x = front.panel[side];
    const Strips<F>& m = front.panel[front.other(side)];
    if (!earlier.empty()) {
      const F* b = m.at(column, earlier.begin);
      P::subtract_strip({x, x, b, earlier, column, 0, front.conjugates(), false, b}, rows);
    }
    solve_with_square<Isa, false>(x, rows, column, m.at(column, column), front.conjugates());
  }

  // Factors the square where a strip meets the diagonal, right-looking. Returns the step that it reached.
  static Index eliminate_square(const HostFront<F>& front, Index column, Real<F> tiny, GrowthTracker (&tracker)[2],
                                FactorStatistics& statistics) {
    const int sides = front.sides();
    const bool conjugate = front.conjugates();
    const bool positive = front.method == Method::cholesky;
    F* const square[2] = {front.panel[0].at(column, column), front.panel[sides - 1].at(column, column)};
    for (Offset j = std::max(-column, 0); j < height; ++j) {
      const Index step = column + Index(j);
      const F pivot = conjugate ? F(real_part(square[0][j * height + j])) : square[0][j * height + j];
      const Real<F> size = positive ? real_part(pivot) : rough_magnitude(pivot);
      if (!(size > tiny && size <= std::numeric_limits<Real<F>>::max())) return step;
      const F inverse = conjugate ? F(1 / real_part(pivot)) : F(1) / pivot;
      statistics.entry = std::max<double>(statistics.entry, size);
      statistics.smallest_pivot = std::min<double>(statistics.smallest_pivot, size);
      statistics.negative += real_part(pivot) < 0;
      statistics.definite = statistics.definite && is_positive(pivot);
      front.d.states[step] = PivotState::single;
      front.d.diagonal[step] = pivot;
      front.inverse.diagonal[step] = inverse;

      alignas(64) F x[2][height];
      for (int side = 0; side < sides; ++side) S::store(x[side], S::below(S::load(square[side] + j * height), j));
      for (int side = 0; side < sides; ++side) {
        const Vector multipliers = S::times(S::load(x[side]), inverse);
        tracker[side](S::load(x[side]), multipliers);
        S::store(square[side] + j * height, multipliers);
        for (Offset later = j + 1; later < height; ++later) {
          F* target = square[side] + later * height;
          S::store(target, S::minus_product(S::load(target), multipliers, x[sides - 1 - side][later], conjugate));
        }
      }
    }
    return column + height;
  }
};

}  // namespace frond::simd
