// The coarsening phase of the multilevel method. The whole graph is coarsened once, and each part of the dissection
// restricts those coarse graphs to its own vertices.
#pragma once

#include <vector>

#include "sparse/ordering/dissection/weighted_graph.hpp"

namespace frond {

struct CoarseLevel {
  Array<Index> cluster_of;  // the vertex of `graph` that holds each vertex of the next finer graph
  WeightedGraph graph;
};

// The coarse levels of a graph, finest first. Two clusters are adjacent if any of their members are.
using Hierarchy = std::vector<CoarseLevel>;

// Returns the graph of a level, where the given graph is level 0.
inline const WeightedGraph& graph_at(const WeightedGraph& graph, const Hierarchy& hierarchy, std::size_t level) {
  return level == 0 ? graph : hierarchy[level - 1].graph;
}
const WeightedGraph& graph_at(WeightedGraph&& graph, const Hierarchy& hierarchy, std::size_t level) = delete;

// In the result, each cluster is connected, and two clusters are adjacent only if some of their members are.
Hierarchy coarsen(const WeightedGraph& graph, int threads);

// Restricts the hierarchy of the whole graph to a part, in time that depends on the part alone. The tasks of one team
// of threads may use it at once.
class HierarchyRestrictor {
 public:
  HierarchyRestrictor(Hierarchy whole, int threads) : whole_(std::move(whole)), tables_(threads) {}

  const Hierarchy& whole() const { return whole_; }
  // Vertex v of the part is vertex labels[v] of the whole graph.
  Hierarchy restrict_to(const WeightedGraph& part, std::span<const Index> labels);

 private:
  Hierarchy whole_;
  std::vector<Array<Index>> tables_;  // a table of cluster numbers for each thread, all `none` between uses
};

}  // namespace frond
