// Builds the graph of a matrix, and compresses it by merging vertices.
#include "sparse/ordering/graph.hpp"

#include <cmath>
#include <vector>

#include "misc/prefix_sum.hpp"
#include "sparse/matrix/pattern_checks.hpp"

namespace frond {
namespace {

constexpr Index grain = 2048;

// Builds sorted adjacency lists in parallel. gather(v, list) appends the neighbors of v to the list, in any order and
// any number of times.
template <class Gather> Lists build_adjacency(Index n, int threads, Gather gather) {
  Lists adjacency;
  adjacency.starts.resize(std::size_t(n) + 1);
  std::vector<std::vector<Index>> pieces(n / grain + 1);
  parallel_ranges(threads, n, grain, [&](Index begin, Index end, int /*thread*/) {
    std::vector<Index> piece;
    for (Index v = begin; v < end; ++v) {
      const auto start = Offset(piece.size());
      gather(v, piece);
      if (!std::is_sorted(piece.begin() + start, piece.end())) std::sort(piece.begin() + start, piece.end());
      piece.erase(std::unique(piece.begin() + start, piece.end()), piece.end());
      adjacency.starts[v] = Index(Offset(piece.size()) - start);
    }
    pieces[begin / grain] = std::move(piece);
  });
  check_entry_limit(sizes_to_starts(adjacency.starts, threads), "after matching, the symmetrized matrix");
  adjacency.items.resize(adjacency.starts[n]);
  parallel_ranges(threads, n, grain, [&](Index begin, Index /*end*/, int /*thread*/) {
    const std::vector<Index>& piece = pieces[begin / grain];
    std::copy(piece.begin(), piece.end(), adjacency.items.begin() + adjacency.starts[begin]);
  });
  return adjacency;
}

// For each vertex, the first vertex that has the same neighbors, which may be itself. A vertex counts as its own
// neighbor, so only the neighbors are candidates, and a hash of each list rules out most of them.
Array<Index> first_indistinguishable(const GraphView& graph, int threads) {
  Array<std::uint32_t> hashes(graph.n);
  parallel_for(threads, graph.n, grain, [&](Index v) {
    std::uint32_t hash = 0;
    for (const Index u : graph.neighbors(v)) {
      const std::uint32_t mixed = std::uint32_t(u + 1) * 0x9e3779b1U;
      hash += mixed ^ (mixed >> 15);
    }
    hashes[v] = hash;
  });
  Array<Index> leaders(graph.n);
  parallel_for(threads, graph.n, grain, [&](Index v) {
    const auto own = graph.neighbors(v);
    leaders[v] = *std::find_if(own.begin(), own.end(), [&](Index u) {
      const auto other = [&] { return graph.neighbors(u); };
      return u == v || (hashes[u] == hashes[v] && std::equal(own.begin(), own.end(), other().begin(), other().end()));
    });
  });
  return leaders;
}

}  // namespace

DegreeStatistics degree_statistics(const GraphView& graph, int threads) {
  const double usual = 10.0 * graph.starts[graph.n] / graph.n + 32;
  std::atomic<Index> outliers = 0;
  parallel_for(threads, graph.n, 16 * grain, [&](Index v) {
    if (graph.degree(v) > usual) outliers.fetch_add(1, std::memory_order_relaxed);
  });
  // If the outliers are few, they all count as dense. Many outliers are a feature of the graph, and ordering them all
  // last would make a large front, so the threshold then rises.
  const double root = std::sqrt(graph.n);
  const double limit = outliers <= 2 * root ? usual : std::max(usual, 10 * root);
  return {outliers, Index(std::min<double>(limit, graph.n))};
}

RowGraph::RowGraph(const Pattern& pattern, std::span<const Index> matched_columns, int threads)
    : threads_(threads), view_{pattern.n, pattern.starts.data(), pattern.columns.data()} {
  if (matched_columns.empty()) return;
  const Array<Index>& transpose_map = pattern.transpose_map();
  const Array<Index> matched_rows = inverse_permutation(matched_columns, threads);
  adopt(build_adjacency(pattern.n, threads, [&](Index row, std::vector<Index>& list) {
    // The neighbors of a row are the entries of that row of AQ, and of the column of AQ with the same number.
    list.push_back(row);
    for (Index k = pattern.starts[row]; k < pattern.starts[row + 1]; ++k)
      if (!pattern.is_padding(k)) list.push_back(matched_rows[pattern.columns[k]]);
    const Index column = matched_columns[row];
    for (Index k = pattern.starts[column]; k < pattern.starts[column + 1]; ++k)
      if (!pattern.is_padding(transpose_map[k])) list.push_back(pattern.columns[k]);
  }));
}

void RowGraph::merge_partners(std::span<const Index> partners) {
  if (partners.empty()) return;
  Array<Index> leaders(view_.n);
  parallel_for(threads_, view_.n, grain,
               [&](Index v) { leaders[v] = partners[v] == none ? v : std::min(v, partners[v]); });
  merge(leaders, false);
}

void RowGraph::merge_indistinguishable() { merge(first_indistinguishable(view_, threads_), true); }

void RowGraph::merge(const Array<Index>& leaders, bool indistinguishable) {
  const GraphView fine = view_;
  const Array<Index> rank = starts_of(threads_, fine.n, [&](Index v) { return leaders[v] == v; });
  const Index n = rank.back();
  // Indistinguishable vertices need not merge, so a copy of the graph is made only if enough of them would.
  const Index least_saving = indistinguishable ? fine.n / 32 + 1 : 1;
  if (n > fine.n - least_saving) return;

  Array<Index> group_of(fine.n);
  parallel_for(threads_, fine.n, grain, [&](Index v) { group_of[v] = rank[leaders[v]]; });
  const Lists groups = group_by(group_of, n, threads_);
  Lists adjacency = build_adjacency(n, threads_, [&](Index group, std::vector<Index>& list) {
    for (const Index v : indistinguishable ? groups[group].first(1) : groups[group])
      for (const Index u : fine.neighbors(v))
        if (!indistinguishable || leaders[u] == u) list.push_back(group_of[u]);
  });

  const auto weight_of = [&](Index group) {
    Index weight = 0;
    for (const Index v : groups[group]) weight += fine.weight(v);
    return weight;
  };
  Lists rows{starts_of(threads_, n, weight_of), rows_of(groups.items)};
  rows_ = std::move(rows);
  weights_.resize(n);
  vertex_of_.resize(rows_.items.size());
  parallel_for(threads_, n, grain, [&](Index v) {
    weights_[v] = rows_.size(v);
    for (const Index row : rows_[v]) vertex_of_[row] = v;
  });
  adopt(std::move(adjacency));
}

void RowGraph::adopt(Lists adjacency) {
  adjacency_ = std::move(adjacency);
  view_ = {adjacency_.count(), adjacency_.starts.data(), adjacency_.items.data(),
           weights_.empty() ? nullptr : weights_.data()};
}

Array<Index> RowGraph::rows_of(std::span<const Index> vertices) const {
  const auto count = Index(vertices.size());
  if (rows_.items.empty()) {
    Array<Index> rows(count);
    parallel_for(threads_, count, 16 * grain, [&](Index i) { rows[i] = vertices[i]; });
    return rows;
  }
  const Array<Index> starts = starts_of(threads_, count, [&](Index i) { return rows_.size(vertices[i]); });
  Array<Index> rows(starts.back());
  parallel_for(threads_, count, grain, [&](Index i) {
    const auto members = rows_[vertices[i]];
    std::copy(members.begin(), members.end(), rows.begin() + starts[i]);
  });
  return rows;
}

}  // namespace frond
