// Cuts the update matrices that leave their units of work into slices, and finds each slice a place to wait.
#pragma once

#include "sparse/numeric/host/layout.hpp"

namespace frond {

// The positions of a front's update rows, which ascend.
inline std::span<const Index> update_positions(const SymbolicFactorization& symbolic, Index front) {
  return {symbolic.update_rows.data() + symbolic.update_starts[front], std::size_t(symbolic.updates(front))};
}

// The position of a front's local row. Rows of padding count as the first, and rows past the last are at n.
inline Index position_of_local_row(const SymbolicFactorization& symbolic, Index front, Index row) {
  const Index pivots = symbolic.pivots(front);
  if (row < pivots) return symbolic.tree.first_pivot[front] + std::max(row, 0);
  return row < symbolic.rows(front) ? update_positions(symbolic, front)[row - pivots] : symbolic.n();
}

// How many update rows of a front lie before a position.
inline Index update_rows_before(const SymbolicFactorization& symbolic, Index front, Index position) {
  const std::span<const Index> rows = update_positions(symbolic, front);
  return Index(std::lower_bound(rows.begin(), rows.end(), position) - rows.begin());
}

// Fills in `slices` and `incoming_slices` in a layout whose panels are placed, and lengthens its main array if it must.
void lay_out_update_slices(const SymbolicFactorization& symbolic, HostLayout& layout);

}  // namespace frond
