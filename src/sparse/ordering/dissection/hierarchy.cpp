#include "sparse/ordering/dissection/hierarchy.hpp"

#include "misc/lists.hpp"
#include "misc/prefix_sum.hpp"

namespace frond {
namespace {

constexpr Index grain = 2048;
constexpr Index least_clusters = 40;
constexpr int growth_rounds = 3;
constexpr float strong = 0.5F;  // a tie, against a vertex's strongest

// The number of the finest graph's edges behind each edge.
struct Ties {
  Array<float> strengths;  // empty if all are 1

  float operator[](Index edge) const { return strengths.empty() ? 1 : strengths[edge]; }
  float strongest(const WeightedGraph& graph, Index v) const {
    if (strengths.empty()) return 1;
    float most = 0;
    for (Index k = graph.starts[v]; k < graph.starts[v + 1]; ++k) most = std::max(most, strengths[k]);
    return most;
  }
};

// A bijection that hides the numbering.
std::uint32_t priority(Index v) {
  std::uint32_t x = std::uint32_t(v + 1) * 0x9e3779b1U;
  x = (x ^ (x >> 15)) * 0x85ebca6bU;
  return x ^ (x >> 13);
}

// Whether a vertex outranks all those to which it is strongly tied.
bool is_seed(const WeightedGraph& graph, const Ties& ties, Index v) {
  const std::uint32_t own = priority(v);
  const float least = strong * ties.strongest(graph, v);
  for (Index k = graph.starts[v]; k < graph.starts[v + 1]; ++k)
    if (priority(graph.adjacent[k]) > own && ties[k] >= least) return false;
  return true;
}

// Sums the ties of a vertex, or of a cluster, to each cluster around it. The sums of several can follow one another.
class alignas(64) TieSums {
 public:
  void reset(Index clusters) {
    slots_.resize(std::size_t(clusters) + 1, 0);
    size_ = 0;
  }

  // Starts sums in which one cluster, or `none`, is to be left out.
  void open(Index left_out) {
    first_ = size_;
    make_room(1);
    clusters_[size_] = left_out;
    sums_[size_] = 0;
    slots_[left_out + 1] = size_++;
  }

  // Adds tie(k) for each edge k of the vertex. Whether a cluster is new is too erratic for a branch.
  template <class Tie> void add_edges(const WeightedGraph& graph, const Array<Index>& cluster_of, Index v, Tie tie) {
    make_room(graph.degree(v) + 1);
    Index* slots = slots_.data() + 1;
    Index* clusters = clusters_.data();
    float* sums = sums_.data();
    const Index first = first_;
    Index size = size_;
    for (Index k = graph.starts[v], end = graph.starts[v + 1]; k < end; ++k) {
      const Index cluster = cluster_of[graph.adjacent[k]];
      clusters[size] = cluster;
      sums[size] = 0;
      Index slot = std::clamp(slots[cluster], first, size);
      slot += (size - slot) & -Index(clusters[slot] != cluster);
      slots[cluster] = slot;
      sums[slot] += tie(k);
      size += slot == size;
    }
    size_ = size;
  }

  // Returns the number of sums since `open`.
  Index close() {
    --size_;
    clusters_[first_] = clusters_[size_];
    sums_[first_] = sums_[size_];
    return size_ - first_;
  }

  std::span<const Index> clusters() const { return {clusters_.data(), std::size_t(size_)}; }
  std::span<const float> sums() const { return {sums_.data(), std::size_t(size_)}; }

 private:
  void make_room(Index more) {
    if (std::ssize(sums_) >= Offset{size_} + more) return;
    sums_.resize(2 * (std::size_t(size_) + more));
    clusters_.resize(sums_.size());
  }

