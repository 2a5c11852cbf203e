#include "sparse/symbolic/distributed/rank_symbolic.hpp"

#include <numeric>

#include "misc/comm/partition.hpp"
#include "misc/lists.hpp"
#include "misc/parallel.hpp"

namespace frond {
namespace {

template <class U> void append(Array<U>& to, const Array<U>& from, Offset begin, Offset end) {
  to.insert(to.end(), from.begin() + begin, from.begin() + end);
}

template <class U> void sort_and_remove_repeats(Array<U>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

class SymbolicCutter {
 public:
  SymbolicCutter(const SymbolicFactorization& symbolic, const AssemblyMap& assembly_map, const Mapping& mapping,
                 int ranks, int threads)
      : whole_(symbolic),
        whole_map_(assembly_map),
        sides_(std::ssize(assembly_map.starts) - 1 > symbolic.n() ? 2 : 1),
        mapping_(mapping),
        fronts_(group_by(mapping.owner, ranks, threads)),
        local_front_(symbolic.fronts()),
        local_position_(symbolic.n()),
        shares_(ranks),
        taken_(ranks) {
    parallel_for(threads, ranks, 1, [&](int rank) {
      cut_subtrees(rank);
      cut_assembly_map(rank);
    });
    for (Index k = 0; k < std::ssize(mapping.tops); ++k) local_front_[mapping.tops[k].front] = k;
    for (const Mapping::Top& top : mapping.tops) cut_top(top);
    find_unfactored_head_rows();
  }

  std::vector<RankSymbolic> take() { return std::move(shares_); }

 private:
  bool is_subtree_root(Index front) const {
    const Index parent = whole_.tree.parent[front];
    return parent == none || mapping_.owner[parent] == none;
  }

  // This may run for several ranks at once, since each writes only its own part of local_front_ and local_position_.
  void cut_subtrees(int rank) {
    SymbolicFactorization& subtrees = shares_[rank].subtrees;
    Array<Index>& global_fronts = shares_[rank].global_fronts;
    Array<Index>& positions = subtrees.tree.row_order;
    Array<Index> unfactored;
    subtrees.tree.first_pivot = {0};
    for (const Index f : fronts_[rank]) {
      local_front_[f] = Index(global_fronts.size());
      global_fronts.push_back(f);
      for (Index p = whole_.tree.first_pivot[f]; p < whole_.tree.first_pivot[f + 1]; ++p) {
        local_position_[p] = Index(positions.size());
        positions.push_back(p);
      }
      subtrees.tree.first_pivot.push_back(Index(positions.size()));
      if (is_subtree_root(f))
        append(unfactored, whole_.update_rows, whole_.update_starts[f], whole_.update_starts[f + 1]);
    }
    sort_and_remove_repeats(unfactored);
    const auto factored = Index(positions.size());
    const auto local_of = [&](Index p, Index subtree_end) {
      if (p < subtree_end) return local_position_[p];
      return factored + Index(std::ranges::lower_bound(unfactored, p) - unfactored.begin());
    };

    // In postorder a subtree's positions end with those of its root.
    Array<Index> ends(fronts_.size(rank));
    for (Index local = fronts_.size(rank) - 1; local >= 0; --local) {
      const Index f = fronts_[rank][local];
      ends[local] = is_subtree_root(f) ? whole_.tree.first_pivot[f + 1] : ends[local_front_[whole_.tree.parent[f]]];
    }

    subtrees.child_starts = {0};
    subtrees.update_starts = {0};
    for (const Index f : fronts_[rank]) {
      subtrees.tree.parent.push_back(is_subtree_root(f) ? none : local_front_[whole_.tree.parent[f]]);
      for (const Index child : whole_.children_of(f)) subtrees.children.push_back(local_front_[child]);
      subtrees.child_starts.push_back(Index(subtrees.children.size()));
      for (Offset u = whole_.update_starts[f]; u < whole_.update_starts[f + 1]; ++u) {
        subtrees.update_rows.push_back(local_of(whole_.update_rows[u], ends[local_front_[f]]));
        subtrees.relative_indices.push_back(is_subtree_root(f) ? none : whole_.relative_indices[u]);
      }
      subtrees.update_starts.push_back(std::ssize(subtrees.update_rows));
    }
    append(positions, unfactored, 0, std::ssize(unfactored));
  }

  // Returns where the arrowheads' columns (side 0) or rows (side 1) begin in the whole assembly map, by position.
  const Index* arrowhead_starts(int side) const { return whole_map_.starts.data() + Offset{side} * whole_.n(); }

  void cut_assembly_map(int rank) {
    const AssemblyTree& tree = shares_[rank].subtrees.tree;
    AssemblyMap& map = shares_[rank].assembly_map;
    map.starts = {0};
    for (int side = 0; side < sides_; ++side) {
      const Index* starts = arrowhead_starts(side);
      for (Index p = 0; p < std::ssize(tree.row_order); ++p) {
        const Index position = tree.row_order[p];
        const Index count = p < tree.first_pivot.back() ? starts[position + 1] - starts[position] : 0;
        map.starts.push_back(map.starts.back() + count);
      }
    }
    map.local.reserve(map.starts.back());
    map.sources.reserve(map.starts.back());
    for (int side = 0; side < sides_; ++side)
      for (const Index f : fronts_[rank]) {
        const Index begin = arrowhead_starts(side)[whole_.tree.first_pivot[f]];
        const Index end = arrowhead_starts(side)[whole_.tree.first_pivot[f + 1]];
        append(map.local, whole_map_.local, begin, end);
        append(map.sources, whole_map_.sources, begin, end);
      }
  }

  // Returns TopChild::shape.
  BlockCyclicShape shape_of(Index child) const {
    if (mapping_.owner[child] == none) return mapping_.tops[local_front_[child]].shape;
    return {0, whole_.updates(child), std::max(whole_.updates(child), 1), {mapping_.owner[child]}};
  }

  // Lists the ranks that have a part of a top front or of one of its children.
  Array<int> involved_ranks(const Mapping::Top& top) const {
    Array<int> ranks;
    const auto add_grid = [&](GridShape grid) {
      for (int k = 0; k < grid.size(); ++k) ranks.push_back(grid.first + k);
    };
    add_grid(top.shape.grid);
    for (const Index child : whole_.children_of(top.front)) add_grid(shape_of(child).grid);
    sort_and_remove_repeats(ranks);
    return ranks;
  }

  void cut_top(const Mapping::Top& top) {
    const Index first_position = whole_.tree.first_pivot[top.front];
    const Array<int> involved = involved_ranks(top);
    for (const int rank : involved) {
      RankSymbolic& share = shares_[rank];
      TopFront front{top.front, top.shape, first_position, Index(share.head_rows.size())};
      front.entries.begin = Index(share.entries.size());
      front.children.begin = Index(share.children.size());
      for (const Index child : whole_.children_of(top.front))
        if (top.shape.grid.holds(rank) || shape_of(child).grid.holds(rank)) add_child(rank, child);
      front.children.end = Index(share.children.size());
      share.tops.push_back(front);
      taken_[rank].push_back(local_front_[top.front]);
    }

    // The diagonal of LU is in the arrowheads' columns, and goes to both sides.
    for (int side = 0; side < sides_; ++side) {
      const Index* starts = arrowhead_starts(side) + first_position;
      for (Index j = 0; j < top.shape.pivots; ++j)
        for (Index e = starts[j]; e < starts[j + 1]; ++e) {
          add_entry(top.shape, side, whole_map_.local[e], j, whole_map_.sources[e]);
          if (sides_ == 2 && whole_map_.local[e] == j) add_entry(top.shape, 1, j, j, whole_map_.sources[e]);
        }
    }
    for (const int rank : involved) shares_[rank].tops.back().entries.end = Index(shares_[rank].entries.size());

    Array<Index>& head_rows = shares_[top.shape.grid.first].head_rows;
    for (Index j = 0; j < top.shape.pivots; ++j) head_rows.push_back(first_position + j);
    append(head_rows, whole_.update_rows, whole_.update_starts[top.front], whole_.update_starts[top.front + 1]);
  }

  void add_child(int rank, Index child) {
    RankSymbolic& share = shares_[rank];
    const BlockCyclicShape shape = shape_of(child);
    const bool is_top = mapping_.owner[child] == none;
    Index own = shape.grid.holds(rank) ? local_front_[child] : none;
    if (is_top && own != none) own = Index(std::ranges::lower_bound(taken_[rank], own) - taken_[rank].begin());
    share.children.push_back({shape, is_top, own, std::ssize(share.relative_indices)});
    append(share.relative_indices, whole_.relative_indices, whole_.update_starts[child],
           whole_.update_starts[child + 1]);
  }

  void add_entry(const BlockCyclicShape& shape, int side, Index row, Index column, Index source) {
    const int rank =
        shape.grid.rank_at(shape.block_of(row) % shape.grid.rows, shape.block_of(column) % shape.grid.columns);
    shares_[rank].entries.push_back({side, BlockCyclicAxis::of_rows(shape, rank).local(row),
                                     BlockCyclicAxis::of_columns(shape, rank).local(column)});
    shares_[rank].entry_sources.push_back(source);
  }

  void find_unfactored_head_rows() {
    Array<Index> head_row_of(whole_.n());  // for each pivot of a top front, its number among the head rows of all ranks
    Index rows_of_earlier_ranks = 0;
    for (int rank = 0; rank < std::ssize(shares_); ++rank) {
      for (const TopFront& top : shares_[rank].tops) {
        if (top.shape.grid.first != rank) continue;
        const auto pivots = head_row_of.begin() + top.first_position;
        std::iota(pivots, pivots + top.shape.pivots, rows_of_earlier_ranks + top.first_head_row);
      }
      rows_of_earlier_ranks += Index(shares_[rank].head_rows.size());
    }
    for (RankSymbolic& share : shares_) {
      const AssemblyTree& tree = share.subtrees.tree;
      for (const Index position : std::span(tree.row_order).subspan(tree.first_pivot.back()))
        share.unfactored_head_rows.push_back(head_row_of[position]);
    }
  }

  const SymbolicFactorization& whole_;
  const AssemblyMap& whole_map_;
  int sides_;
  const Mapping& mapping_;
  Lists fronts_;                 // the fronts of each rank's subtrees
  Array<Index> local_front_;     // each front's number in its rank's subtrees, or among the mapping's tops
  Array<Index> local_position_;  // each pivot's position in its rank's subtrees
  std::vector<RankSymbolic> shares_;
  std::vector<std::vector<Index>> taken_;  // which of the mapping's tops each rank has so far
};

}  // namespace

std::vector<RankSymbolic> cut_for_ranks(const SymbolicFactorization& symbolic, const AssemblyMap& assembly_map,
                                        const Mapping& mapping, int ranks, int threads) {
  return SymbolicCutter(symbolic, assembly_map, mapping, ranks, threads).take();
}

RankSymbolic deal_to_ranks(const Communicator& comm, const RankSymbolic* shares) {
  const auto arrays_of = [](auto& share) {
    auto& subtrees = share.subtrees;
    return std::tie(subtrees.tree.row_order, subtrees.tree.first_pivot, subtrees.tree.parent, subtrees.child_starts,
                    subtrees.children, subtrees.update_starts, subtrees.update_rows, subtrees.relative_indices,
                    share.assembly_map.starts, share.assembly_map.local, share.assembly_map.sources,
                    share.global_fronts, share.tops, share.children, share.relative_indices, share.entries,
                    share.entry_sources, share.head_rows, share.unfactored_head_rows);
  };
  RankSymbolic own;
  const auto deal_arrays = [&]<std::size_t... k>(std::index_sequence<k...>) {
    (deal(comm, std::get<k>(arrays_of(own)), [&](int rank) { return std::span(std::get<k>(arrays_of(shares[rank]))); }),
     ...);
  };
  deal_arrays(std::make_index_sequence<std::tuple_size_v<decltype(arrays_of(own))>>());
  own.subtrees.tree.column_order = own.subtrees.tree.row_order;
  return own;
}

}  // namespace frond
