#include "sparse/symbolic/split.hpp"

#include <algorithm>

namespace frond {

SplitFronts::SplitFronts(const SymbolicFactorization& whole, const AssemblyMap& whole_map, Offset most_entries,
                         Index grain)
    : assembly_map{whole_map.starts, whole_map.local, {}}, last_piece(whole.fronts()) {
  const Index n = whole.n();
  AssemblyTree& tree = symbolic.tree;
  tree = {whole.tree.row_order, whole.tree.column_order, {0}, {}};
  symbolic.child_starts = {0};
  symbolic.update_starts = {0};

  for (Index f = 0; f < whole.fronts(); ++f) {
    const Index first = whole.tree.first_pivot[f];
    const Index end = whole.tree.first_pivot[f + 1];
    for (const Index child : whole.children_of(f)) {
      symbolic.children.push_back(last_piece[child]);
      tree.parent[last_piece[child]] = tree.fronts();
    }

    // Each piece takes the positions [begin, stop), and passes all its other rows to the next.
    for (Index begin = first;;) {
      const Index rows = whole.rows(f) - (begin - first);
      const Offset width = std::max<Offset>(most_entries / std::max(rows, 1) / grain, 1) * grain;
      const Index stop = Index(std::min<Offset>(begin + width, end));
      // The piece's local rows start at `begin`. That shifts its arrowheads: their columns and, for LU, their rows.
      for (Index part = begin; part < std::ssize(whole_map.starts) - 1 && begin > first; part += n)
        for (Index e = whole_map.starts[part]; e < whole_map.starts[part + stop - begin]; ++e)
          assembly_map.local[e] -= begin - first;

      for (Index position = stop; position < end; ++position) symbolic.update_rows.push_back(position);
      for (Offset u = whole.update_starts[f]; u < whole.update_starts[f + 1]; ++u)
        symbolic.update_rows.push_back(whole.update_rows[u]);
      for (Index row = 0; row < rows - (stop - begin); ++row)
        symbolic.relative_indices.push_back(stop < end ? row : whole.relative_indices[whole.update_starts[f] + row]);
      symbolic.update_starts.push_back(std::ssize(symbolic.update_rows));
      symbolic.child_starts.push_back(Index(symbolic.children.size()));
      tree.first_pivot.push_back(stop);
      tree.parent.push_back(stop < end ? tree.fronts() + 1 : none);
      last_piece[f] = tree.fronts() - 1;
      if (stop == end) break;
      symbolic.children.push_back(last_piece[f]);
      begin = stop;
    }
  }
}

}  // namespace frond
