// The assignment against all permutations, and the scaling and pairs made from it.
#include "sparse/preprocess/matching.hpp"

#include "accuracy/hard_matrices.hpp"
#include "sparse/preprocess/assignment.hpp"

namespace frond::test {
namespace {

TEST(Assignment, MatchesMostRowsAtLeastCost) {
  for (int seed = 0; seed < 200; ++seed) {
    Random random(seed, false);
    const int n = 1 + seed % 6;
    const Pattern pattern = read_pattern(PatternArrays(dense_matrix(n, Vector(n * n)), {}).pattern(), 1);
    std::vector<Index> costs(n * n);
    for (Index& cost : costs) cost = random.below(2) ? forbidden : random.below(40) - 20;
    const auto score = [&](const auto& columns) {
      std::pair unmatched_and_cost(0, 0);
      for (int i = 0; i < n; ++i)
        if (columns[i] == none || costs[i * n + columns[i]] == forbidden)
          ++unmatched_and_cost.first;
        else
          unmatched_and_cost.second += costs[i * n + columns[i]];
      return unmatched_and_cost;
    };
    std::vector<int> columns(n);
    std::iota(columns.begin(), columns.end(), 0);
    std::pair best = score(columns);
    while (std::next_permutation(columns.begin(), columns.end())) best = std::min(best, score(columns));

    const std::pair found = score(cheapest_assignment(pattern, costs).columns);
    EXPECT_EQ(found.first, best.first) << seed;
    EXPECT_TRUE(best.first > 0 || found.second == best.second) << seed;
  }
}

TEST(Matching, MakesItsPivotsTheLargestEntries) {
  for (int seed = 0; seed < 40; ++seed) {
    Random random(seed, false);
    const bool symmetric = seed % 2 == 1;
    const Kind kind = symmetric ? Kind::symmetric : Kind::general;
    const Matrix a = Units(200, kind, 60, random)(rounded<double>(weak_diagonal_matrix(100, kind, 1e-3, random)));
    const Pattern pattern = read_pattern(PatternArrays(a, {}).pattern(), 1);
    std::vector<double> sizes;
    for (const Index source : pattern.sources) sizes.push_back(source == none ? 0 : std::abs(a.entries[source].value));
    const Matching matching = maximum_product_matching(pattern, sizes, symmetric, 500, 2);

    int large = 0;
    for (Index i = 0; i < a.n; ++i) {
      double largest = 0, pivot = 0;
      for (Index k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k) {
        const Index j = pattern.columns[k];
        const double size = sizes[k] * matching.column_scales[j];
        largest = std::max(largest, size);
        if (j == (symmetric ? matching.partners : matching.columns)[i]) pivot = size;
      }
      EXPECT_TRUE(!symmetric || largest * matching.column_scales[i] < 2.5) << seed;
      EXPECT_TRUE(pivot == 0 || pivot > largest / 5) << seed;
      large += pivot > 0;
    }
    EXPECT_GE(large, symmetric ? 180 : 200) << seed;
  }
}

}  // namespace
}  // namespace frond::test
