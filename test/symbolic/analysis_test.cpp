// Tests of the assembly tree, the symbolic factorization and the assembly map, against elimination on a dense table.
#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <numeric>
#include <set>

#include "sparse/ordering/dissection.hpp"
#include "sparse/symbolic/assembly_map.hpp"
#include "sparse/symbolic/delay.hpp"
#include "sparse/symbolic/elimination_tree.hpp"
#include "symbolic/graphs.hpp"

namespace frond::test {
namespace {

constexpr Ordering orderings[] = {Ordering::automatic, Ordering::dissection, Ordering::metis,
                                  Ordering::amd,       Ordering::natural,    Ordering::given};

// The ordered matrix as a dense table of the pattern's entries, with `none` for zeros.
std::vector<std::vector<Index>> ordered_entries(const Pattern& pattern, const AssemblyTree& tree) {
  const Array<Index> column_position = inverse_permutation(tree.column_order, 1);
  std::vector table(pattern.n, std::vector(pattern.n, none));
  for (Index p = 0; p < pattern.n; ++p)
    for (Index k = pattern.starts[tree.row_order[p]]; k < pattern.starts[tree.row_order[p] + 1]; ++k)
      if (!pattern.is_padding(k)) table[p][column_position[pattern.columns[k]]] = k;
  return table;
}

Index position_at(const SymbolicFactorization& symbolic, Index front, Index local) {
  const Index pivots = symbolic.pivots(front);
  if (local < 0 || local >= symbolic.rows(front)) return none;
  return local < pivots ? symbolic.tree.first_pivot[front] + local
                        : symbolic.update_rows[symbolic.update_starts[front] + local - pivots];
}

void expect_postorder(const SymbolicFactorization& symbolic) {
  std::vector<Index> finished;
  for (Index front = 0; front < symbolic.fronts(); ++front) {
    const auto children = symbolic.children_of(front);
    ASSERT_LE(children.size(), finished.size());
    ASSERT_TRUE(std::equal(children.rbegin(), children.rend(), finished.rbegin()));
    finished.resize(finished.size() - children.size());
    finished.push_back(front);
  }
  for (const Index root : finished) EXPECT_EQ(symbolic.tree.parent[root], none);
}

// Eliminates front by front on the dense table, and compares the rows that each one passes up.
void expect_fronts(const Pattern& pattern, const SymbolicFactorization& symbolic) {
  const AssemblyTree& tree = symbolic.tree;
  const auto table = ordered_entries(pattern, tree);
  std::vector<std::set<Index>> reached(symbolic.fronts());
  for (Index front = 0; front < symbolic.fronts(); ++front) {
    std::set<Index>& rows = reached[front];
    for (Index p = tree.first_pivot[front]; p < tree.first_pivot[front + 1]; ++p)
      for (Index q = p; q < pattern.n; ++q)
        if (table[p][q] != none || table[q][p] != none) rows.insert(q);
    rows.erase(rows.begin(), rows.lower_bound(tree.first_pivot[front + 1]));
    ASSERT_EQ(symbolic.updates(front), Index(rows.size()));

    const Index parent = tree.parent[front];
    Offset k = symbolic.update_starts[front];
    for (const Index row : rows) {
      ASSERT_EQ(symbolic.update_rows[k], row);
      if (parent == none)
        ASSERT_TRUE(symbolic.relative_indices[k] == none && row >= tree.first_pivot.back());
      else
        ASSERT_EQ(position_at(symbolic, parent, symbolic.relative_indices[k]), row);
      ++k;
    }
    if (parent != none) reached[parent].merge(rows);
  }
}

void expect_assembly_map(const Pattern& pattern, const SymbolicFactorization& symbolic, bool symmetric) {
  const Index n = pattern.n;
  const AssemblyMap assembly_map = make_assembly_map(pattern, symbolic, symmetric, 2);
  ASSERT_EQ(Index(assembly_map.starts.size()), (symmetric ? n : 2 * n) + 1);
  auto table = ordered_entries(pattern, symbolic.tree);
  for (Index list = 0; list + 1 < Index(assembly_map.starts.size()); ++list)
    for (Index k = assembly_map.starts[list]; k < assembly_map.starts[list + 1]; ++k) {
      const Index p = list % n;
      const Array<Index>& first = symbolic.tree.first_pivot;
      ASSERT_LT(p, first.back());
      const auto front = Index(std::upper_bound(first.begin(), first.end(), p) - first.begin()) - 1;
      const Index q = position_at(symbolic, front, assembly_map.local[k]);
      ASSERT_GE(q, list < n ? p : p + 1);
      ASSERT_EQ(std::exchange(symmetric || list >= n ? table[p][q] : table[q][p], none), assembly_map.sources[k]);
    }
  for (Index p = 0; p < symbolic.tree.first_pivot.back(); ++p)
    for (Index q = p; q < n; ++q) ASSERT_TRUE(table[p][q] == none && (symmetric || table[q][p] == none));
}

void expect_valid(const Pattern& pattern, const AssemblyTree& tree) {
  ASSERT_TRUE(is_permutation(tree.row_order) && is_permutation(tree.column_order));
  const SymbolicFactorization symbolic = symbolic_factorization(pattern, tree, 2);
  ASSERT_EQ(symbolic.n(), pattern.n);
  expect_postorder(symbolic);
  expect_fronts(pattern, symbolic);
  expect_assembly_map(pattern, symbolic, false);
  if (tree.row_order == tree.column_order) expect_assembly_map(pattern, symbolic, true);
}

Pattern random_pattern(int trial, std::mt19937& random) {
  const Index n = trial < 2 ? trial : 2 + Index(random() % 70);
  Edges edges =
      trial % 5 == 4 ? grid(2 + n % 5, 3, 2, 1 + trial % 3) : random_edges(n, n * Index(random() % 8) / 2, random);
  if (trial % 4 == 0)
    for (Index i = 0; i < edges.n; ++i) edges.add(i, i);
  return trial % 4 == 1 ? edges.pattern() : edges.symmetric_pattern();
}

void expect_tree_and_counts(const GraphView& graph, const EliminationTree& tree) {
  ASSERT_TRUE(is_permutation(tree.order));
  const Array<Index> node_of = inverse_permutation(tree.order, 1);
  std::vector<std::set<Index>> columns(graph.n);
  for (Index node = 0; node < graph.n; ++node) {
    std::set<Index>& column = columns[node];
    for (const Index u : graph.neighbors(tree.order[node])) column.insert(node_of[u]);
    column.erase(column.begin(), column.upper_bound(node));
    Index rows = 0;
    for (const Index row : column) rows += graph.weight(tree.order[row]);
    ASSERT_EQ(tree.updates[node], rows);
    ASSERT_EQ(tree.parent[node], column.empty() ? none : *column.begin());
    if (!column.empty()) columns[*column.begin()].merge(column);
    column.clear();
  }
}

TEST(Analysis, TreeAndCountsAreThoseOfAnExplicitElimination) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 60; ++trial) {
    const Pattern pattern = random_pattern(trial, random);
    RowGraph graph(pattern, {}, 2);
    graph.merge_indistinguishable();
    expect_tree_and_counts(graph.view(),
                           elimination_tree(graph.view(), {random_permutation(graph.view().n, random)}, 2));
  }
}

