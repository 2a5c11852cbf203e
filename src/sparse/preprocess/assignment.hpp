// The cheapest matching of rows to columns, by shortest augmenting paths (Duff and Koster, "On algorithms for permuting
// large entries to the diagonal of a sparse matrix", 2001).
#pragma once

#include <limits>
#include <span>

#include "sparse/matrix/pattern.hpp"

namespace frond {

// The cost of an entry that may not be matched.
constexpr Index forbidden = std::numeric_limits<Index>::max();

// It matches as many rows as can be. If that is all those with an entry, then cost - row_duals[i] - column_duals[j] is
// zero for each matched entry and negative for none, which proves that no matching is cheaper.
struct Assignment {
  Array<Index> columns;  // of each row, or `none`
  Array<Offset> row_duals, column_duals;
};

Assignment cheapest_assignment(const Pattern& pattern, std::span<const Index> costs);

}  // namespace frond
