#pragma once

#include "sparse/symbolic/symbolic_factorization.hpp"

namespace frond {

// The entries of A in the order that the fronts take them, line by line. Line p is the column at position p, from the
// diagonal down. Unless symmetric, line n + p is the row at position p, right of the diagonal. Padding is left out, and
// the lines of unfactored positions are empty.
struct AssemblyMap {
  Array<Index> starts;  // of n lines, or of 2n
  Array<Index> local;   // the local row (in a row's line, the local column) in the front that holds position p
  // The entry of the pattern. Where symmetric it is the one in row p, so that values are read in order, and a
  // Hermitian matrix takes its conjugate.
  Array<Index> sources;
};

AssemblyMap make_assembly_map(const Pattern& pattern, const SymbolicFactorization& symbolic, bool symmetric,
                              int threads);

}  // namespace frond
