#include "dense/host/pivoted_panel.hpp"

#include "dense/largest.hpp"
#include "dense/threshold_pivoting.hpp"

namespace frond {
namespace {

constexpr Index steps_between_updates = 32;
constexpr Index piece_rows = 576;
constexpr Index piece_columns = 96;

}  // namespace

template <class F>
PivotedPanel<F>::PivotedPanel(const Kernels<F>& kernels, const HostFront<F>& front, Tile tile, F* workspace,
                              SharedLoop& loop)
    : kernels_(kernels), front_(front), tile_(tile), loop_(loop) {
  const Offset step = leading(tile, front.height());
  const Offset size = step * tile.columns.size();
  for (int side = 0; side < 2; ++side)
    copy_[side] = Strips<F>::column_major(workspace + side * size, step, tile.rows.begin, tile.columns.begin);
  search_workspace_ = workspace + 2 * size;
}

template <class F> void PivotedPanel<F>::factor(const PivotRules& rules, EliminationOutcome& outcome) const {
  const Range all = without_padding(tile_.columns);
  const Index first = all.begin;
  const Panel<F> panel{copy_[0].at(first, first),
                       copy_[1].at(first, first),
                       copy_[0].step,
                       tile_.rows.end - first,
                       all.size(),
                       front_.order[0] + first,
                       front_.order[1] + first,
                       front_.d.states + first,
                       front_.d.diagonal + first,
                       front_.d.subdiagonal + first,
                       search_workspace_};
  ThresholdElimination<SerialTeam, F> elimination({}, front_.method, panel, rules);

  outcome.pivoted = true;
  for_each_piece(all, [&](Tile piece) { load(piece); });
  for (Range steps{first, first}; steps.end < all.end;) {
    steps.begin = steps.end;
    const Index goal = std::min(steps.begin + steps_between_updates, all.end);
    steps.end = first + elimination.run(steps.begin - first, goal - first);
    record(steps, outcome);
    if (steps.end == all.end) break;
    for_each_piece(steps, [&](Tile piece) { store(piece); });
    for_each_piece({steps.end, all.end}, [&](Tile piece) {
      for (int side = 0; side < front_.sides(); ++side)
        kernels_.subtract_product(copy_[side], piece, front_, side, steps, false);
    });
  }
  // All the columns are stored again, since later steps have exchanged rows of the earlier ones.
  for_each_piece(all, [&](Tile piece) { store(piece); });
}

// Cuts some columns, from the diagonal down, into pieces of whole strips, and shares those among the threads.
template <class F> template <class Body> void PivotedPanel<F>::for_each_piece(Range columns, Body body) const {
  const Index top = strip_of(columns.begin);
  const Index down = ceil_div(tile_.rows.end - top, piece_rows);
  loop_.for_each(down * ceil_div(columns.end - top, piece_columns), none, [&](Index piece, int /*thread*/) {
    const Index column = top + piece / down * piece_columns;
    const Index row = column + piece % down * piece_rows;
    if (row < tile_.rows.end)
      body(Tile{{row, std::min(row + piece_rows, tile_.rows.end)},
                {std::max(column, columns.begin), std::min(column + piece_columns, columns.end)}});
  });
}

// Copies a piece from the front's strips to the column-major copy.
template <class F> void PivotedPanel<F>::load(Tile piece) const {
  const Index height = front_.height();
  const Index first = piece.columns.begin;
  for (int side = 0; side < front_.sides(); ++side)
    for (Index row = piece.rows.begin; row < piece.rows.end; row += height)
      kernels_.copy_rows({copy_[side].at(row, first), copy_[side].step}, {front_.panel[side].at(row, first), height},
                         {0, std::min(piece.columns.end, row + height) - first}, height);
}

// Inverts the new pivots, counts them, and measures their columns.
template <class F> void PivotedPanel<F>::record(Range steps, EliminationOutcome& outcome) const {
  invert_pivots(front_.d, steps, front_.conjugates(), front_.inverse);
  for (Index j = steps.begin; j < steps.end; ++j) {
    const Index count = tile_.rows.end - j;
    const double multiplier = largest_of(copy_[0].at(j + 1, j), count - 1);
    const double entry = largest_of(copy_[1].at(j, j), count);
    outcome.include_step(front_.d, j, multiplier, entry);
  }
}

// Copies finished columns back into the front's strips, as L and M.
template <class F> void PivotedPanel<F>::store(Tile piece) const {
  const Range steps = piece.columns;
  const Index height = front_.height();
  const Index first = steps.begin;
  for (int side = 0; side < front_.sides(); ++side) {
    for (Index row = piece.rows.begin; row < piece.rows.end; row += height) {
      const IndexedRows<F> to{front_.panel[side].at(row, first), height};
      const IndexedRows<F> from{copy_[side].at(row, first), copy_[side].step};
      const Range columns{0, std::min(steps.end, row + height) - first};
      if (side == 0)
        kernels_.copy_rows(to, from, columns, height);
      else  // M = U^T D^-1
        kernels_.scale_rows(to, from, columns, height, front_.inverse.from(first), false);
    }
    if (piece.rows.begin > first) continue;
    for (Index j = first; j < steps.end; ++j)
      std::fill_n(front_.panel[side].at(strip_of(j), j), j + 1 - strip_of(j), F(0));
  }
}

#define FROND_INSTANTIATE(F) template class PivotedPanel<F>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
