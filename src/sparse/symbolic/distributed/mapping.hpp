// Which ranks factor which fronts: proportional mapping of subforests (Pothen and Sun, "A mapping algorithm for
// parallel sparse Cholesky factorization"; Karypis and Kumar, "A high performance sparse Cholesky factorization
// algorithm for scalable parallel computers").
//
// A group of ranks shares the top fronts of its forest until the rest falls into two parts of nearly proportional work,
// each for a part of the group. A lone rank takes whole subtrees.
#pragma once

#include <vector>

#include "dense/scalapack/block_cyclic.hpp"
#include "sparse/symbolic/symbolic_factorization.hpp"

namespace frond {

struct Mapping {
  struct Top {
    Index front;
    FrontShape shape;
    int group;  // how many ranks had it in their forest
  };

  Array<Index> owner;     // the rank of each front in a subtree; `none` for a top one
  std::vector<Top> tops;  // in the order that the ranks take them: by groups, the smallest first
};

// A block size of zero is chosen for each front.
Mapping map_to_ranks(const SymbolicFactorization& symbolic, int ranks, Index block_size);

}  // namespace frond
