// A stage is a batch of fronts that advance in step. Its fronts' children make up whole stages, so the stages form a
// forest, which runs in postorder. Without limits each level of the tree is one stage.
#pragma once

#include <limits>
#include <vector>

#include "sparse/symbolic/symbolic_factorization.hpp"

namespace frond::gpu {

// Counted in scalars, as FrontDescriptor's places are.
struct Interval {
  Offset start = 0, size = 0;
  Offset end() const { return start + size; }
};

struct Stage {
  Index first = 0, last = 0;  // its fronts
  Index parent = none;
  Index depth = 0;

  Interval factors;      // while they are computed
  Offset moved = 0;      // how far they then move
  Interval temporaries;  // until the stage ends
  Interval updates;      // until its parent ends
  Interval vector_rows;  // as FrontDescriptor::vector
  Interval child_rows;   // as FrontDescriptor::child_rows
};

// On the entries of a stage's panels, and of its update matrices as squares. One front alone may pass them.
struct StageLimits {
  Offset panels = std::numeric_limits<Offset>::max();
  Offset updates = std::numeric_limits<Offset>::max();
  Index only_depth = none;  // of the one level that keeps to them, unless all do
};

// They cut the highest level of several fronts below the roots, as a rule in two. Its subtrees then take team, and
// need far less room for their update matrices.
StageLimits limits_to_split_top(const SymbolicFactorization& symbolic);

// Fills `members` with the plan's fronts, stage by stage.
std::vector<Stage> make_stages(const SymbolicFactorization& symbolic, const StageLimits& limits, Array<Index>& members);

}  // namespace frond::gpu
