#include "sparse/symbolic/supernodes.hpp"

#include <algorithm>
#include <numeric>

#include "misc/prefix_sum.hpp"
#include "sparse/symbolic/traversal.hpp"

namespace frond {
namespace {

constexpr Index grain = 8192;

struct Front {
  Index pivots;
  Index updates;
  Offset zeros;

  Offset entries() const { return Offset{pivots} * (pivots + 1) / 2 + Offset{pivots} * updates; }
  // The zeros that a child's columns gain in this front.
  Offset padding_for(const Front& child) const { return Offset{child.pivots} * (pivots + updates - child.updates); }
  Front with(const Front& child) const {
    return {pivots + child.pivots, updates, zeros + child.zeros + padding_for(child)};
  }
  // At worst, two siblings share no more update rows than the size of their parent forces them to.
  Front beside(const Front& sibling, Index relative_indices) const {
    const auto rows = Index(std::min<Offset>(Offset{updates} + sibling.updates, relative_indices));
    Front both{pivots + sibling.pivots, rows, zeros + sibling.zeros};
    both.zeros += both.entries() - entries() - sibling.entries();
    return both;
  }
};

// The explicit zeros that a front may hold. Merging a child saves a front's overhead, and the assembly of an update
// matrix, which costs as much as factoring a few more columns.
struct Allowance {
  double per_front;
  double per_update_row;  // of the child
  double per_entry;       // of the merged front

  bool admits(const Front& parent, const Front& child) const {
    const double saved = per_front + per_update_row * child.updates;
    return double(parent.padding_for(child)) <= saved && holds(parent.with(child), saved);
  }

  bool admits_siblings(const Front& a, const Front& b, const Front& both) const {
    const auto triangle = [](const Front& front) { return 0.5 * front.updates * front.updates; };
    return triangle(both) - triangle(a) - triangle(b) <= per_front + per_update_row * both.updates &&
           holds(both, per_front);
  }

  bool holds(const Front& merged, double saved) const {
    return double(merged.zeros) <= saved + per_entry * double(merged.entries());
  }
};

// A GPU gains more from larger fronts. How many zeros that is worth depends on the entries that they come on top of.
Allowance allowance_for(const EliminationTree& tree, bool for_gpu) {
  if (!for_gpu) return {48, 4, 0.1};
  const auto entries = double(std::accumulate(tree.updates.begin(), tree.updates.end(), Offset{0}));
  const double per_front = std::clamp(2 * entries / double(tree.updates.size() + 1), 128.0, 512.0);
  return {per_front, per_front / 28, 0.1};
}

// Runs of nodes whose columns share one structure, as a forest in postorder.
struct Chains {
  Array<Index> starts;
  Array<Index> parent;
  Array<Front> fronts;
};

Chains find_chains(const GraphView& graph, const EliminationTree& tree, int threads) {
  const auto weight = [&](Index node) { return graph.weight(tree.order[node]); };
  const Array<Index> before = starts_of(threads, graph.n, [&](Index node) {
    return node == 0 || tree.parent[node - 1] != node || tree.updates[node - 1] != tree.updates[node] + weight(node);
  });
  const Index count = before.back();
  Chains chains{Array<Index>(std::size_t(count) + 1), Array<Index>(count), Array<Front>(count)};
  chains.starts[count] = graph.n;
  parallel_for(threads, graph.n, grain, [&](Index node) {
    if (before[node + 1] > before[node]) chains.starts[before[node]] = node;
  });
  parallel_for(threads, count, grain, [&](Index chain) {
    const Index last = chains.starts[chain + 1] - 1;
    chains.parent[chain] = tree.parent[last] == none ? none : before[tree.parent[last] + 1] - 1;
    chains.fronts[chain] = {0, tree.updates[last], 0};
    for (Index node = chains.starts[chain]; node <= last; ++node) chains.fronts[chain].pivots += weight(node);
  });
  return chains;
}

// The later chain that each is merged into, or `none`.
class Merges {
 public:
  Merges(Chains& chains, const Allowance& allowance, int threads)
      : fronts_(chains.fronts), allowance_(allowance), into_(chains.parent.size()), is_leaf_(into_.size()) {
    Lists children = group_by(chains.parent, Index(into_.size()), threads);
    traverse_upward(threads, chains.parent, children.starts, [&](Index chain, int /*thread*/) {
      const std::span own(children.items.data() + children.starts[chain], std::size_t(children.size(chain)));
      into_[chain] = none;
      const Index rows = fronts_[chain].pivots + fronts_[chain].updates;
      const auto rest = absorb_children(chain, own);
      is_leaf_[chain] =
          char(rest.empty() && std::ranges::all_of(own, [&](Index child) { return is_leaf_[child] != 0; }));
      join_leaves(rest, rows);
    });
  }

