#include "sparse/numeric/host/update_slices.hpp"

#include <algorithm>
#include <tuple>

namespace frond {
namespace {

// Returns the slice of an update matrix that begins at a given column. The root is that of the source's tree.
UpdateSlice slice_from(const SymbolicFactorization& symbolic, const HostLayout& layout, Index source, Index root,
                       Index begin) {
  // The target is the front that eliminates the column. An unfactored column goes to the root's update matrix.
  const Array<Index>& first_pivot = symbolic.tree.first_pivot;
  const Index position = update_positions(symbolic, source)[begin];
  const Index eliminator =
      Index(std::upper_bound(first_pivot.begin(), first_pivot.end(), position) - first_pivot.begin()) - 1;
  const Index target = std::min(eliminator, root);
  const Index pivots = symbolic.pivots(target);
  const Index column =
      eliminator == target ? position - first_pivot[target] : pivots + update_rows_before(symbolic, target, position);

  // The slice ends where the target's block column does.
  const WorkUnit& unit = layout.factor_schedule.units[layout.factor_schedule.unit_of(target)];
  const FrontBlocking blocking(layout, pivots, symbolic.rows(target), unit.assembly_tile);
  const Index end_position = position_of_local_row(symbolic, target, blocking[blocking.block_of(column)].end);
  return {source, {begin, update_rows_before(symbolic, source, end_position)}, target, column, 0};
}

void cut_slices(const SymbolicFactorization& symbolic, HostLayout& layout) {
  Index root = none;
  for (Index source = 0; source < symbolic.fronts(); ++source) {
    while (root < source || symbolic.tree.parent[root] != none) ++root;
    // Without pivots, an implicit update matrix is zero.
    const UpdateStorage storage = layout.placements[source].update_storage;
    const bool is_sliced =
        storage == UpdateStorage::slices || (storage == UpdateStorage::implicit && symbolic.pivots(source) > 0);
    if (!is_sliced) continue;
    for (Index begin = 0; begin < symbolic.updates(source); begin = layout.slices.back().columns.end)
      layout.slices.push_back(slice_from(symbolic, layout, source, root, begin));
  }
}

void list_incoming_slices(const SymbolicFactorization& symbolic, HostLayout& layout) {
  Array<Index> targets(layout.slices.size());
  std::ranges::transform(layout.slices, targets.begin(), &UpdateSlice::target);
  layout.incoming_slices = group_by(targets, symbolic.fronts(), 1);
  Array<Index>& items = layout.incoming_slices.items;
  std::sort(items.begin(), items.end(), [&](Index a, Index b) {
    return std::tuple(targets[a], layout.slices[a].first_column, a) <
           std::tuple(targets[b], layout.slices[b].first_column, b);
  });
}

// A slice can wait in the panels of any unit above its target's, since those are not assembled until it is used up.
// Targets near a root have few such units, so they choose first, and each takes the nearest that has room.
void place_slices(const SymbolicFactorization& symbolic, HostLayout& layout) {
  const HostSchedule& schedule = layout.factor_schedule;
  // The part of a unit's panels that no slice has taken.
  struct FreeSpace {
    Offset begin, end;
    Index next_unit;  // the nearest unit above that may still have room
  };
  std::vector<FreeSpace> spaces;
  std::vector<Index> top_down;  // the units in breadth-first order
  for (Index unit = 0; unit < schedule.size(); ++unit) {
    const Range fronts = schedule.units[unit].fronts;
    const Index last = fronts.end - 1;
    spaces.push_back({layout.placements[fronts.begin].panel,
                      layout.placements[last].panel + layout.panel_length(symbolic, last), schedule.parent[unit]});
    if (schedule.parent[unit] == none) top_down.push_back(unit);
  }

  const Lists& incoming = layout.incoming_slices;
  for (std::size_t done = 0; done < top_down.size(); ++done) {
    const Index unit = top_down[done];
    top_down.insert(top_down.end(), schedule.children[unit].begin(), schedule.children[unit].end());
    const Range fronts = schedule.units[unit].fronts;
    for (Index k = incoming.starts[fronts.begin]; k < incoming.starts[fronts.end]; ++k) {
      UpdateSlice& slice = layout.slices[incoming.items[k]];
      if (layout.placements[slice.source].update_storage != UpdateStorage::slices) continue;
      const Index first_row = slice.columns.begin & -layout.height;
      const Offset length = Offset(slice.columns.size()) * (layout.padded(symbolic.updates(slice.source)) - first_row);

      Index& lender = spaces[unit].next_unit;
      while (lender != none && spaces[lender].end - spaces[lender].begin < length) lender = spaces[lender].next_unit;
      Offset& first_free = lender == none ? layout.main_length : spaces[lender].begin;
      slice.start = first_free;
      first_free += length;
    }
  }
}

}  // namespace

void lay_out_update_slices(const SymbolicFactorization& symbolic, HostLayout& layout) {
  cut_slices(symbolic, layout);
  list_incoming_slices(symbolic, layout);
  place_slices(symbolic, layout);
}

}  // namespace frond
