// L, D and M as sparse matrices, put together from what a back end shows of each front.
#pragma once

#include <algorithm>
#include <numeric>

#include "numeric/problems.hpp"
#include "sparse/numeric/factorization.hpp"

namespace frond::test {

struct Triplet {
  Index row, column;
  Number value;
};

using Triplets = std::vector<Triplet>;

// Rows and columns are numbered by step. An unfactored position counts as the step of the same number, with unit
// columns in L and M and no entry in D.
struct ExplicitFactors {
  Triplets l, d, m;
  std::vector<Index> rows, columns;  // the position that each step takes, which is P and Q
  std::vector<bool> dropped;

  ExplicitFactors(const SymbolicFactorization& symbolic, Method method, const Pivots<Number>& pivots,
                  const std::vector<FrontFactors<Number>>& fronts)
      : rows(extended(pivots.rows, symbolic.n())),
        columns(extended(pivots.columns, symbolic.n())),
        dropped(symbolic.n()) {
    l = triangle(symbolic, rows, fronts, &FrontFactors<Number>::l);
    m = method == Method::lu ? triangle(symbolic, columns, fronts, &FrontFactors<Number>::m) : l;
    for (Index s = 0; s < std::ssize(pivots.states); ++s) {
      dropped[s] = is_dropped(pivots.states[s]);
      d.push_back({s, s, pivots.diagonal[s]});
      if (pivots.states[s] != PivotState::pair_first) continue;
      const Number below = pivots.subdiagonal[s];
      d.push_back({s + 1, s, below});
      d.push_back({s, s + 1, is_hermitian(method) ? std::conj(below) : below});
    }
  }

  // Turns the factors of an LU factorization into those of the transposed matrix.
  void transpose() {
    l.swap(m);
    rows.swap(columns);
  }

 private:
  static std::vector<Index> extended(std::vector<Index> order, Index n) {
    while (std::ssize(order) < n) order.push_back(Index(order.size()));
    return order;
  }

  // Lists the nonzeros of whole columns, so that the caller sees any that lie above the diagonal.
  static Triplets triangle(const SymbolicFactorization& symbolic, const std::vector<Index>& order,
                           const std::vector<FrontFactors<Number>>& fronts,
                           std::vector<Number> FrontFactors<Number>::*factor) {
    std::vector<Index> step_of(order.size());
    for (Index s = 0; s < symbolic.n(); ++s) step_of[order[s]] = s;

    Triplets triplets;
    for (Index front = 0; front < symbolic.fronts(); ++front) {
      const Index first = symbolic.tree.first_pivot[front];
      std::vector<Index> steps(symbolic.pivots(front));
      std::iota(steps.begin(), steps.end(), first);
      for (Offset k = symbolic.update_starts[front]; k < symbolic.update_starts[front + 1]; ++k)
        steps.push_back(step_of[symbolic.update_rows[k]]);

      const Number* value = (fronts[front].*factor).data();
      for (Index j = 0; j < symbolic.pivots(front); ++j)
        for (const Index step : steps) {
          if (*value != 0.0) triplets.push_back({step, first + j, *value});
          ++value;
        }
    }
    for (Index s = symbolic.tree.first_pivot.back(); s < symbolic.n(); ++s) triplets.push_back({s, s, 1});
    return triplets;
  }
};

}  // namespace frond::test
