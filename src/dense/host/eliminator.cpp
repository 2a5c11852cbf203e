#include "dense/host/eliminator.hpp"

#include <numeric>

#include "dense/host/pivoted_panel.hpp"
#include "misc/array.hpp"

namespace frond {
namespace {

template <class F> void reset_order(const Front<F>& front, Range steps) {
  for (Index* order : front.order) std::iota(order + steps.begin, order + steps.end, steps.begin);
}

bool is_reordered(const Index* order, Range steps) { return !std::is_sorted(order + steps.begin, order + steps.end); }

}  // namespace

template <class F> void Eliminator<F>::factor_block(const Front<F>& front, Range block, Outcome& outcome) const {
  reset_order(front, without_padding(block));
  const auto tiny = Real<F>(rules_.tiny);
  Growth growth;
  if (front.method == Method::cholesky) {
    if (const Index reached = kernels_.eliminate(front, block, tiny, growth); reached < block.end)
      outcome.not_positive = reached;
    outcome.growth.include({.smallest_pivot = growth.smallest_pivot});
    return;
  }

  copy_block(front, block, false);
  if (kernels_.eliminate(front, block, tiny, growth) == block.end && growth.multiplier * rules_.threshold <= 1) {
    outcome.growth.include(growth);
    return;
  }
  copy_block(front, block, true);
  Crew alone;
  PivotedPanel<F>(kernels_, front, {block, block}, workspace_.data(), alone).factor(rules_, outcome);
}

template <class F> void Eliminator<F>::factor_below(const Front<F>& front, Tile tile, Outcome& outcome) const {
  const Range steps = without_padding(tile.columns);
  const Index height = front.height();
  for (int side = 0; side < front.sides(); ++side) {
    Index* columns = front.order[front.other(side)];
    if (front.method != Method::cholesky && is_reordered(columns, steps)) {
      F* kept = workspace_.data();
      for (Index row = tile.rows.begin; row < tile.rows.end; row += height) {
        F* strip = front.panel[side].at(row, steps.begin);
        kernels_.copy_rows({kept, height}, {front.panel[side].at(row, 0), height, columns + steps.begin},
                           {0, steps.size()}, height);
        std::copy_n(kept, steps.size() * height, strip);
      }
    }
    kernels_.eliminate_below(front, side, tile, outcome.growth);
  }
}

template <class F> void Eliminator<F>::reorder_left(const Front<F>& front, Range block) const {
  const Index height = front.height();
  for (int side = 0; side < front.sides(); ++side) {
    const Index* order = front.order[side];
    if (!is_reordered(order, block)) continue;
    // As many columns at a time as the workspace is sure to hold.
    for (Index begin = 0; begin < block.begin; begin += block.size()) {
      const Offset columns = std::min(block.size(), block.begin - begin);
      for (const bool fetch : {true, false}) {
        F* kept = workspace_.data();
        for (Index row = block.begin; row < block.end; ++row) {
          if (order[row] == row) continue;
          F* line = &front.panel[side](fetch ? order[row] : row, begin);
          for (Offset j = 0; j < columns; ++j) fetch ? kept[j] = line[j * height] : line[j * height] = kept[j];
          kept += columns;
        }
      }
    }
  }
}

template <class F> void Eliminator<F>::factor_panel(const Front<F>& front, Crew& crew, Outcome& outcome) const {
  const Tile panel{{front.first_row(), front.rows}, {front.first_row(), front.pivots}};
  const auto needed = std::size_t(PivotedPanel<F>::workspace(panel, front.height()));
  Array<F> larger(needed > workspace_.size() ? needed : 0);
  reset_order(front, {0, front.pivots});
  PivotedPanel<F>(kernels_, front, panel, larger.empty() ? workspace_.data() : larger.data(), crew)
      .factor(rules_, outcome);
}

template <class F> void Eliminator<F>::copy_block(const Front<F>& front, Range block, bool restore) const {
  const Index first = std::max(block.begin, 0), height = front.height();
  F* kept = workspace_.data();
  for (int side = 0; side < front.sides(); ++side)
    for (Index row = block.begin; row < block.end; row += height) {
      F* strip = front.panel[side].at(row, first);
      const Index count = (row + height - first) * height;
      restore ? std::copy_n(kept, count, strip) : std::copy_n(strip, count, kept);
      kept += count;
    }
}

#define FROND_INSTANTIATE(F) template class Eliminator<F>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