TEST(Analysis, ThreadsShareTheTreeOfALargeGraph) {
  const Pattern pattern = grid(200, 100, 1).pattern();
  const RowGraph graph(pattern, {}, 3);
  const VertexOrder order = order_by_dissection(graph.view(), 3);
  expect_tree_and_counts(graph.view(), elimination_tree(graph.view(), order, 3));
}

TEST(Analysis, EveryRequestGivesAValidSymbolicFactorization) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 60; ++trial) {
    const Pattern pattern = random_pattern(trial, random);
    const Array<Index> given = random_permutation(pattern.n, random);
    const Array<Index> matching = random_permutation(pattern.n, random);
    Array<Index> partners(pattern.n, none);
    for (Index k = 0; k + 1 < pattern.n; k += 3) {
      partners[matching[k]] = matching[k + 1];
      partners[matching[k + 1]] = matching[k];
    }

    for (const Ordering ordering : orderings) {
      SCOPED_TRACE(testing::Message() << "trial " << trial << ", ordering " << int(ordering));
      AnalysisRequest request = request_for(ordering);
      request.given_order = given;
      request.for_gpu = random() % 2 == 0;
      if (trial % 3 == 1) request.matched_columns = matching;
      if (trial % 3 == 2) request.partners = partners;
      const AssemblyTree tree = analyze_pattern(pattern, request).tree;
      ASSERT_EQ(tree.first_pivot.back(), pattern.n);
      expect_valid(pattern, tree);

      for (Index front = 0; front < tree.fronts(); ++front)
        for (Index p = tree.first_pivot[front], end = tree.first_pivot[front + 1]; p < end; ++p) {
          const Index row = tree.row_order[p];
          ASSERT_EQ(tree.column_order[p], trial % 3 == 1 ? matching[row] : row);
          if (trial % 3 != 2 || partners[row] == none) continue;
          ASSERT_LT(++p, end);
          ASSERT_EQ(tree.row_order[p], partners[row]);
        }
    }
  }
}

TEST(Analysis, TheLastFrontMayStayUnfactored) {
  const Pattern pattern = grid(9, 8, 1).pattern();
  AssemblyTree tree = analyze_pattern(pattern, request_for(Ordering::amd)).tree;
  tree.first_pivot.pop_back();
  tree.parent.pop_back();
  std::replace(tree.parent.begin(), tree.parent.end(), tree.fronts(), none);
  ASSERT_GT(tree.fronts(), 0);
  expect_valid(pattern, tree);
}

