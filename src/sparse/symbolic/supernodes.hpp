#pragma once

#include "sparse/symbolic/assembly_tree.hpp"
#include "sparse/symbolic/elimination_tree.hpp"

namespace frond {

struct Supernodes {
  Lists vertices;       // of each front
  Array<Index> parent;  // in postorder
};

// Groups the nodes into fronts, accepting explicit zeros for fewer and larger ones (Ashcraft and Grimes, 1989).
Supernodes relaxed_supernodes(const GraphView& graph, const EliminationTree& tree, const AnalysisRequest& request);

}  // namespace frond
