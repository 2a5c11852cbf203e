// Tests of the steps of a bisection: coarsening, level sets, FM refinement and minimum cuts.
#include <gtest/gtest.h>

#include <set>

#include "sparse/ordering/dissection/fiduccia_mattheyses.hpp"
#include "sparse/ordering/dissection/level_sets.hpp"
#include "sparse/ordering/dissection/minimum_cut.hpp"
#include "sparse/ordering/graph.hpp"
#include "symbolic/graphs.hpp"

namespace frond::test {
namespace {

template <class WeightOf> WeightedGraph weighted(const Edges& edges, WeightOf weight_of) {
  const Pattern pattern = edges.pattern();
  const Array<Index> all = identity_permutation(edges.n, 1);
  return induced_subgraph(RowGraph(pattern, {}, 1).view(), all, all.data(), weight_of);
}

void expect_separates(const WeightedGraph& graph, const Separator& separator) {
  for (Index v = 0; v < graph.n(); ++v)
    for (const Index u : graph.neighbors(v)) ASSERT_FALSE(separator.sides[v] == left && separator.sides[u] == right);
  const Separator recounted = make_separator(graph, [&](Index v) { return separator.sides[v]; });
  EXPECT_EQ(separator.weights, recounted.weights);
  EXPECT_TRUE(std::ranges::is_permutation(separator.vertices, recounted.vertices));
}

TEST(Separator, RefinementKeepsItValidAndMakesItNoWorse) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 80; ++trial) {
    const Index n = 5 + Index(random() % 200);
    const Edges edges =
        trial % 2 == 0 ? random_edges(n, n * (1 + trial % 5) / 2, random) : grid(2 + n % 9, 7, 1 + n % 4);
    const WeightedGraph graph = weighted(edges, [&](Index /*v*/) { return 1 + Index(random() % (1 + trial % 7)); });
    Separator separator = grow_separator(graph, Index(random() % graph.n()));
    expect_separates(graph, separator);

    const Separator cut = minimum_cut_near(graph, separator, 1 + trial % 3);
    expect_separates(graph, cut);
    EXPECT_LE(cut.weights[between], separator.weights[between]);

    const double before = separator.cost();
    refine_separator(graph, separator, {1, 4});
    expect_separates(graph, separator);
    EXPECT_LE(separator.cost(), before);
  }
}

TEST(Separator, TheMinimumCutFindsALightLineInItsBand) {
  constexpr Index width = 40;
  constexpr Index height = 20;
  const auto on_line = [](Index v) { return v % width == 21 + v / width % 2; };
  const WeightedGraph graph = weighted(grid(width, height, 1), [&](Index v) { return on_line(v) ? 4 : 5; });
  const Separator straight = make_separator(graph, [](Index v) {
    return v % width < 19 ? left : v % width > 19 ? right : between;
  });
  EXPECT_EQ(minimum_cut_near(graph, straight, 1).weights[between], 5 * height);
  EXPECT_EQ(minimum_cut_near(graph, straight, 3).weights[between], 4 * height);
}

TEST(Separator, EveryLevelSetIsOneAndTheBestOfACubeIsItsHexagon) {
  const WeightedGraph graph = weighted(grid(21, 21, 21), [](Index /*v*/) { return 1; });
  const Array<Index> labels = identity_permutation(graph.n(), 1);
  Array<Coordinates> coordinates(graph.n());
  measure_coordinates(graph, {}, labels, coordinates.data());
  const LevelSets sets(graph, labels, coordinates.data(), sample_needed_fractions(graph, labels, coordinates.data()),
                       true);
  ASSERT_GT(sets.count(), 1);
  for (Index k = 0; k < sets.count(); ++k) expect_separates(graph, sets.separator(k));
  EXPECT_EQ(sets.separator(0).weights[between], (3 * 21 * 21 + 1) / 4);
}

// Returns the edges between clusters that the finer graph does not call for.
Index expect_images(const WeightedGraph& graph, const Hierarchy& hierarchy) {
  Index spare = 0;
  for (std::size_t l = 0; l < hierarchy.size(); ++l) {
    const WeightedGraph& finer = graph_at(graph, hierarchy, l);
    const auto& [cluster_of, coarse] = hierarchy[l];
    Array<Index> weights(coarse.n(), 0);
    std::set<std::pair<Index, Index>> joined;
    for (Index v = 0; v < finer.n(); ++v) {
      weights[cluster_of[v]] += finer.weights[v];
      for (const Index u : finer.neighbors(v))
        if (cluster_of[u] != cluster_of[v]) joined.emplace(cluster_of[v], cluster_of[u]);
    }
    EXPECT_TRUE(weights == coarse.weights && coarse.total_weight == graph.total_weight);
    for (Index c = 0; c < coarse.n(); ++c)
      for (const Index d : coarse.neighbors(c)) spare += Index(joined.erase({c, d}) == 0);
    EXPECT_TRUE(joined.empty());
  }
  return spare;
}

TEST(Hierarchy, LevelsAndTheirRestrictionsAreImagesOfTheGraph) {
  const WeightedGraph graph = weighted(grid(90, 80, 2), [](Index v) { return 1 + v % 3; });
  HierarchyRestrictor restrictor(coarsen(graph, 3), 1);
  ASSERT_GE(restrictor.whole().size(), 2U);
  EXPECT_EQ(expect_images(graph, restrictor.whole()), 0);

  for (const Index width : {50, 17}) {
    Array<Index> kept;
    Array<Index> place(graph.n(), none);
    for (Index v = 0; v < graph.n(); ++v)
      if (v % 90 < width) {
        place[v] = Index(kept.size());
        kept.push_back(v);
      }
    const WeightedGraph part = induced_subgraph(graph, kept, place.data(), [&](Index v) { return graph.weights[v]; });
    const Hierarchy restricted = restrictor.restrict_to(part, kept);
    ASSERT_GE(restricted.size(), 2U);
    expect_images(part, restricted);
  }
}

}  // namespace
}  // namespace frond::test
