// Chooses the fill-reducing ordering.
#pragma once

#include "sparse/symbolic/assembly_tree.hpp"
#include "sparse/symbolic/elimination_tree.hpp"

namespace frond {

struct ChosenOrdering {
  Ordering ordering;  // the ordering that was used, never `automatic`
  EliminationTree tree;
};

// Orders the graph as requested, and returns the elimination tree. For dissection and METIS it first merges the graph's
// indistinguishable vertices. The automatic choice is dissection, or AMD if that promises a faster factorization; AMD
// is tried only on graphs that do not look like a large mesh.
ChosenOrdering choose_ordering(RowGraph& graph, const AnalysisRequest& request);

}  // namespace frond
