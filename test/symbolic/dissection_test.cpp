// Tests of nested dissection, and of the automatic choice of an ordering.
#include "sparse/ordering/dissection.hpp"

#include <gtest/gtest.h>

#include <cfenv>
#include <map>
#include <string>

#include "sparse/symbolic/elimination_tree.hpp"
#include "symbolic/graphs.hpp"

namespace frond::test {
namespace {

// Joins the points of a grid that are at most one step apart along every axis, as hexahedral elements do.
Edges bricks(Index nx, Index ny, Index nz) {
  Edges edges{nx * ny * nz};
  for (Index p = 0; p < edges.n; ++p)
    for (Index step = 0; step < 13; ++step) {
      const Index x = p % nx + step % 3 - 1;
      const Index y = p / nx % ny + step / 3 % 3 - 1;
      const Index z = p / (nx * ny) + step / 9 - 1;
      if (0 <= x && x < nx && 0 <= y && y < ny && 0 <= z) edges.add(p, (z * ny + y) * nx + x);
    }
  return edges;
}

// Drops a share of the edges, and numbers the vertices at random.
Edges roughened(const Edges& edges, int percent_lost, std::mt19937& random) {
  const Array<Index> name = random_permutation(edges.n, random);
  Edges rough{edges.n};
  for (std::size_t k = 0; k < edges.rows.size(); ++k)
    if (int(random() % 100) >= percent_lost) rough.add(name[edges.rows[k]], name[edges.columns[k]]);
  return rough;
}

Edges side_by_side(Edges edges, const Edges& other, int copies = 1) {
  for (int copy = 0; copy < copies; ++copy) {
    for (std::size_t k = 0; k < other.rows.size(); ++k) edges.add(edges.n + other.rows[k], edges.n + other.columns[k]);
    edges.n += other.n;
  }
  return edges;
}

Edges with_dense_rows(Edges edges, Index rows, Index stride) {
  const Index n = edges.n;
  for (; edges.n < n + rows; ++edges.n)
    for (Index v = edges.n % stride; v < n; v += stride) edges.add(edges.n, v);
  return edges;
}

Edges binary_tree(Index n) {
  Edges edges{n};
  for (Index v = 1; v < n; ++v) edges.add(v, (v - 1) / 2);
  return edges;
}

// The graph has all edges but a perfect matching, so that no two vertices are alike and none has a small separator.
Edges nearly_complete(Index n) {
  Edges edges{n};
  for (Index i = 0; i < n; ++i)
    for (Index j = 0; j < i / 2 * 2; ++j) edges.add(i, j);
  return edges;
}

double flops_by(Ordering ordering, const Edges& edges) {
  return cost_of(symbolic_for(edges.symmetric_pattern(), request_for(ordering)), true).flops;
}

double against_metis(const Edges& edges) {
  return flops_by(Ordering::dissection, edges) / flops_by(Ordering::metis, edges);
}

Ordering chosen_for(const Edges& edges, bool for_gpu = false) {
  AnalysisRequest request = request_for(Ordering::automatic);
  request.for_gpu = for_gpu;
  return analyze_pattern(edges.symmetric_pattern(), request).ordering;
}

TEST(Dissection, FindsTheDiagonalCutsOfAGridHoweverItIsNumbered) {
  std::mt19937 random(1);
  EXPECT_LT(against_metis(grid(28, 30, 26)), 0.7);
  EXPECT_LT(against_metis(roughened(grid(28, 30, 26), 0, random)), 0.7);
  EXPECT_LT(against_metis(grid(150, 170, 1)), 0.85);
}

TEST(Dissection, KeepsUpWithMetisOnOtherMeshes) {
  std::mt19937 random(2);
  EXPECT_LT(against_metis(bricks(20, 22, 18)), 1.1);
  EXPECT_LT(against_metis(grid(12, 13, 14, 3)), 1.0);
  EXPECT_LT(against_metis(grid(6, 7, 400)), 1.1);
  EXPECT_LT(against_metis(roughened(bricks(22, 24, 20), 60, random)), 1.1);
  EXPECT_LT(against_metis(roughened(bricks(130, 150, 1), 35, random)), 1.1);
}

TEST(Dissection, ComponentsAndDenseRowsDoNotSpoilTheCuts) {
  const Edges cube = grid(24, 24, 24);
  const double alone = flops_by(Ordering::dissection, cube);
  EXPECT_LT(flops_by(Ordering::dissection, side_by_side({}, cube, 3)), 3.3 * alone);
  EXPECT_LT(flops_by(Ordering::dissection, side_by_side(Edges{200000}, cube)), 1.1 * alone);
  EXPECT_LT(flops_by(Ordering::dissection, with_dense_rows(cube, 4, 40)), 1.1 * alone);
}

// The tree is built block by block, and is right only if the blocks are as independent as they claim.
TEST(Dissection, OrdersEveryKindOfGraphAlikeOnAnyThreads) {
  std::mt19937 random(3);
  const std::map<std::string, Edges> kinds{
      {"one vertex", Edges{1}},
      {"no edges", Edges{5000}},
      {"a path longer than a coordinate", grid(70000, 1, 1)},
      {"star", star(5000)},
      {"stars", side_by_side({}, star(90), 200)},
      {"tree", binary_tree(9000)},
      {"small components", side_by_side({}, grid(3, 2, 1), 1000)},
      {"dense rows", with_dense_rows(grid(60, 60, 1), 20, 3)},
      {"nearly complete", nearly_complete(300)},
      {"a heavy vertex", side_by_side(grid(1, 1, 1, 600), Edges{200})},
      {"random", random_edges(3000, 9000, random)},
      {"crumbling", roughened(grid(100, 100, 1), 45, random)},
      {"large enough to share every step", roughened(bricks(34, 34, 34), 50, random)}};
  for (const auto& [name, edges] : kinds) {
    SCOPED_TRACE(name);
    const Pattern pattern = edges.symmetric_pattern();
    RowGraph graph(pattern, {}, 2);
    graph.merge_indistinguishable();
    const VertexOrder order = order_by_dissection(graph.view(), 3);
    ASSERT_EQ(Index(order.vertices.size()), graph.view().n);
    ASSERT_TRUE(is_permutation(order.vertices));

    std::feclearexcept(FE_ALL_EXCEPT);
    EXPECT_TRUE(order_by_dissection(graph.view(), 1).vertices == order.vertices);
    EXPECT_EQ(std::fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW), 0) << "applications may trap these";

    const EliminationTree by_blocks = elimination_tree(graph.view(), order, 3);
    const EliminationTree whole = elimination_tree(graph.view(), {order.vertices}, 1);
    EXPECT_TRUE(by_blocks.order == whole.order && by_blocks.parent == whole.parent &&
                by_blocks.updates == whole.updates);
  }
}

TEST(AutomaticOrdering, TakesMinimumDegreeWhereThatIsBetter) {
  std::mt19937 random(4);
  EXPECT_EQ(chosen_for(grid(25, 25, 25)), Ordering::dissection);
  EXPECT_EQ(chosen_for(grid(12, 12, 12)), Ordering::dissection);
  EXPECT_EQ(chosen_for(binary_tree(40000)), Ordering::amd);
  EXPECT_EQ(chosen_for(random_edges(10000, 25000, random)), Ordering::amd);
}

TEST(AutomaticOrdering, KeepsTheTreeShallowForAGpu) {
  EXPECT_EQ(chosen_for(grid(30000, 1, 1)), Ordering::amd);
  EXPECT_EQ(chosen_for(grid(30000, 1, 1), true), Ordering::dissection);
}

}  // namespace
}  // namespace frond::test
