// Builds the symmetric pattern that the solver works on from the rows that the caller gave.
#pragma once

#include "sparse/matrix/pattern.hpp"
#include "sparse/matrix/pattern_checks.hpp"

namespace frond {

// Compressed rows with strictly ascending columns. For a CSC matrix they are the rows of its transpose.
struct SortedRows {
  IndexReader starts;
  IndexReader columns;
};

// Sets the pattern's rows and diagonal to those of G + G^T + I, where G is the given rows, and its sources to entries
// of G. pattern.n and pattern.conventions must be set already. If `transposed`, G holds the other triangle than the
// conventions say.
void symmetrize(Pattern& pattern, const SortedRows& given, bool transposed, int threads);

}  // namespace frond
