#include "sparse/symbolic/distributed/rank_symbolic.hpp"

#include "misc/comm/partition.hpp"
#include "misc/lists.hpp"
#include "misc/parallel.hpp"

namespace frond {
namespace {

template <class U> void append(Array<U>& to, const Array<U>& from, Offset begin, Offset end) {
  to.insert(to.end(), from.begin() + begin, from.begin() + end);
}

class Cutter {
 public:
  Cutter(const SymbolicFactorization& symbolic, const AssemblyMap& assembly_map, const Mapping& mapping, int ranks,
         int threads)
      : whole_(symbolic),
        lines_(assembly_map),
        kinds_(std::ssize(assembly_map.starts) - 1 > symbolic.n() ? 2 : 1),
        mapping_(mapping),
        fronts_(group_by(mapping.owner, ranks, threads)),
        local_front_(symbolic.fronts()),
        local_position_(symbolic.n()),
        plans_(ranks),
        taken_(ranks) {
    parallel_for(threads, ranks, 1, [&](int rank) { cut_subtrees(rank), cut_lines(rank); });
    for (Index k = 0; k < std::ssize(mapping.tops); ++k) local_front_[mapping.tops[k].front] = k;
    for (const Mapping::Top& top : mapping.tops) cut_top(top);
  }

  std::vector<RankSymbolic> take() { return std::move(plans_); }

 private:
  bool is_root(Index front) const {
    const Index parent = whole_.tree.parent[front];
    return parent == none || mapping_.owner[parent] == none;
  }

  // The ranks write to local_front_ and local_position_ only where they own.
  void cut_subtrees(int rank) {
    SymbolicFactorization& symbolic = plans_[rank].symbolic;
    Array<Index>& positions = symbolic.tree.row_order;
    Array<Index> reached;
    symbolic.tree.first_pivot = {0}, symbolic.child_starts = {0}, symbolic.update_starts = {0};
    for (Index local = 0; const Index f : fronts_[rank]) {
      local_front_[f] = local++;
      for (Index p = whole_.tree.first_pivot[f]; p < whole_.tree.first_pivot[f + 1]; ++p)
        local_position_[p] = Index(positions.size()), positions.push_back(p);
      symbolic.tree.first_pivot.push_back(Index(positions.size()));
      if (is_root(f)) append(reached, whole_.update_rows, whole_.update_starts[f], whole_.update_starts[f + 1]);
    }
    std::ranges::sort(reached);
    reached.erase(std::unique(reached.begin(), reached.end()), reached.end());
    const auto own = Index(positions.size());
    const auto local_of = [&](Index p, Index subtree_end) {
      return p < subtree_end ? local_position_[p] : own + Index(std::ranges::lower_bound(reached, p) - reached.begin());
    };

    // In postorder a subtree's positions end with those of its root.
    Array<Index> ends(fronts_.size(rank));
    for (Index local = fronts_.size(rank) - 1; local >= 0; --local) {
      const Index f = fronts_[rank][local];
      ends[local] = is_root(f) ? whole_.tree.first_pivot[f + 1] : ends[local_front_[whole_.tree.parent[f]]];
    }
    for (const Index f : fronts_[rank]) {
      symbolic.tree.parent.push_back(is_root(f) ? none : local_front_[whole_.tree.parent[f]]);
      for (const Index child : whole_.children_of(f)) symbolic.children.push_back(local_front_[child]);
      symbolic.child_starts.push_back(Index(symbolic.children.size()));
      for (Offset u = whole_.update_starts[f]; u < whole_.update_starts[f + 1]; ++u) {
        symbolic.update_rows.push_back(local_of(whole_.update_rows[u], ends[local_front_[f]]));
        symbolic.relative_indices.push_back(is_root(f) ? none : whole_.relative_indices[u]);
      }
      symbolic.update_starts.push_back(std::ssize(symbolic.update_rows));
    }
    append(positions, reached, 0, std::ssize(reached));
  }

  void cut_lines(int rank) {
    const SymbolicFactorization& symbolic = plans_[rank].symbolic;
    AssemblyMap& assembly_map = plans_[rank].assembly_map;
    assembly_map.starts = {0};
    for (Offset kind = 0; kind < kinds_; ++kind)
      for (Index p = 0; p < symbolic.n(); ++p) {
        const Offset line = kind * whole_.n() + symbolic.tree.row_order[p];
        const Index count = p < symbolic.tree.first_pivot.back() ? lines_.starts[line + 1] - lines_.starts[line] : 0;
        assembly_map.starts.push_back(assembly_map.starts.back() + count);
      }
    assembly_map.local.reserve(assembly_map.starts.back()), assembly_map.sources.reserve(assembly_map.starts.back());
    for (Offset kind = 0; kind < kinds_; ++kind)
      for (const Index f : fronts_[rank]) {
        const Index* starts = lines_.starts.data() + kind * whole_.n();
        const Index begin = starts[whole_.tree.first_pivot[f]], end = starts[whole_.tree.first_pivot[f + 1]];
        append(assembly_map.local, lines_.local, begin, end), append(assembly_map.sources, lines_.sources, begin, end);
      }
  }

