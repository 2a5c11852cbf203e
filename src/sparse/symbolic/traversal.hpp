// A parallel traversal of a forest from the leaves up.
#pragma once

#include <span>

#include "misc/array.hpp"
#include "misc/parallel.hpp"

namespace frond {

// Calls visit(node, thread) on every node, after it has been called on the node's children. The thread that finishes a
// node's last child goes on to that node, so no thread waits.
template <class Visit>
void traverse_upward(int threads, std::span<const Index> parent, std::span<const Index> child_starts, Visit visit) {
  const auto nodes = Index(parent.size());
  Array<Index> pending(nodes);  // how many children of each node are not finished
  parallel_for(threads, nodes, 1 << 15,
               [&](Index node) { pending[node] = child_starts[node + 1] - child_starts[node]; });
  parallel_ranges(threads, nodes, 256, [&](Index begin, Index end, int thread) {
    for (Index leaf = begin; leaf < end; ++leaf) {
      if (child_starts[leaf + 1] > child_starts[leaf]) continue;
      for (Index node = leaf;;) {
        visit(node, thread);
        node = parent[node];
        if (node == none) break;
        const Index unfinished = std::atomic_ref(pending[node]).fetch_sub(1, std::memory_order_acq_rel) - 1;
        if (unfinished > 0) break;
      }
    }
  });
}

}  // namespace frond
