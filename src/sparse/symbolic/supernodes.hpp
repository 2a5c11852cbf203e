// Groups the nodes of the elimination tree into the fronts of the assembly tree.
#pragma once

#include "sparse/symbolic/assembly_tree.hpp"
#include "sparse/symbolic/elimination_tree.hpp"

namespace frond {

struct Supernodes {
  Lists vertices;       // the vertices that each front eliminates
  Array<Index> parent;  // the parent of each front, or `none`; the fronts are in postorder
};

// Relaxed supernodes (Ashcraft and Grimes, 1989): accepts explicit zeros in return for fewer and larger fronts.
Supernodes relaxed_supernodes(const GraphView& graph, const EliminationTree& tree, const AnalysisRequest& request);

}  // namespace frond
