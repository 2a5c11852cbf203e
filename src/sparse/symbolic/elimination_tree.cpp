// The elimination tree, its postorder and the column counts of L. The independent blocks of a dissection are traversed
// in parallel.
#include "sparse/symbolic/elimination_tree.hpp"

#include <utility>
#include <vector>

#include "misc/prefix_sum.hpp"

namespace frond {
namespace {

using OrderBlock = VertexOrder::Block;

// Visits the positions of an order, one depth of its blocks at a time, and the blocks of one depth in parallel.
class BlockTraversal {
 public:
  BlockTraversal(const VertexOrder& order, int threads) : threads_(threads) {
    std::vector<OrderBlock> blocks = order.blocks;
    if (blocks.empty()) blocks.push_back({0, Index(order.vertices.size()), 0});
    std::ranges::sort(blocks, std::greater(), &OrderBlock::depth);
    for (const OrderBlock& block : blocks) {
      if (depths_.empty() || depths_.back().back().depth != block.depth) depths_.emplace_back();
      depths_.back().push_back(block);
    }
  }

  // Visits each position after its descendants in the elimination tree.
  template <class Visit> void upward(Visit visit) const {
    for (const auto& peers : depths_)
      for_each(peers, [&](OrderBlock block) {
        for (Index i = block.begin; i < block.end; ++i) visit(i);
      });
  }

  // Visits each position before its descendants.
  template <class Visit> void downward(Visit visit) const {
    for (auto peers = depths_.rbegin(); peers != depths_.rend(); ++peers)
      for_each(*peers, [&](OrderBlock block) {
        for (Index i = block.end - 1; i >= block.begin; --i) visit(i);
      });
  }

 private:
  template <class Visit> void for_each(const std::vector<OrderBlock>& peers, Visit visit) const {
    parallel_for(threads_, Index(peers.size()), 1, [&](Index k) { visit(peers[k]); });
  }

  int threads_;
  std::vector<std::vector<OrderBlock>> depths_;  // the blocks of each depth, deepest first
};

// The elimination tree on the positions of an order, and a postorder of it in which each node's largest child comes
// last.
class PostorderedForest {
 public:
  PostorderedForest(const GraphView& graph, const VertexOrder& order, const BlockTraversal& traversal, int threads)
      : nodes_(graph.n) {
    find_parents(graph, order, traversal, threads);
    number_in_postorder(traversal, threads);
  }

  // Each of these takes a position. parent() returns a position, and the other two return numbers in the postorder.
  Index parent(Index i) const { return nodes_[i].parent; }
  Index postorder(Index i) const { return nodes_[i].postorder; }
  Index first_descendant(Index i) const { return nodes_[i].postorder + 1 - nodes_[i].size; }

 private:
  struct Node {
    Index parent;
    Index size;  // the nodes in its subtree
    Index postorder;
  };

  // Liu's algorithm, with path compression. It leaves in each child's `postorder` the number of nodes in the subtrees
  // of its earlier siblings.
  void find_parents(const GraphView& graph, const VertexOrder& order, const BlockTraversal& traversal, int threads) {
    const Array<Index> position = inverse_permutation(order.vertices, threads);
    Array<Index> ancestor(graph.n);
    traversal.upward([&](Index i) {
      Node node{none, 1, 0};
      const auto append_child = [&](Index child) {
        nodes_[child].postorder = node.size - 1;
        node.size += nodes_[child].size;
      };
      Index largest = none;  // the largest child so far, which is held back to come last
      const auto adopt = [&](Index child) {
        nodes_[child].parent = i;
        if (largest == none || nodes_[child].size > nodes_[largest].size) std::swap(child, largest);
        if (child != none) append_child(child);
      };
      ancestor[i] = none;
      graph.prefetch_ahead(order.vertices, i);
      for (const Index u : graph.neighbors(order.vertices[i]))
        for (Index j = position[u]; j < i;) {
          const Index next = std::exchange(ancestor[j], i);
          if (next == none) adopt(j);
          j = next == none ? i : next;
        }
      if (largest != none) append_child(largest);
      nodes_[i] = node;
    });
  }

