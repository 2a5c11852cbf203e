// Which ranks factor which fronts: proportional mapping of subforests (Pothen and Sun, "A mapping algorithm for
// parallel sparse Cholesky factorization"; Karypis and Kumar, "A high performance sparse Cholesky factorization
// algorithm for scalable parallel computers").
//
// A front is either in a subtree, which one rank factors alone, or a top front, which a grid of ranks shares.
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
    BlockCyclicShape shape;
    int group;  // the number of ranks in the group that shares it; its grid may leave a few out
  };

  Array<Index> owner;     // the rank of each front in a subtree; `none` for a top one
  std::vector<Top> tops;  // the top fronts, in the order that the ranks take them: by groups, the smallest first
};

// If the block size is zero, one is chosen for each top front.
Mapping map_to_ranks(const SymbolicFactorization& symbolic, int ranks, Index block_size);

}  // namespace frond
