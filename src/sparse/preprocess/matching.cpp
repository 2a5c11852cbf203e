#include "sparse/preprocess/matching.hpp"

#include <bit>
#include <cmath>
#include <vector>

#include "misc/parallel.hpp"
#include "sparse/preprocess/assignment.hpp"

namespace frond {
namespace {

// Logarithms are integers, in this many steps to a factor of two. That makes the search exact, and its ties short.
constexpr int octave_bits = 4, octave = 1 << octave_bits;

// -log2(size), within a tenth: a double's leading bits interpolate it.
Index cost_of(double size) {
  return size > 0 ? 1023 * octave - Index(std::bit_cast<std::int64_t>(size) >> (52 - octave_bits)) : forbidden;
}

// The diagonal counts double, since leaving it costs fill.
Array<Index> entry_costs(const Pattern& pattern, std::span<const double> sizes, bool symmetric, int threads) {
  Array<Index> costs(pattern.entries());
  const Array<Index>& mirror = pattern.mirror();
  parallel_for(threads, pattern.entries(), 1 << 15, [&](Index k) {
    costs[k] = cost_of(symmetric ? std::min(sizes[k], sizes[mirror[k]]) : sizes[k]);
    if (mirror[k] == k && costs[k] != forbidden) costs[k] -= octave;
  });
  return costs;
}

// The part of a singular matrix that a matching covers is not singular, nor are those rows of a symmetric one with the
// same columns. Returns the best matching of that part, with duals that keep every other column under one.
Assignment match_covered_part(const Pattern& pattern, const Array<Index>& costs, const Array<Index>& first_matching,
                              bool symmetric) {
  const Index n = pattern.n;
  std::vector<bool> covered(n, false);
  for (Index i = 0; i < n; ++i)
    if (first_matching[i] != none) covered[symmetric ? i : first_matching[i]] = true;
  Array<Index> inside = costs;
  for (Index i = 0; i < n; ++i)
    for (Index k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k)
      if (first_matching[i] == none || !covered[pattern.columns[k]]) inside[k] = forbidden;
  Assignment part = cheapest_assignment(pattern, inside);

  for (Index j = 0; j < n; ++j) {
    if (covered[j]) continue;
    Offset dual = forbidden;
    for (Index k = pattern.starts[j]; k < pattern.starts[j + 1]; ++k)
      if (const Index i = pattern.columns[k], cost = costs[pattern.mirror()[k]];
          cost != forbidden && part.columns[i] != none)
        dual = std::min(dual, cost - (symmetric ? (part.row_duals[i] + part.column_duals[i]) / 2 : part.row_duals[i]));
    part.column_duals[j] = dual == forbidden ? 0 : dual;
    if (symmetric) part.row_duals[j] = part.column_duals[j];
  }
  return part;
}

// Rows without a match take the columns that are left, their own if it is.
Array<Index> complete_permutation(Array<Index> columns) {
  const auto n = Index(columns.size());
  std::vector<bool> taken(n, false);
  for (const Index j : columns)
    if (j != none) taken[j] = true;
  for (Index i = 0; i < n; ++i)
    if (columns[i] == none && !taken[i]) columns[i] = i, taken[i] = true;
  for (Index i = 0, next = 0; i < n; ++i) {
    if (columns[i] != none) continue;
    while (taken[next]) ++next;
    columns[i] = next++;
  }
  return std::is_sorted(columns.begin(), columns.end()) ? Array<Index>() : columns;
}

// Cuts the cycles of the matching into pairs. An odd cycle leaves out its strongest diagonal entry, and two rows that
// are both strong need no pair.
template <class Diagonal> Array<Index> pair_cycles(const Array<Index>& next, Diagonal diagonal) {
  constexpr double strong = 0.1;
  const auto n = Index(next.size());
  Array<Index> partners(n, none);
  std::vector<bool> seen(n, false);
  std::vector<Index> cycle;
  bool any = false;
  for (Index first = 0; first < n; ++first) {
    cycle.clear();
    for (Index i = first; i != none && !seen[i]; i = next[i]) seen[i] = true, cycle.push_back(i);
    if (cycle.size() % 2 == 1) {
      std::rotate(cycle.begin(), std::ranges::max_element(cycle, {}, diagonal) + 1, cycle.end());
      cycle.pop_back();
    }
    for (std::size_t k = 0; k < cycle.size(); k += 2) {
      const Index i = cycle[k], j = cycle[k + 1];
      if (std::min(diagonal(i), diagonal(j)) < strong) partners[i] = j, partners[j] = i, any = true;
    }
  }
  return any ? partners : Array<Index>();
}

}  // namespace

Matching maximum_product_matching(const Pattern& pattern, std::span<const double> sizes, bool symmetric,
                                  int scale_range, int threads) {
  const Array<Index> costs = entry_costs(pattern, sizes, symmetric, threads);
  Assignment best = cheapest_assignment(pattern, costs);
  Matching matching;
  if (const auto unmatched = std::ranges::find(best.columns, none); unmatched != best.columns.end()) {
    matching.unmatched_row = Index(unmatched - best.columns.begin());
    best = match_covered_part(pattern, costs, best.columns, symmetric);
  }

  // log2 |r_i a_ij c_j| = (u_i + v_j - cost) / octave. A factor may pass from all the columns to all the rows.
  const auto [low, high] = std::ranges::minmax(best.column_duals);
  Array<double>& scales = matching.column_scales = Array<double>(pattern.n);
  parallel_for(threads, pattern.n, 1 << 14, [&](Index j) {
    const Offset twice = best.column_duals[j] + (symmetric ? best.row_duals[j] : best.column_duals[j] - low - high);
    scales[j] =
        std::ldexp(1, int(std::clamp<Offset>((twice + octave) >> (octave_bits + 1), -scale_range, scale_range)));
  });

  if (symmetric)
    matching.partners =
        pair_cycles(best.columns, [&](Index i) { return scales[i] * sizes[pattern.diagonal[i]] * scales[i]; });
  else
    matching.columns = complete_permutation(std::move(best.columns));
  return matching;
}

}  // namespace frond
