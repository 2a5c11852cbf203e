// Adds an update matrix to the front of an ancestor. The rows that go to one strip there come from at most two
// strips, and move the same way in every column. So one shuffle takes the place of a strip's height of indexed sums.
#pragma once

#include "dense/host/simd/product.hpp"

namespace frond::simd {

template <class Isa, class F> class StripExtendAdd {
 public:
  // The update matrix is stored.
  static void add(const Strips<F> target, const Strips<F> update, const ExtendAddRegion region) {
    for (Index row = region.rows.begin; row < region.rows.end;) {
      const Move move = move_from(row, region, target);
      const Range columns{region.columns.begin, std::min(region.columns.end, move.end)};
      row = move.end;
      if (columns.empty()) continue;
      apply(move, update.at(move.from, columns.begin), update.at((row - 1) & -height, columns.begin), columns,
            region.relative_indices);
    }
  }

  // The update is a product, formed a strip's height of columns at a time in the nearest cache.
  static void add_product(const Strips<F>& target, const HostFront<F>& source, int side, ExtendAddRegion region,
                          Operands<F> next) {
    next.steps.end = std::min(next.steps.end, P::deepest);
    const Index end = region.rows.end;
    for (; region.rows.begin < end; region.rows.begin = region.rows.end) {
      region.rows.end = std::min(end, (region.rows.begin & -height) + tallest);
      Move moves[tallest];
      Index count = 0;
      for (Index row = region.rows.begin; row < region.rows.end; ++count) {
        moves[count] = move_from(row, region, target);
        row = moves[count].end;
      }
      for (Range steps{0, 0}; steps.end < source.pivots;) {
        steps = P::next_steps(source, {steps.end, source.pivots});
        const Operands<F> rest = operands_of(source, side, region, P::next_steps(source, {steps.end, source.pivots}));
        add_steps(moves, source, side, steps, region, typename P::Lookahead(rest.steps.empty() ? next : rest));
      }
    }
  }

 private:
  using S = Simd<Isa, F>;
  using P = StripProducts<Isa, F>;
  using Words = typename Isa::Words;
  static constexpr Index height = S::height;
  static constexpr Index words = sizeof(F) / sizeof(std::int32_t);  // 32-bit words in a scalar
  static constexpr Index tallest = 400;  // the most rows of a product that are formed at once

  // The update rows that go to one strip of the ancestor.
  struct Move {
    Words choice;  // the shuffle that puts them in their lanes
    F* to;         // the ancestor's strip, at column zero
    Index from;    // the first row of the first strip that they come from
    Index end;     // the update row that follows them
  };

  [[gnu::always_inline]] static Move move_from(Index row, const ExtendAddRegion& region, const Strips<F>& target) {
    const Index* relative_indices = region.relative_indices;
    const Index first = row;
    const Index to = relative_indices[row] - ((relative_indices[row] - target.first_row) & (height - 1));
    unsigned filled = 0;
    for (; row < region.rows.end && relative_indices[row] < to + height; ++row)
      filled |= ((1U << words) - 1) << (relative_indices[row] - to) * words;
    return {Isa::count_into(filled, (first & (height - 1)) * words), target.at(to, 0), first & -height, row};
  }

  // Adds some columns of the move's rows to the ancestor. `low` and `high` are their two strips, at the first column.
  [[gnu::always_inline]] static void apply(const Move& move, const F* low, const F* high, Range columns,
                                           const Index* relative_indices) {
    const Words choice = move.choice;
    F* const to = move.to;
    const Index low_end = move.from + height;  // in a triangle, the first strip ends there
    for (Index j = columns.begin; j < columns.end; ++j) {
      const Words moved = Isa::select(Words(S::load(j < low_end ? low : high)), Words(S::load(high)), choice);
      F* sum = to + relative_indices[j] * S::height;
      S::store(sum, S::load(sum) + typename S::Vector(moved));
      low += height;
      high += height;
    }
  }

  // Forms the product of some steps for a strip's height of columns at a time, and applies the moves to it.
  static void add_steps(const Move* moves, const HostFront<F>& source, int side, Range steps,
                        const ExtendAddRegion& region, typename P::Lookahead later) {
    const Strips<F>& a = source.panel[side];
    const Strips<F>& b = source.panel[source.other(side)];
    const Index pivots = source.pivots;
    const Index top = moves->from;
    const Index end = std::min(region.columns.end, region.rows.end);
    alignas(64) F scaled[(P::deepest + 1) * height];
    alignas(64) F sums[tallest * height];
    const Strips<F> product = Strips<F>::rectangle(sums, height, height, pivots + top, 0);

    for (Index column = region.columns.begin; column < end; column += height) {
      const Index last = std::min(column + height, end) - 1;
      while (moves->end <= column) ++moves;
      const F* low = b.at(pivots + (column & -height), steps.begin);
      const F* high = b.at(pivots + (last & -height), steps.begin);
      const Words choice = Isa::count_into((1U << (last + 1 - column) * words) - 1, (column & (height - 1)) * words);
      for (Offset at = 0; at < steps.size() * S::height; at += height)
        S::store(scaled + at,
                 typename S::Vector(Isa::select(Words(S::load(low + at)), Words(S::load(high + at)), choice)));
      P::times_diagonal(scaled, scaled, steps, source.d, source.conjugates(), typename P::NoTracker());

      const F* next = last + 1 < end ? b.at(pivots + (last & -height) + height, steps.begin) : high;
      P::subtract_strip(
          {product, a, scaled, steps, 0, 0, source.conjugates(), true, next, pivots + moves->from, &later},
          {pivots + moves->from, pivots + region.rows.end});
      for (const Move* move = moves;; ++move) {
        apply(*move, sums + (move->from - top) * S::height, sums + (((move->end - 1) & -height) - top) * S::height,
              {column, std::min(last + 1, move->end)}, region.relative_indices);
        if (move->end == region.rows.end) break;
      }
    }
  }
};

}  // namespace frond::simd
