#include "sparse/numeric/host/parcels.hpp"

#include <algorithm>
#include <numeric>

namespace frond {
namespace {

void cut_parcels(const SymbolicFactorization& symbolic, Layout& layout) {
  const Array<Index>& first_pivot = symbolic.tree.first_pivot;
  for (Index source = 0, root = none; source < symbolic.fronts(); ++source) {
    while (root < source || symbolic.tree.parent[root] != none) ++root;
    const Fate fate = layout.places[source].fate;
    if (fate != Fate::shipped && fate != Fate::deferred) continue;
    if (fate == Fate::deferred && symbolic.pivots(source) == 0) continue;

    const std::span<const Index> rows = update_rows_of(symbolic, source);
    for (Index begin = 0, end = 0; begin < Index(rows.size()); begin = end) {
      // Unfactored positions are columns of the root's update matrix.
      const Index position = rows[begin];
      const Index holder =
          Index(std::upper_bound(first_pivot.begin(), first_pivot.end(), position) - first_pivot.begin()) - 1;
      const Index target = std::min(holder, root), pivots = symbolic.pivots(target);
      const Index column =
          holder == target ? position - first_pivot[target] : pivots + updates_before(symbolic, target, position);

      const Job& job = layout.factoring.jobs[layout.factoring.job_of(target)];
      const Blocking blocking(layout, pivots, symbolic.rows(target), job.assembly_tile);
      end = updates_before(symbolic, source, position_of(symbolic, target, blocking[blocking.block_of(column)].end));
      layout.parcels.push_back({source, {begin, end}, target, column, 0});
    }
  }
}

void list_inputs(const SymbolicFactorization& symbolic, Layout& layout) {
  Array<Index> targets(layout.parcels.size());
  std::transform(layout.parcels.begin(), layout.parcels.end(), targets.begin(),
                 [](const Parcel& parcel) { return parcel.target; });
  Lists& inputs = layout.inputs = group_by(targets, symbolic.fronts(), 1);
  std::sort(inputs.items.begin(), inputs.items.end(), [&](Index a, Index b) {
    return std::tuple(targets[a], layout.parcels[a].first_column, a) <
           std::tuple(targets[b], layout.parcels[b].first_column, b);
  });
}

// A parcel can wait in the panels of any job above its target's. Targets near a root have few of those, so they choose
// first, and each takes the nearest.
void place_parcels(const SymbolicFactorization& symbolic, Layout& layout) {
  const Schedule& schedule = layout.factoring;
  struct Room {
    Offset begin, end;
    Index next;  // the job above that may have some
  };
  std::vector<Room> rooms;
  std::vector<Index> downward;
  for (Index job = 0; job < schedule.size(); ++job) {
    const Range fronts = schedule.jobs[job].fronts;
    const Place& last = layout.places[fronts.end - 1];
    const Index strips =
        (layout.padded(symbolic.pivots(fronts.end - 1)) + layout.padded(symbolic.updates(fronts.end - 1))) /
        layout.height;
    rooms.push_back({layout.places[fronts.begin].panel, last.panel + layout.strip_starts[last.panel_strips + strips],
                     schedule.parent[job]});
    if (schedule.parent[job] == none) downward.push_back(job);
  }

  for (std::size_t done = 0; done < downward.size(); ++done) {
    const Index job = downward[done];
    downward.insert(downward.end(), schedule.children[job].begin(), schedule.children[job].end());
    const Range fronts = schedule.jobs[job].fronts;
    for (Index k = layout.inputs.starts[fronts.begin]; k < layout.inputs.starts[fronts.end]; ++k) {
      Parcel& parcel = layout.parcels[layout.inputs.items[k]];
      if (layout.places[parcel.source].fate != Fate::shipped) continue;
      const Offset size = Offset(parcel.columns.size()) *
                          (layout.padded(symbolic.updates(parcel.source)) - (parcel.columns.begin & -layout.height));
      Index& holder = rooms[job].next;
      while (holder != none && rooms[holder].end - rooms[holder].begin < size) holder = rooms[holder].next;
      Offset& free = holder == none ? layout.shared : rooms[holder].begin;
      parcel.start = free;
      free += size;
    }
  }
}

}  // namespace

void route_parcels(const SymbolicFactorization& symbolic, Layout& layout) {
  cut_parcels(symbolic, layout);
  list_inputs(symbolic, layout);
  place_parcels(symbolic, layout);
}

}  // namespace frond