  Array<Index> slots_;  // where each cluster's sum was last seen
  Index first_ = 0;
  Index size_ = 0;
  std::vector<Index> clusters_;
  std::vector<float> sums_;
};

// The cluster that attracts a vertex most, if that is at least so much. Light neighbors attract more, or the heavy
// clusters would swallow the rest.
Index choose_cluster(const WeightedGraph& graph, const Array<Index>& cluster_of, const Ties& ties, Index v, float least,
                     TieSums& around) {
  around.open(none);
  around.add_edges(graph, cluster_of, v, [&](Index k) { return ties[k] / float(graph.weights[graph.adjacent[k]]); });
  if (around.close() == 0) return none;
  const auto sums = around.sums();
  const auto best = std::ranges::max_element(sums);
  return *best * float(graph.weights[v]) >= least ? around.clusters()[best - sums.begin()] : none;
}

// As choose_cluster, for the first round on the finest graph, in which the seeds all attract alike.
Index any_adjacent_cluster(const WeightedGraph& graph, const Array<Index>& cluster_of, Index v) {
  Index cluster = none;
  for (const Index u : graph.neighbors(v)) cluster = std::max(cluster, cluster_of[u]);
  return cluster;
}

// Grows clusters around scattered seeds, a layer at a time, and returns their number. A vertex reads only the last
// round's choices, so the threads cannot change the result.
Index find_clusters(const WeightedGraph& graph, const Ties& ties, Array<Index>& cluster_of,
                    std::vector<TieSums>& scratch) {
  const auto threads = int(scratch.size());
  cluster_of.resize(std::size_t(graph.n()) + 1);  // as long as `next`, with which it trades places
  Array<Index> next = starts_of(threads, graph.n(), [&](Index v) { return is_seed(graph, ties, v); });
  parallel_for(threads, graph.n(), 8 * grain, [&](Index v) { cluster_of[v] = next[v + 1] > next[v] ? next[v] : none; });
  const Index seeds = next.back();

  for (int round = 0; round < growth_rounds; ++round) {
    parallel_ranges(threads, graph.n(), grain, [&](Index begin, Index end, int thread) {
      for (Index v = begin; v < end; ++v) {
        next[v] = cluster_of[v];
        if (next[v] != none) continue;
        if (round == 0 && ties.strengths.empty()) {
          next[v] = any_adjacent_cluster(graph, cluster_of, v);
          continue;
        }
        scratch[thread].reset(seeds);
        const float least = round == 0 ? strong * ties.strongest(graph, v) : 0;
        next[v] = choose_cluster(graph, cluster_of, ties, v, least, scratch[thread]);
      }
    });
    cluster_of.swap(next);
  }

  // The few that are left stay alone.
  parallel_for(threads, graph.n(), 8 * grain, [&](Index v) { next[v] = cluster_of[v] == none; });
  const auto alone = Index(sizes_to_starts(next, threads));
  parallel_for(threads, graph.n(), 8 * grain, [&](Index v) {
    if (cluster_of[v] == none) cluster_of[v] = seeds + next[v];
  });
  cluster_of.pop_back();
  return seeds + alone;
}

// The graph of the clusters. Its ties replace those of the finer graph.
WeightedGraph contract(const WeightedGraph& graph, const Array<Index>& cluster_of, Index clusters, Ties& ties,
                       std::vector<TieSums>& scratch) {
  const auto threads = int(scratch.size());
  const Lists members = group_by(cluster_of, clusters, threads);
  WeightedGraph coarse{Array<Index>(std::size_t(clusters) + 1), {}, Array<Index>(clusters), graph.total_weight};
  constexpr Index piece_size = 512;
  std::vector<std::pair<std::vector<Index>, std::vector<float>>> pieces(ceil_div(clusters, piece_size));
  parallel_ranges(threads, clusters, piece_size, [&](Index begin, Index end, int thread) {
    TieSums& around = scratch[thread];
    around.reset(clusters);
    for (Index cluster = begin; cluster < end; ++cluster) {
      around.open(cluster);
      Index weight = 0;
      for (const Index v : members[cluster]) {
        weight += graph.weights[v];
        around.add_edges(graph, cluster_of, v, [&](Index k) { return ties[k]; });
      }
      coarse.weights[cluster] = weight;
      coarse.starts[cluster] = around.close();
    }
    pieces[begin / piece_size] = {{around.clusters().begin(), around.clusters().end()},
                                  {around.sums().begin(), around.sums().end()}};
  });
  coarse.adjacent.resize(sizes_to_starts(coarse.starts, threads));
  ties.strengths.clear();
  ties.strengths.resize(coarse.edges());
  parallel_for(threads, Index(pieces.size()), 4, [&](Index piece) {
    const Index first = coarse.starts[Offset{piece} * piece_size];
    std::ranges::copy(pieces[piece].first, coarse.adjacent.begin() + first);
    std::ranges::copy(pieces[piece].second, ties.strengths.begin() + first);
  });
  return coarse;
}

Index count_isolated(const WeightedGraph& graph, int threads) {
  std::atomic<Index> isolated = 0;
  parallel_ranges(threads, graph.n(), 32 * grain, [&](Index begin, Index end, int /*thread*/) {
    Index count = 0;
    for (Index v = begin; v < end; ++v) count += graph.degree(v) == 0;
    isolated += count;
  });
  return isolated;
}

// Ranks clusters as they are met, in a table that it leaves as it found it.
class Ranking {
 public:
  explicit Ranking(Array<Index>& table) : table_(table.data()) {}
  Ranking(const Ranking&) = delete;
  Ranking& operator=(const Ranking&) = delete;
  ~Ranking() {
    for (const Index cluster : ranked_) table_[cluster] = none;
  }

