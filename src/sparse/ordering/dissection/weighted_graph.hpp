// The graph on which separators are sought, and its induced subgraphs.
#pragma once

#include <array>
#include <numeric>
#include <span>

#include "misc/array.hpp"
#include "misc/tasks.hpp"

namespace frond {

// An undirected graph without loops, in compressed form: a part of the graph being dissected, or a coarse level of one.
struct WeightedGraph {
  Array<Index> starts;
  Array<Index> adjacent;
  Array<Index> weights;
  Index total_weight = 0;

  Index n() const { return Index(weights.size()); }
  Index edges() const { return starts.back(); }  // counted from both ends
  Index degree(Index v) const { return starts[v + 1] - starts[v]; }
  std::span<const Index> neighbors(Index v) const {
    return {adjacent.data() + starts[v], adjacent.data() + starts[v + 1]};
  }
  Chunks chunks() const { return {n(), Offset{n()} + edges()}; }
};

// Returns the subgraph on the vertices `kept`, without loops. place[v] must be the index of v in `kept`, and `none` for
// every neighbor that is not kept. weight_of(v) gives the weights.
template <class Graph, class WeightOf>
WeightedGraph induced_subgraph(const Graph& graph, std::span<const Index> kept, const Index* place,
                               WeightOf weight_of) {
  const auto n = Index(kept.size());
  const Chunks chunks(n, n == 0 ? 0 : n * (1 + std::ssize(graph.neighbors(kept[n / 2]))));
  std::array<Index, Chunks::most + 1> first_edge{};
  std::array<Index, Chunks::most> weight{};
  // Count the edges of each chunk. For the last chunk, an upper bound is enough.
  chunks.for_each([&](Index chunk, Index begin, Index end) {
    const bool last = chunk + 1 == chunks.count();
    Index count = 0;
    for (Index v = begin; v < end; ++v) {
      const auto neighbors = graph.neighbors(kept[v]);
      if (last)
        count += Index(neighbors.size());
      else
        for (const Index u : neighbors) count += (place[u] != none) & (place[u] != v);
    }
    first_edge[chunk + 1] = count;
  });
  std::partial_sum(first_edge.begin(), first_edge.begin() + chunks.count() + 1, first_edge.begin());

  WeightedGraph part{Array<Index>(std::size_t(n) + 1), Array<Index>(first_edge[chunks.count()]), Array<Index>(n)};
  part.starts[0] = 0;
  chunks.for_each([&](Index chunk, Index begin, Index end) {
    Index* adjacent = part.adjacent.data();
    Index next = first_edge[chunk];
    const Index limit = first_edge[chunk + 1];
    Index sum = 0;
    for (Index v = begin; v < end; ++v) {
      for (const Index u : graph.neighbors(kept[v])) {
        if (next == limit) break;  // the next chunk starts here
        const Index image = place[u];
        adjacent[next] = image;
        next += (image != none) & (image != v);
      }
      part.starts[v + 1] = next;
      const Index vertex_weight = weight_of(kept[v]);
      part.weights[v] = vertex_weight;
      sum += vertex_weight;
    }
    weight[chunk] = sum;
  });
  part.total_weight = std::accumulate(weight.begin(), weight.begin() + chunks.count(), 0);
  return part;
}

}  // namespace frond
