#pragma once

#include "sparse/symbolic/assembly_map.hpp"

namespace frond {

// The same elimination, with each front whose panel is too large cut into a chain of narrower ones.
struct SplitFronts {
  // No panel passes `most_entries`, unless it is as narrow as `grain`, of which the widths of cut panels are multiples.
  SplitFronts(const SymbolicFactorization& whole, const AssemblyMap& lines, Offset most_entries, Index grain);

  SymbolicFactorization symbolic;
  AssemblyMap assembly_map;  // without sources: the entries keep their order
  Array<Index> last_piece;   // of each front that was given
};

}  // namespace frond
