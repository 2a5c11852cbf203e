#include "sparse/numeric/host/schedule.hpp"

#include <algorithm>
#include <cmath>

namespace frond {
namespace {

constexpr double least_unit_seconds = 20e-6;
constexpr double least_thread_seconds = 40e-6;
constexpr int units_per_thread = 6;
constexpr Index largest_assembly_tile = 4 * smallest_tile;

// Chooses the largest tiles that leave each of the front's threads more than one at a time.
void choose_tiles(WorkUnit& unit, Index pivots, Index rows, double threads) {
  const double wanted = 2 * std::max(threads, 1.0);
  const Index tile = std::clamp(Index(rows / (wanted * smallest_tile)) * smallest_tile, smallest_tile, largest_tile);
  const auto panel_tiles = [&](Index order) { return ceil_div(pivots, order) * (rows - pivots / 2.0) / order; };
  unit.factor_tile = tile;
  unit.assembly_tile = tile;
  while (unit.assembly_tile + tile <= largest_assembly_tile && panel_tiles(unit.assembly_tile + tile) >= 2 * threads)
    unit.assembly_tile += tile;
}

// Estimated times on one thread.
struct TreeSeconds {
  Array<double> subtrees;  // for each front, with all its descendants
  double total = 0;
};

template <class FrontSeconds>
TreeSeconds sum_over_subtrees(const SymbolicFactorization& symbolic, FrontSeconds seconds) {
  TreeSeconds sums{Array<double>(symbolic.fronts(), 0.0)};
  for (Index front = 0; front < symbolic.fronts(); ++front) {
    const Index parent = symbolic.tree.parent[front];
    sums.subtrees[front] += seconds(symbolic.pivots(front), symbolic.rows(front));
    double& enclosing = parent == none ? sums.total : sums.subtrees[parent];
    enclosing += sums.subtrees[front];
  }
  return sums;
}

// A front lies above the cut if its subtree takes too long for one unit, or holds too large a front.
Array<char> mark_above_cut(const SymbolicFactorization& symbolic, const TreeSeconds& sums, double most_unit_seconds,
                           Index most_serial_rows) {
  Array<char> above(symbolic.fronts(), 0);
  for (Index front = 0; front < symbolic.fronts(); ++front) {
    const Index parent = symbolic.tree.parent[front];
    if (sums.subtrees[front] > most_unit_seconds || symbolic.rows(front) > most_serial_rows) above[front] = 1;
    if (above[front] && parent != none) above[parent] = 1;
  }
  return above;
}

void link_units(const SymbolicFactorization& symbolic, HostSchedule& schedule) {
  for (const WorkUnit& unit : schedule.units) {
    const Index parent = symbolic.tree.parent[unit.fronts.end - 1];
    schedule.parent.push_back(parent == none ? none : schedule.unit_of(parent));
  }
  schedule.children = group_by(schedule.parent, schedule.size(), 1);
}

// A unit's priority is the time of the longest path that waits for it. Going up, though, parents come before all
// leaves: their children's update matrices are still in cache, and leaves are better at filling the gaps.
void set_priorities(HostSchedule& schedule) {
  std::vector<WorkUnit>& units = schedule.units;
  double total = 0;
  for (Index u = schedule.size() - 1; u >= 0; --u) {
    const Index parent = schedule.parent[u];
    units[u].upward_priority = units[u].seconds + (parent == none ? 0 : units[parent].upward_priority);
    total += units[u].seconds;
  }
  for (Index u = 0; u < schedule.size(); ++u) {
    double below = 0;
    for (const Index child : schedule.children[u]) below = std::max(below, units[child].downward_priority);
    units[u].downward_priority = units[u].seconds + below;
    if (schedule.children.size(u) > 0) units[u].upward_priority += total;
  }
}

// seconds(pivots, rows) estimates the time of one front. Only rough ratios between the fronts' times matter.
template <class FrontSeconds>
HostSchedule cut_tree(const SymbolicFactorization& symbolic, int threads, Index most_serial_rows,
                      FrontSeconds seconds) {
  const Array<Index>& parent = symbolic.tree.parent;
  const TreeSeconds sums = sum_over_subtrees(symbolic, seconds);
  HostSchedule schedule;
  schedule.threads = int(std::clamp<double>(sums.total / least_thread_seconds, 1, threads));
  const double most_unit_seconds =
      schedule.threads == 1 ? HUGE_VAL
                            : std::max(sums.total / (schedule.threads * units_per_thread), least_unit_seconds);
  const Array<char> above = mark_above_cut(symbolic, sums, most_unit_seconds, most_serial_rows);

  // Two serial units become one if they are a chain of small fronts above the cut, or light siblings below it.
  const auto can_merge = [&](const WorkUnit& earlier, const WorkUnit& later) {
    if (earlier.shared || later.shared) return false;
    const Index earlier_root = earlier.fronts.end - 1;
    const Index later_root = later.fronts.end - 1;
    if (above[later_root]) return symbolic.children_of(later_root).size() == 1;
    return parent[earlier_root] == parent[later_root] && !above[earlier_root] &&
           earlier.seconds + later.seconds <= most_unit_seconds;
  };

  // A unit ends at each front above the cut, and at the root of each subtree below it.
  std::vector<WorkUnit>& units = schedule.units;
  for (Index front = 0; front < symbolic.fronts(); ++front) {
    if (!above[front] && parent[front] != none && !above[parent[front]]) continue;
    const Index pivots = symbolic.pivots(front);
    const Index rows = symbolic.rows(front);
    WorkUnit unit{.fronts = {units.empty() ? 0 : units.back().fronts.end, front + 1},
                  .seconds = above[front] ? seconds(pivots, rows) : sums.subtrees[front],
                  .shared = above[front] && rows > smallest_tile};
    if (unit.shared) choose_tiles(unit, pivots, rows, schedule.threads * sums.subtrees[front] / sums.total);
    if (!units.empty() && can_merge(units.back(), unit)) {
      units.back().fronts.end = unit.fronts.end;
      units.back().seconds += unit.seconds;
    } else {
      units.push_back(unit);
    }
  }

  link_units(symbolic, schedule);
  set_priorities(schedule);
  if (units.size() == 1 && !units[0].shared) schedule.threads = 1;
  return schedule;
}

}  // namespace

Index HostSchedule::unit_of(Index front) const {
  const auto ends_before = [&](const WorkUnit& unit) { return unit.fronts.end <= front; };
  return Index(std::partition_point(units.begin(), units.end(), ends_before) - units.begin());
}

HostSchedule schedule_factorization(const SymbolicFactorization& symbolic, int sides, int scalar_bytes, int threads) {
  // A stack holds about the square of its largest front. Together the stacks may add this share to the factors.
  constexpr double stack_share = 0.05;
  const double entries = double(cost_of(symbolic, true).factor_entries);
  const auto most_serial_rows = Index(std::max<double>(std::sqrt(stack_share * entries / threads), largest_tile));
  const double weight = sides * scalar_bytes / 8.0;
  return cut_tree(symbolic, threads, most_serial_rows, [&](double pivots, double rows) {
    const double flops = pivots * (rows * (rows - pivots) + pivots * pivots / 3);
    return weight * (flops / 50e9 + rows * rows * 0.2e-9) + 0.2e-6;
  });
}

HostSchedule schedule_solves(const SymbolicFactorization& symbolic, int scalar_bytes, int threads) {
  return cut_tree(symbolic, threads, symbolic.n(), [&](double pivots, double rows) {
    return scalar_bytes * (pivots * (rows - pivots / 2) / 5e9 + rows * 0.5e-9) + 0.1e-6;
  });
}

}  // namespace frond