  Index into(Index chain) const { return into_[chain]; }

 private:
  // Those that bring the fewest zeros go first. Returns the others.
  std::span<Index> absorb_children(Index chain, std::span<Index> children) {
    Front& front = fronts_[chain];
    std::ranges::sort(children, {}, [&](Index child) { return std::pair(front.padding_for(fronts_[child]), child); });
    std::size_t rest = 0;
    for (Index& child : children) {
      if (allowance_.admits(front, fronts_[child])) {
        front = front.with(fronts_[child]);
        into_[child] = chain;
      } else {
        std::swap(child, children[rest++]);
      }
    }
    return children.first(rest);
  }

  // A large front may have thousands of tiny leaves, such as the slack variables of its constraints.
  void join_leaves(std::span<Index> siblings, Index relative_indices) {
    std::ranges::sort(siblings, std::greater());
    Index host = none;
    for (const Index chain : siblings) {
      if (is_leaf_[chain] == 0) continue;
      if (host != none) {
        const Front both = fronts_[host].beside(fronts_[chain], relative_indices);
        if (allowance_.admits_siblings(fronts_[host], fronts_[chain], both)) {
          fronts_[host] = both;
          into_[chain] = host;
          continue;
        }
      }
      host = chain;
    }
  }

  Array<Front>& fronts_;
  Allowance allowance_;
  Array<Index> into_;
  Array<char> is_leaf_;  // once its children are merged
};

// Pivots that the same descendants reach become neighbors, so that update rows fall in runs in their ancestors.
void sort_pivots(Lists& nodes, const EliminationTree& tree, int threads) {
  constexpr Index least_sorted = 16;
  parallel_for(threads, nodes.count(), 64, [&](Index front) {
    if (nodes.size(front) < least_sorted) return;
    std::ranges::sort(nodes.items.begin() + nodes.starts[front], nodes.items.begin() + nodes.starts[front + 1], {},
                      [&](Index node) { return Offset{tree.earliest[node]} << 32 | node; });
  });
}

}  // namespace

Supernodes relaxed_supernodes(const GraphView& graph, const EliminationTree& tree, const AnalysisRequest& request) {
  const int threads = request.threads;
  Chains chains = find_chains(graph, tree, threads);
  const Merges merges(chains, allowance_for(tree, request.for_gpu), threads);

  // A front takes the rank of its last chain, which keeps the postorder.
  const auto count = Index(chains.parent.size());
  const Array<Index> rank = starts_of(threads, count, [&](Index chain) { return merges.into(chain) == none; });
  Array<Index> front_of_chain(count);
  for (Index chain = count - 1; chain >= 0; --chain)
    front_of_chain[chain] = merges.into(chain) == none ? rank[chain] : front_of_chain[merges.into(chain)];

  Supernodes supernodes;
  supernodes.parent.resize(rank.back());
  Array<Index> front_of_node(graph.n);
  parallel_for(threads, count, grain, [&](Index chain) {
    const Index front = front_of_chain[chain];
    const Index parent = chains.parent[chain];
    if (merges.into(chain) == none) supernodes.parent[front] = parent == none ? none : front_of_chain[parent];
    std::fill(front_of_node.begin() + chains.starts[chain], front_of_node.begin() + chains.starts[chain + 1], front);
  });
  supernodes.vertices = group_by(front_of_node, rank.back(), threads);
  if (request.ordering != Ordering::natural && request.ordering != Ordering::given)
    sort_pivots(supernodes.vertices, tree, threads);
  Array<Index>& items = supernodes.vertices.items;
  parallel_for(threads, graph.n, grain, [&](Index k) { items[k] = tree.order[items[k]]; });
  return supernodes;
}

}  // namespace frond
