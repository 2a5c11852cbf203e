// Frond's own fill-reducing ordering. doc/ordering.md gives the method, and the folder `dissection` holds its steps.
#pragma once

#include "sparse/ordering/graph.hpp"

namespace frond {

// Parallel nested dissection (George, 1973). The result depends on the graph alone, not on the threads.
VertexOrder order_by_dissection(const GraphView& graph, int threads);

}  // namespace frond
