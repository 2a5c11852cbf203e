#pragma once

#include "sparse/symbolic/assembly_map.hpp"

namespace frond {

// The same elimination, with each front whose panel is too large cut into a chain of narrower ones.
struct SplitFronts {
  // The widths of cut panels are multiples of `grain`. No panel has more than `most_entries`, unless it is only one
  // grain wide.
  SplitFronts(const SymbolicFactorization& whole, const AssemblyMap& whole_map, Offset most_entries, Index grain);

  SymbolicFactorization symbolic;
  AssemblyMap assembly_map;  // it has no sources, since the entries keep their order
  Array<Index> last_piece;   // for each front that was given, the last front of its chain
};

}  // namespace frond
