#pragma once

#include "sparse/symbolic/assembly_tree.hpp"
#include "sparse/symbolic/elimination_tree.hpp"

namespace frond {

struct Elimination {
  Ordering ordering;  // the one used
  EliminationTree tree;
};

// Orders the graph as requested, and merges its vertices where that helps. The automatic choice is dissection, or
// minimum degree if that promises a faster factorization; it is tried only on graphs unlike a large mesh.
Elimination choose_elimination(RowGraph& graph, const AnalysisRequest& request);

}  // namespace frond
