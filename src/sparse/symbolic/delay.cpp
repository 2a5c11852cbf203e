// Builds the new assembly tree by a stable counting sort of the steps by the front that they go to.
#include "sparse/symbolic/delay.hpp"

#include <numeric>

namespace frond {

AssemblyTree delay_pivots(const AssemblyTree& tree, std::span<const Index> rows, std::span<const Index> columns,
                          std::span<const Index> delays) {
  const Index steps = tree.first_pivot.back();
  AssemblyTree delayed = tree;
  std::fill(delayed.first_pivot.begin(), delayed.first_pivot.end(), 0);
  // Find the new front of each step, and count the pivots of each front.
  Array<Index> destination(steps);
  for (Index front = 0; front < tree.fronts(); ++front)
    for (Index step = tree.first_pivot[front]; step < tree.first_pivot[front + 1]; ++step) {
      Index target = front;
      for (Index levels = delays[step]; levels > 0 && tree.parent[target] != none; --levels)
        target = tree.parent[target];
      destination[step] = target;
      ++delayed.first_pivot[target + 1];
    }
  std::partial_sum(delayed.first_pivot.begin(), delayed.first_pivot.end(), delayed.first_pivot.begin());

  // Place the steps that stay, and then those that move.
  Array<Index> next = delayed.first_pivot;
  for (const bool moves : {false, true})
    for (Index step = 0; step < steps; ++step) {
      if ((delays[step] > 0) != moves) continue;
      const Index position = next[destination[step]]++;
      delayed.row_order[position] = tree.row_order[rows[step]];
      delayed.column_order[position] = tree.column_order[columns[step]];
    }
  return delayed;
}

}  // namespace frond
