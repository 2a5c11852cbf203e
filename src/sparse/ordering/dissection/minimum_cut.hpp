// Improves a separator by a minimum cut.
#pragma once

#include "sparse/ordering/dissection/separator.hpp"

namespace frond {

// Returns a separator of least weight among the vertices within `depth` edges of the given one, found by maximum flow
// (Ashcraft and Liu, 1998). It may be worse balanced than the given one.
Separator minimum_cut_near(const WeightedGraph& graph, const Separator& separator, Index depth);

}  // namespace frond