  FrontShape shape_of(Index front) const {
    if (mapping_.owner[front] == none) return mapping_.tops[local_front_[front]].shape;
    return {0, whole_.updates(front), std::max(whole_.updates(front), 1), {mapping_.owner[front]}};
  }

  void cut_top(const Mapping::Top& top) {
    const Index first_position = whole_.tree.first_pivot[top.front];
    std::vector<int> involved;
    const auto involve = [&](GridShape grid) {
      for (int k = 0; k < grid.size(); ++k) involved.push_back(grid.first + k);
    };
    involve(top.shape.grid);
    for (const Index child : whole_.children_of(top.front)) involve(shape_of(child).grid);
    std::ranges::sort(involved);
    involved.erase(std::unique(involved.begin(), involved.end()), involved.end());

    for (const int rank : involved) {
      RankSymbolic& symbolic = plans_[rank];
      const auto first_child = Index(symbolic.children.size());
      for (const Index child : whole_.children_of(top.front))
        if (top.shape.grid.holds(rank) || shape_of(child).grid.holds(rank)) add_child(rank, child);
      symbolic.tops.push_back(
          {top.shape, first_position, first_child, Index(symbolic.children.size()), Index(symbolic.entries.size()), 0});
      taken_[rank].push_back(local_front_[top.front]);
    }
    for (int side = 0; side < kinds_; ++side)
      for (Index j = 0; j < top.shape.pivots; ++j) {
        const Offset line = Offset{side} * whole_.n() + first_position + j;
        for (Index e = lines_.starts[line]; e < lines_.starts[line + 1]; ++e) {
          add_entry(top.shape, side, lines_.local[e], j, lines_.sources[e]);
          if (kinds_ == 2 && lines_.local[e] == j) add_entry(top.shape, 1, j, j, lines_.sources[e]);
        }
      }
    for (const int rank : involved) plans_[rank].tops.back().end_entry = Index(plans_[rank].entries.size());
  }

  void add_child(int rank, Index child) {
    RankSymbolic& symbolic = plans_[rank];
    const FrontShape shape = shape_of(child);
    const bool is_top = mapping_.owner[child] == none;
    Index own = shape.grid.holds(rank) ? local_front_[child] : none;
    if (is_top && own != none) own = Index(std::ranges::lower_bound(taken_[rank], own) - taken_[rank].begin());
    symbolic.children.push_back({shape, is_top, own, std::ssize(symbolic.landings)});
    append(symbolic.landings, whole_.relative_indices, whole_.update_starts[child], whole_.update_starts[child + 1]);
  }

  void add_entry(const FrontShape& shape, int side, Index row, Index column, Index source) {
    const int rank =
        shape.grid.rank_at(shape.block_of(row) % shape.grid.rows, shape.block_of(column) % shape.grid.columns);
    plans_[rank].entries.push_back({side, Axis::down(shape, rank).local(row), Axis::across(shape, rank).local(column)});
    plans_[rank].entry_sources.push_back(source);
  }

  const SymbolicFactorization& whole_;
  const AssemblyMap& lines_;
  int kinds_;  // of lines
  const Mapping& mapping_;
  Lists fronts_;              // of each rank's subtrees
  Array<Index> local_front_;  // in its rank's plan, or among the mapping's tops
  Array<Index> local_position_;
  std::vector<RankSymbolic> plans_;
  std::vector<std::vector<Index>> taken_;  // which of the mapping's tops each rank has so far
};

}  // namespace

std::vector<RankSymbolic> cut_for_ranks(const SymbolicFactorization& symbolic, const AssemblyMap& assembly_map,
                                        const Mapping& mapping, int ranks, int threads) {
  return Cutter(symbolic, assembly_map, mapping, ranks, threads).take();
}

RankSymbolic deal_to_ranks(const Communicator& comm, const RankSymbolic* plans) {
  const auto arrays = [](auto& p) {
    return std::tie(p.symbolic.tree.row_order, p.symbolic.tree.first_pivot, p.symbolic.tree.parent,
                    p.symbolic.child_starts, p.symbolic.children, p.symbolic.update_starts, p.symbolic.update_rows,
                    p.symbolic.relative_indices, p.assembly_map.starts, p.assembly_map.local, p.assembly_map.sources,
                    p.tops, p.children, p.landings, p.entries, p.entry_sources);
  };
  RankSymbolic own;
  [&]<std::size_t... k>(std::index_sequence<k...>) {
    (deal(comm, std::get<k>(arrays(own)), [&](int rank) { return std::span(std::get<k>(arrays(plans[rank]))); }), ...);
  }
  (std::make_index_sequence<std::tuple_size_v<decltype(arrays(own))>>());
  own.symbolic.tree.column_order = own.symbolic.tree.row_order;
  return own;
}

}  // namespace frond
