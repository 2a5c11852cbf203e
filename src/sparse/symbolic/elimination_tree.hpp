// The elimination tree of an ordered graph, and the column counts of its factor.
#pragma once

#include "sparse/ordering/graph.hpp"

namespace frond {

// The nodes are numbered in a postorder, which has the same fill as the given order.
struct EliminationTree {
  Array<Index> order;     // the vertex at each node
  Array<Index> parent;    // the parent of each node; `none` for a root
  Array<Index> updates;   // the column counts: how many rows of L lie below each node's diagonal block
  Array<Index> earliest;  // the first node that is adjacent to each node, or the node itself if none is earlier
};

// The tree follows Liu (1990), and the counts follow Gilbert, Ng and Peyton (1994). The time is nearly linear in the
// edges, whatever the fill.
EliminationTree elimination_tree(const GraphView& graph, const VertexOrder& order, int threads);

}  // namespace frond
