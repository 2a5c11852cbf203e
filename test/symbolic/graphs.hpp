// Patterns with a known shape, for the tests of the analysis.
#pragma once

#include <algorithm>
#include <random>
#include <vector>

#include "misc/lists.hpp"
#include "sparse/symbolic/symbolic_factorization.hpp"

namespace frond::test {

struct Edges {
  Index n = 0;
  std::vector<Index> rows = {};
  std::vector<Index> columns = {};

  void add(Index row, Index column) {
    rows.push_back(row);
    columns.push_back(column);
  }
  // Reads the edges as one triangle of a symmetric matrix.
  Pattern symmetric_pattern() const {
    Edges lower{n};
    for (std::size_t k = 0; k < rows.size(); ++k)
      lower.add(std::max(rows[k], columns[k]), std::min(rows[k], columns[k]));
    return lower.pattern(Storage::symmetric_lower);
  }
  Pattern pattern(Storage storage = Storage::full) const {
    return read_pattern({Format::triplets, n, Offset(rows.size()), rows.data(), columns.data(), {0, storage}}, 2);
  }
};

// The seven-point stencil, with each point's unknowns coupled to all those of its neighbors.
inline Edges grid(Index nx, Index ny, Index nz, Index unknowns = 1) {
  Edges edges{nx * ny * nz * unknowns};
  const auto couple = [&](Index p, Index q) {
    for (Index k = 0; k < unknowns * unknowns; ++k) edges.add(p * unknowns + k / unknowns, q * unknowns + k % unknowns);
  };
  for (Index p = 0; p < nx * ny * nz; ++p) {
    if (unknowns > 1) couple(p, p);
    if (p % nx > 0) couple(p, p - 1);
    if (p / nx % ny > 0) couple(p, p - nx);
    if (p >= nx * ny) couple(p, p - nx * ny);
  }
  return edges;
}

inline Edges star(Index n) {
  Edges edges{n};
  for (Index leaf = 1; leaf < n; ++leaf) edges.add(leaf, 0);
  return edges;
}

inline Edges random_edges(Index n, Index count, std::mt19937& random) {
  Edges edges{n};
  for (Index k = 0; k < count; ++k) {
    const auto row = Index(random() % n);
    edges.add(row, Index(random() % n));
  }
  return edges;
}

inline Array<Index> random_permutation(Index n, std::mt19937& random) {
  Array<Index> permutation = identity_permutation(n, 1);
  std::ranges::shuffle(permutation, random);
  return permutation;
}

inline bool is_permutation(const Array<Index>& order) {
  std::vector<char> seen(order.size(), 0);
  return std::ranges::all_of(order, [&](Index v) { return 0 <= v && v < std::ssize(order) && seen[v]++ == 0; });
}

inline SymbolicFactorization symbolic_for(const Pattern& pattern, const AnalysisRequest& request) {
  return symbolic_factorization(pattern, analyze_pattern(pattern, request).tree, request.threads);
}

inline AnalysisRequest request_for(Ordering ordering, int threads = 2) {
  AnalysisRequest request;
  request.ordering = ordering;
  request.threads = threads;
  return request;
}

}  // namespace frond::test
