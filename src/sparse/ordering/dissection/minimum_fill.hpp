// Orders the leaves of the dissection.
#pragma once

#include "sparse/ordering/graph.hpp"

namespace frond {

// Writes a few vertices of the graph to `order`, by approximate minimum fill (Rothberg and Eisenstat, 1998). Their
// other neighbors, the halo, count as being eliminated later (Pellegrini, Roman and Amestoy, 2000). The work grows as
// the square of the number of vertices.
void order_by_minimum_fill(const GraphView& graph, std::span<const Index> vertices, Index* order);

}  // namespace frond
