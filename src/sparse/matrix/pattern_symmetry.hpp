#pragma once

#include "sparse/matrix/pattern.hpp"
#include "sparse/matrix/pattern_checks.hpp"

namespace frond {

// Compressed rows with strictly ascending columns. For CSC they are those of the transpose.
struct SortedRows {
  IndexReader starts;
  IndexReader columns;
};

// Sets the rows and the diagonal to those of G + G^T + I, and the sources to entries of the given rows G.
// The order and the conventions must be set. If `transposed`, G has the other triangle than they say.
void symmetrize(Pattern& pattern, const SortedRows& given, bool transposed, int threads);

}  // namespace frond
