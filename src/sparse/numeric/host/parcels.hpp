#pragma once

#include "sparse/numeric/host/layout.hpp"

namespace frond {

// The position of a front's local row, or n past the last.
inline Index position_of(const SymbolicFactorization& symbolic, Index front, Index row) {
  if (row < symbolic.pivots(front)) return symbolic.tree.first_pivot[front] + std::max(row, 0);
  return row < symbolic.rows(front) ? symbolic.update_rows[symbolic.update_starts[front] + row - symbolic.pivots(front)]
                                    : symbolic.n();
}

inline std::span<const Index> update_rows_of(const SymbolicFactorization& symbolic, Index front) {
  return {symbolic.update_rows.data() + symbolic.update_starts[front], std::size_t(symbolic.updates(front))};
}

// How many update rows of a front lie before a position.
inline Index updates_before(const SymbolicFactorization& symbolic, Index front, Index position) {
  const std::span<const Index> rows = update_rows_of(symbolic, front);
  return Index(std::lower_bound(rows.begin(), rows.end(), position) - rows.begin());
}

// Fills in the parcels and the inputs of a layout whose panels are placed, and lengthens its shared array if it must.
void route_parcels(const SymbolicFactorization& symbolic, Layout& layout);

}  // namespace frond
