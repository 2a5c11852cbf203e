#include "dense/host/eliminator.hpp"

#include <numeric>

#include "dense/host/pivoted_panel.hpp"
#include "misc/array.hpp"

namespace frond {
namespace {

template <class F> void reset_order(const HostFront<F>& front, Range steps) {
  for (Index* order : front.order) std::iota(order + steps.begin, order + steps.end, steps.begin);
}

bool is_reordered(const Index* order, Range steps) { return !std::is_sorted(order + steps.begin, order + steps.end); }

// side(row, columns) = side(order[row], columns) for each of the rows.
template <class F>
void permute_rows(const Strips<F>& side, const Index* order, Range rows, Range columns, F* workspace) {
  const Offset count = columns.size();
  F* saved = workspace;
  for (Index row = rows.begin; row < rows.end; ++row) {
    if (order[row] == row) continue;
    const F* from = &side(order[row], columns.begin);
    for (Offset j = 0; j < count; ++j) saved[j] = from[j * side.step];
    saved += count;
  }
  saved = workspace;
  for (Index row = rows.begin; row < rows.end; ++row) {
    if (order[row] == row) continue;
    F* to = &side(row, columns.begin);
    for (Offset j = 0; j < count; ++j) to[j * side.step] = saved[j];
    saved += count;
  }
}

}  // namespace

template <class F>
void Eliminator<F>::factor_block(const HostFront<F>& front, Range block, EliminationOutcome& outcome) const {
  reset_order(front, without_padding(block));
  const auto tiny = Real<F>(rules_.tiny);
  FactorStatistics measured;
  if (front.method == Method::cholesky) {
    const Index reached = kernels_.eliminate(front, block, tiny, measured);
    if (reached < block.end) outcome.not_positive = reached;
    outcome.statistics.include({.smallest_pivot = measured.smallest_pivot});
    return;
  }

  back_up_block(front, block, Backup::save);
  const Index reached = kernels_.eliminate(front, block, tiny, measured);
  if (reached == block.end && measured.multiplier * rules_.threshold <= 1) {
    outcome.statistics.include(measured);
    return;
  }
  back_up_block(front, block, Backup::restore);
  SharedLoop alone;
  PivotedPanel<F>(kernels_, front, {block, block}, workspace_.data(), alone).factor(rules_, outcome);
}

template <class F>
void Eliminator<F>::factor_below(const HostFront<F>& front, Tile tile, EliminationOutcome& outcome) const {
  const Range steps = without_padding(tile.columns);
  const Index height = front.height();
  for (int side = 0; side < front.sides(); ++side) {
    // The columns of one side are the rows of the other.
    Index* columns = front.order[front.other(side)];
    if (front.method != Method::cholesky && is_reordered(columns, steps)) {
      F* permuted = workspace_.data();
      for (Index row = tile.rows.begin; row < tile.rows.end; row += height) {
        F* strip = front.panel[side].at(row, steps.begin);
        kernels_.copy_rows({permuted, height}, {front.panel[side].at(row, 0), height, columns + steps.begin},
                           {0, steps.size()}, height);
        std::copy_n(permuted, steps.size() * height, strip);
      }
    }
    kernels_.eliminate_below(front, side, tile, outcome.statistics);
  }
}

template <class F> void Eliminator<F>::reorder_left(const HostFront<F>& front, Range block) const {
  for (int side = 0; side < front.sides(); ++side) {
    if (!is_reordered(front.order[side], block)) continue;
    // The workspace is sure to hold as many columns as the block has rows.
    for (Index begin = 0; begin < block.begin; begin += block.size()) {
      const Range columns{begin, std::min(begin + block.size(), block.begin)};
      permute_rows(front.panel[side], front.order[side], block, columns, workspace_.data());
    }
  }
}

template <class F>
void Eliminator<F>::factor_panel(const HostFront<F>& front, SharedLoop& loop, EliminationOutcome& outcome) const {
  const Tile panel{{front.first_row(), front.rows}, {front.first_row(), front.pivots}};
  const auto needed = std::size_t(PivotedPanel<F>::workspace(panel, front.height()));
  Array<F> larger(needed > workspace_.size() ? needed : 0);
  reset_order(front, {0, front.pivots});
  PivotedPanel<F>(kernels_, front, panel, larger.empty() ? workspace_.data() : larger.data(), loop)
      .factor(rules_, outcome);
}

// Copies a diagonal block to the workspace, or back from it.
template <class F> void Eliminator<F>::back_up_block(const HostFront<F>& front, Range block, Backup direction) const {
  const Index first = std::max(block.begin, 0);
  const Index height = front.height();
  F* saved = workspace_.data();
  for (int side = 0; side < front.sides(); ++side)
    for (Index row = block.begin; row < block.end; row += height) {
      F* strip = front.panel[side].at(row, first);
      const Index count = (row + height - first) * height;
      if (direction == Backup::save)
        std::copy_n(strip, count, saved);
      else
        std::copy_n(saved, count, strip);
      saved += count;
    }
}

#define FROND_INSTANTIATE(F) template class Eliminator<F>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
