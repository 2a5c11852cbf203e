// Coordinates for a graph that has none: the distances from a few "landmark" vertices on its periphery.
#pragma once

#include <optional>

#include "sparse/ordering/dissection/separator.hpp"

namespace frond {

constexpr int landmarks = 8;

// The distance of a vertex from each landmark. No coordinate changes by more than one along an edge.
using Coordinates = std::int16_t __attribute__((vector_size(2 * landmarks)));

// Sets coordinates[labels[v]] for each vertex v of a connected graph.
void measure_coordinates(const WeightedGraph& graph, const Hierarchy& hierarchy, std::span<const Index> labels,
                         Coordinates* coordinates);

// Returns an empty separator with whole components on each side, or nothing if the coarsest graph is connected.
std::optional<Separator> separate_components(const WeightedGraph& graph, const Hierarchy& hierarchy);

}  // namespace frond
