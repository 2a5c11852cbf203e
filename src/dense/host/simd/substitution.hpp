// Forward and back substitution. With one right-hand side a vector holds a strip's rows, and the factor is read in
// the order of its addresses, up or down. With more, it holds a row of right-hand sides, and the work is products
// with W^T. Panels follow one another in the order of the solves, so prefetching runs on into the next front.
#pragma once

#include "dense/host/simd/product.hpp"
#include "dense/host/simd/triangle.hpp"

namespace frond::simd {

template <class Isa, class F> class StripSubstitution {
 public:
  static void forward(const Strips<F>& factor, Tile tile, const FrontVectors<F>& w) {
    const Strips<F> transposed = Strips<F>::column_major(w.rows.data, w.rows.step);
    const Index first = std::max(tile.columns.begin, 0);
    for (Index row = tile.rows.begin; row < tile.rows.end; row += height) {
      const Range steps{first, std::min(tile.columns.end, row)};
      const F* square = row < tile.columns.end ? factor.at(row, row) : nullptr;
      const F* strip = factor.at(row, first);
      const F* ahead = first == 0 ? strip + lead : factor.at(row + height, first);
      if (w.columns == 1) {
        forward_strip(strip, ahead, steps, square, row, w.rows.data);
        continue;
      }
      if (!steps.empty())
        P::subtract_strip({transposed, transposed, strip, steps, row, 0, false, false, ahead}, {0, w.columns});
      if (square) solve_with_square<Isa, false>(transposed, {0, w.columns}, row, square, false);
    }
  }

  static void backward(const Strips<F>& factor, Tile tile, bool conjugate, const FrontVectors<F>& w) {
    const Index last = tile.rows.begin + ((tile.rows.size() - 1) & -height);
    if (w.columns == 1) {
      for (Index row = last; row >= tile.rows.begin; row -= height)
        backward_strip(factor, row, tile.columns, conjugate, w.rows.data);
      return;
    }
    const Strips<F> transposed = Strips<F>::column_major(w.rows.data, w.rows.step);
    for (Index end = last + height; end > tile.rows.begin; end -= group) {
      const Index begin = std::max(end - group, tile.rows.begin);
      for (Index column = std::min(tile.columns.end, end) - height; column >= tile.columns.begin; column -= height) {
        const Range steps{std::max(begin, column + height), std::min(end, tile.rows.end)};
        if (!steps.empty())
          P::subtract_transposed({transposed, factor, steps, column, conjugate, group}, {0, w.columns});
        if (column >= begin)
          solve_with_square<Isa, true>(transposed, {0, w.columns}, column, factor.at(column, column), conjugate);
      }
    }
  }

 private:
  using S = Simd<Isa, F>;
  using P = StripProducts<Isa, F>;
  using Vector = typename S::Vector;
  static constexpr Index height = S::height;
  static constexpr Index group = 64;  // rows that back substitution reads side by side, for several columns
  static constexpr Offset lead = prefetch_lead / sizeof(F);

  static void forward_strip(const F* strip, const F* ahead, Range steps, const F* square, Index row, F* w) {
    constexpr int chains = 4;
    const Offset offset = ahead - strip;

    Vector sums[chains] = {S::load(w + row)};
    Index j = steps.begin;
    for (; j + chains <= steps.end; j += chains) {
      FROND_UNROLL
      for (int i = 0; i < chains; ++i) {
        prefetch(strip + offset);
        sums[i] = S::minus_product(sums[i], S::load(strip), w[j + i]);
        strip += height;
      }
    }
    for (; j < steps.end; ++j) {
      prefetch(strip + offset);
      sums[0] = S::minus_product(sums[0], S::load(strip), w[j]);
      strip += height;
    }

    Vector v = sums[0] + sums[1] + (sums[2] + sums[3]);
    if (square) {
      FROND_UNROLL
      for (int i = 0; i < height; ++i) {
        prefetch(square + i * S::height + offset);
        if (i + 1 < height && row + i >= 0) v = S::minus_product(v, S::load(square + i * S::height), S::entry(v, i));
      }
    }
    S::store(w + row, v);
  }

  // Conjugating w on the way in and out spares conjugating the factor. The columns of padding have addresses, and what
  // is read there is masked out.
  static void backward_strip(const Strips<F>& factor, Index row, Range columns, bool conjugate, F* w) {
    Index column = std::min(columns.end - height, row);
    const F* square = factor.at(row, column);
    const bool is_whole = columns.begin <= 0 && factor.at(row + height, 0) == square + height * S::height;
    const Offset offset = is_whole || row == factor.first_row ? -lead : factor.at(row - height, column) - square;
    Vector known = S::load(w + row);
    Vector registers[height];
    if (conjugate) known = S::conjugated(known);

    if (column == row) {
      FROND_UNROLL
      for (int j = height - 1; j >= 0; --j) {
        prefetch(square + j * S::height + offset);
        registers[j] = S::load(square + j * S::height);
      }
      S::transpose(registers);
      FROND_UNROLL
      for (int i = height - 1; i > 0; --i)
        known = S::minus_product(known, S::below(registers[i], -1 - column), S::entry(known, i));
      S::store(w + row, conjugate ? S::conjugated(known) : known);
      column -= height;
      square -= height * S::height;
    }
    for (; column >= columns.begin; column -= height) {
      FROND_UNROLL
      for (int j = height - 1; j >= 0; --j) {
        prefetch(square + j * S::height + offset);
        registers[j] = S::times_each(S::load(square + j * S::height), known);
      }
      const Vector sums = S::below(S::sum_each(registers), -1 - column);
      S::store(w + column, S::load(w + column) - (conjugate ? S::conjugated(sums) : sums));
      square -= height * S::height;
    }
  }
};

}  // namespace frond::simd