  Index rank(Index cluster) {
    if (table_[cluster] == none) {
      ranked_.push_back(cluster);
      table_[cluster] = Index(ranked_.size()) - 1;
    }
    return table_[cluster];
  }
  const std::vector<Index>& ranked() const { return ranked_; }

 private:
  Index* table_;
  std::vector<Index> ranked_;
};

}  // namespace

Hierarchy coarsen(const WeightedGraph& graph, int threads) {
  Hierarchy hierarchy;
  Ties ties;
  std::vector<TieSums> scratch(threads);
  while (true) {
    const WeightedGraph& finer = graph_at(graph, hierarchy, hierarchy.size());
    const Index isolated = count_isolated(finer, threads);
    const Index joined = finer.n() - isolated;
    if (joined < 2 * least_clusters) return hierarchy;
    Level level;
    const Index clusters = find_clusters(finer, ties, level.cluster_of, scratch);
    if (clusters - isolated < least_clusters || clusters - isolated > joined - joined / 4) return hierarchy;
    level.graph = contract(finer, level.cluster_of, clusters, ties, scratch);
    hierarchy.push_back(std::move(level));
  }
}

Hierarchy HierarchyShares::share_of(const WeightedGraph& part, std::span<const Index> labels) {
  Hierarchy share;
  Array<Index>& table = ranks_[omp_get_thread_num()];
  std::vector<Index> clusters;
  for (const Level& whole : whole_) {
    if (std::ssize(table) < whole.graph.n()) table.assign(whole.graph.n(), none);
    const WeightedGraph& finer = graph_at(part, share, share.size());
    Level level{Array<Index>(finer.n()), {}};
    Ranking ranking(table);
    for (Index v = 0; v < finer.n(); ++v) level.cluster_of[v] = ranking.rank(whole.cluster_of[labels[v]]);
    if (std::ssize(ranking.ranked()) < least_clusters) break;
    labels = clusters = ranking.ranked();

    Array<Index> weights(clusters.size(), 0);
    for (Index v = 0; v < finer.n(); ++v) weights[level.cluster_of[v]] += finer.weights[v];
    level.graph = induced_subgraph(whole.graph, clusters, table.data(), [&](Index c) { return weights[table[c]]; });
    share.push_back(std::move(level));
  }
  return share;
}

}  // namespace frond