  // A subtree starts where its parent's does, after the subtrees of its earlier siblings, and ends with its root.
  void number_in_postorder(const BlockTraversal& traversal, int threads) {
    const Array<Index> before_root = starts_of(threads, Index(nodes_.size()),
                                               [&](Index i) { return nodes_[i].parent == none ? nodes_[i].size : 0; });
    traversal.downward([&](Index i) {
      Node& node = nodes_[i];
      node.postorder += node.size - 1 + (node.parent == none ? before_root[i] : first_descendant(node.parent));
    });
  }

  Array<Node> nodes_;
};

// Row i of L is a subtree of the elimination tree with its root at node i, the row subtree. This adds the row's weight
// to tree.updates at each leaf of that subtree, and subtracts it at the root and at the least common ancestor of each
// two consecutive leaves. The sum of these marks over the descendants of a node is then its column count. It also sets
// tree.earliest.
//
// Common ancestors come from a heavy-path decomposition: a node lies on one path with its largest child, and head[node]
// is the highest node of that path.
void mark_row_subtrees(const GraphView& graph, const Array<Index>& head, EliminationTree& tree, int threads) {
  const Array<Index> node_of = inverse_permutation(tree.order, threads);
  const auto common_ancestor = [&](Index a, Index b) {
    while (head[a] != head[b]) {
      Index& lower = head[a] < head[b] ? a : b;
      lower = tree.parent[head[lower]];
    }
    return std::max(a, b);
  };
  const auto add = [&](Index node, Index weight) {
    std::atomic_ref(tree.updates[node]).fetch_add(weight, std::memory_order_relaxed);
  };
  parallel_ranges(threads, graph.n, 1024, [&](Index begin, Index end, int /*thread*/) {
    std::vector<Index> buffer;
    for (Index i = begin; i < end; ++i) {
      graph.prefetch_ahead(tree.order, i);
      const auto neighbors = graph.neighbors(tree.order[i]);
      if (buffer.size() < neighbors.size()) buffer.resize(neighbors.size());
      // List the earlier neighbors of node i, in postorder.
      std::size_t count = 0;
      for (const Index u : neighbors) {
        buffer[count] = node_of[u];
        count += buffer[count] < i;
      }
      const auto row = std::span(buffer).first(count);
      std::ranges::sort(row);
      tree.earliest[i] = row.empty() ? i : row[0];
      if (row.empty()) continue;
      const Index weight = graph.weight(tree.order[i]);
      add(row[0], weight);
      add(i, -weight);
      for (std::size_t k = 1; k < row.size(); ++k)
        if (const Index ancestor = common_ancestor(row[k - 1], row[k]); ancestor != row[k]) {
          add(row[k], weight);
          add(ancestor, -weight);
        }
    }
  });
}

}  // namespace

EliminationTree elimination_tree(const GraphView& graph, const VertexOrder& order, int threads) {
  const BlockTraversal traversal(order, threads);
  const PostorderedForest forest(graph, order, traversal, threads);
  // Renumber the nodes in postorder, and find the heavy paths.
  EliminationTree tree{Array<Index>(graph.n), Array<Index>(graph.n), Array<Index>(graph.n), Array<Index>(graph.n)};
  Array<Index> head(graph.n);
  traversal.downward([&](Index i) {
    const Index node = forest.postorder(i);
    const Index parent = forest.parent(i) == none ? none : forest.postorder(forest.parent(i));
    tree.order[node] = order.vertices[i];
    tree.parent[node] = parent;
    tree.updates[node] = 0;
    head[node] = parent == node + 1 ? head[parent] : node;
  });

  mark_row_subtrees(graph, head, tree, threads);
  // A subtree is a range of nodes, so the sum of its marks is the difference of two prefix sums. The prefix sums are
  // unsigned because they may wrap around.
  const auto before = starts_of<std::uint32_t>(threads, graph.n, [&](Index node) { return tree.updates[node]; });
  parallel_for(threads, graph.n, 1 << 15, [&](Index i) {
    tree.updates[forest.postorder(i)] = Index(before[forest.postorder(i) + 1] - before[forest.first_descendant(i)]);
  });
  return tree;
}

}  // namespace frond
