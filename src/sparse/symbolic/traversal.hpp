#pragma once

#include <span>

#include "misc/array.hpp"
#include "misc/parallel.hpp"

namespace frond {

// Calls visit(node, thread) on every node of a forest, after its children. Whoever finishes a node's last child goes on
// to that node, so no thread waits.
template <class Visit>
void traverse_upward(int threads, std::span<const Index> parent, std::span<const Index> child_starts, Visit visit) {
  const auto nodes = Index(parent.size());
  Array<Index> pending(nodes);
  parallel_for(threads, nodes, 1 << 15,
               [&](Index node) { pending[node] = child_starts[node + 1] - child_starts[node]; });
  parallel_ranges(threads, nodes, 256, [&](Index begin, Index end, int thread) {
    for (Index leaf = begin; leaf < end; ++leaf) {
      if (child_starts[leaf + 1] > child_starts[leaf]) continue;
      Index node = leaf;
      do {
        visit(node, thread);
        node = parent[node];
      } while (node != none && std::atomic_ref(pending[node]).fetch_sub(1, std::memory_order_acq_rel) == 1);
    }
  });
}

}  // namespace frond