TEST(Delay, RandomDelaysKeepTheTreeValid) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 40; ++trial) {
    const Pattern pattern = random_pattern(trial, random);
    AssemblyTree tree = analyze_pattern(pattern, request_for(Ordering::amd)).tree;
    for (int round = 0; round < 3; ++round) {
      Array<Index> rows = identity_permutation(pattern.n, 1);
      Array<Index> columns = rows;
      for (Index front = 0; front < tree.fronts(); ++front)
        for (Array<Index>* steps : {&rows, &columns})
          std::shuffle(steps->begin() + tree.first_pivot[front], steps->begin() + tree.first_pivot[front + 1], random);
      Array<Index> delays(pattern.n);
      for (Index& delay : delays) delay = Index(random() % 3);
      tree = delay_pivots(tree, rows, trial % 2 == 0 ? rows : columns, delays);
      expect_valid(pattern, tree);
    }
  }
}

TEST(Delay, MovedPivotsComeLastInTheirNewFront) {
  const AssemblyTree tree{{5, 4, 3, 2, 1, 0}, {0, 1, 2, 3, 4, 5}, {0, 2, 4, 6}, {1, 2, none}};
  const AssemblyTree delayed = delay_pivots(tree, Array<Index>{1, 0, 3, 2, 4, 5}, Array<Index>{0, 1, 2, 3, 5, 4},
                                            Array<Index>{1, 9, 0, 0, 0, 0});
  EXPECT_EQ(delayed.first_pivot, (Array<Index>{0, 0, 3, 6}));
  EXPECT_EQ(delayed.row_order, (Array<Index>{2, 3, 4, 1, 0, 5}));
  EXPECT_EQ(delayed.column_order, (Array<Index>{2, 3, 0, 5, 4, 1}));
}

TEST(Analysis, AnArrowInNaturalOrderHasExactCountsPast32Bits) {
  const Offset n = 70000;
  const SymbolicFactorization symbolic = symbolic_for(star(n).pattern(), request_for(Ordering::natural));
  EXPECT_EQ(cost_of(symbolic, true).factor_entries, n * (n + 1) / 2);
  EXPECT_EQ(cost_of(symbolic, false).factor_entries, n * n);
  EXPECT_EQ(Offset(cost_of(symbolic, true).flops), n * (n + 1) * (2 * n + 1) / 6);
  EXPECT_EQ(cost_of(symbolic, true).largest_front, n);
}

TEST(Analysis, APathAStarAndNoEdgesCostLinearSpace) {
  const Index n = 20000;
  for (const Pattern& pattern : {grid(n, 1, 1).pattern(), star(n).pattern(), Edges{n}.pattern()})
    for (const Ordering ordering : {Ordering::automatic, Ordering::dissection, Ordering::metis, Ordering::amd})
      EXPECT_LT(cost_of(symbolic_for(pattern, request_for(ordering)), true).factor_entries, 10 * n) << int(ordering);
}

TEST(Analysis, TheGpuGetsLargerFrontsForFewMoreEntries) {
  const Pattern pattern = grid(24, 24, 24, 3).symmetric_pattern();
  AnalysisRequest request = request_for(Ordering::dissection);
  const SymbolicFactorization host = symbolic_for(pattern, request);
  request.for_gpu = true;
  const SymbolicFactorization gpu = symbolic_for(pattern, request);
  EXPECT_LT(gpu.fronts(), host.fronts());
  EXPECT_GE(gpu.n() / gpu.fronts(), 16);
  EXPECT_LT(double(cost_of(gpu, true).factor_entries), 1.15 * double(cost_of(host, true).factor_entries));
}

TEST(Analysis, TinyLeavesOfALargeFrontShareFronts) {
  constexpr Index core = 150;
  Edges edges{2 * core};
  for (Index i = 0; i < core; ++i) {
    for (Index j = 0; j < i; ++j) edges.add(i, j);
    edges.add(core + i, i);
  }
  const Pattern pattern = edges.symmetric_pattern();
  const AssemblyTree tree = analyze_pattern(pattern, request_for(Ordering::automatic)).tree;
  EXPECT_LT(tree.fronts(), core / 4);
  expect_valid(pattern, tree);
}

TEST(Analysis, RowsThatReachOneDenseBorderShareFronts) {
  constexpr Index border = 100;
  constexpr Index inner = 400;
  Edges edges{border + inner};
  for (Index k = 0; k < border * inner; ++k) edges.add(border + k / border, k % border);
  const Pattern pattern = edges.symmetric_pattern();
  const AssemblyTree tree = analyze_pattern(pattern, request_for(Ordering::automatic)).tree;
  EXPECT_LT(tree.fronts(), inner / 16);
  expect_valid(pattern, tree);
}

TEST(Analysis, MetisLeavesTheProcessAsItWas) {
  struct sigaction own = {}, original = {}, after = {};
  own.sa_handler = [](int) {};
  own.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &own, &original);
  srand(7);
  const std::pair expected{rand(), rand()};
  srand(7);
  const int first = rand();
  analyze_pattern(grid(20, 20, 1).pattern(), request_for(Ordering::metis));
  EXPECT_EQ(std::pair(first, rand()), expected);
  sigaction(SIGTERM, &original, &after);
  EXPECT_EQ(after.sa_handler, own.sa_handler);
  EXPECT_EQ(after.sa_flags & (SA_RESTART | SA_RESETHAND), SA_RESTART);
}

}  // namespace
}  // namespace frond::test
