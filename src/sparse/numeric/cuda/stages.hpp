// A stage is a batch of fronts that advance in step. Its fronts' children make up whole stages, so the stages form a
// forest, which runs in postorder. Without limits each level of the tree is one stage.
#pragma once

#include <limits>
#include <vector>

#include "sparse/symbolic/symbolic_factorization.hpp"

namespace frond::gpu {

// A contiguous part of an array. In the storage it is counted in scalars, as the places of a FrontDescriptor are.
struct Interval {
  Offset start = 0, size = 0;
  Offset end() const { return start + size; }
};

struct Stage {
  // The stage holds the fronts [first, last).
  Index first = 0;
  Index last = 0;
  Index parent = none;
  Index depth = 0;

  Interval factors;      // where its panels lie while they are computed
  Offset moved = 0;      // the distance by which the panels then move, if they go to the host
  Interval temporaries;  // the workspace that it needs until it ends
  Interval updates;      // its update matrices, which are needed until its parent ends
  Interval vector_rows;  // its rows of DeviceFronts::vectors
  Interval child_rows;   // its part of FrontIndices::child_rows
};

// The most entries in a stage's panels, and in its update matrices counted as squares. A stage of one front may pass
// them.
struct StageLimits {
  Offset panels = std::numeric_limits<Offset>::max();
  Offset updates = std::numeric_limits<Offset>::max();
  Index only_depth = none;  // the one level that keeps to the limits, or `none` if all do
};

// Returns limits that cut the highest level of several fronts below the roots, as a rule in two. Its subtrees are then
// factored one group after the other, and need far less room for their update matrices.
StageLimits limits_to_split_top(const SymbolicFactorization& symbolic);

// Returns the stages in postorder, and fills `members` with the fronts, stage by stage.
std::vector<Stage> make_stages(const SymbolicFactorization& symbolic, const StageLimits& limits, Array<Index>& members);

}  // namespace frond::gpu
