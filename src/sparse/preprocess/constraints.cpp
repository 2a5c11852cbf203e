#include "sparse/preprocess/constraints.hpp"

#include <cmath>

#include "misc/prefix_sum.hpp"
#include "sparse/symbolic/delay.hpp"

namespace frond {
namespace {

constexpr Index grain = 4096;

double scaled_size(const EntrySizes& entries, Index i, Index j, Index k) {
  return entries.row_scales[i] * entries.sizes[k] * entries.column_scales[j];
}

bool is_weak(const Pattern& pattern, const EntrySizes& entries, Index i) {
  return scaled_size(entries, i, i, pattern.diagonal[i]) < weak_diagonal;
}

// Groups of constraints, named by their positions, as the unknowns are eliminated in turn. Some combination of a
// group's rows may vanish on the unknowns so far, so its last member waits until an unknown ties the group to an
// independent one.
class Groups {
 public:
  // Position n stands for the group of independent constraints.
  explicit Groups(Index n) : leader_(identity_permutation(n + 1, 1)), ready_(n, none), independent_(n) {}

  // The unknown at `position` gives a pivot to the first waiting constraint whose group it reaches exactly once. Its
  // entries in several rows of a group might cancel.
  void eliminate(Index position, std::span<Index> constraints) {
    for (Index& constraint : constraints) constraint = find(constraint);
    std::ranges::sort(constraints);
    Index first = independent_;
    for (std::size_t k = 0, count = constraints.size(); k < count && constraints[k] != independent_; ++k) {
      const Index group = constraints[k];
      if (ready_[group] != position && (k + 1 == count || constraints[k + 1] != group)) first = std::min(first, group);
      ready_[group] = position;
    }
    if (first != independent_) leader_[first] = constraints.size() == 1 ? independent_ : constraints.back();
  }

  // The position that a constraint must follow, or `none`.
  Index ready_after(Index constraint) const { return ready_[constraint]; }

 private:
  Index find(Index member) {
    while (leader_[member] != member) member = leader_[member] = leader_[leader_[member]];
    return member;
  }

  Array<Index> leader_, ready_;
  Index independent_;
};

}  // namespace

Constraints find_constraints(const Pattern& pattern, const EntrySizes& entries, double negligible, int threads) {
  const Index n = pattern.n;
  Constraints constraints{Array<char>(n), {}};
  parallel_for(threads, n, grain, [&](Index i) { constraints.is_constraint[i] = char(is_weak(pattern, entries, i)); });

  const Array<Index>& mirror = pattern.mirror();
  const auto for_constraints = [&](Index j, auto visit) {
    if (constraints.is_constraint[j]) return;
    for (Index k = pattern.starts[j]; k < pattern.starts[j + 1]; ++k)
      if (const Index i = pattern.columns[k];
          constraints.is_constraint[i] &&
          std::min(scaled_size(entries, j, i, k), scaled_size(entries, i, j, mirror[k])) > negligible)
        visit(i);
  };
  Lists& lists = constraints.on_unknown;
  lists.starts = starts_of(threads, n, [&](Index j) {
    Index count = 0;
    for_constraints(j, [&](Index /*i*/) { ++count; });
    return count;
  });
  lists.items.resize(lists.starts.back());
  parallel_for(threads, n, grain, [&](Index j) {
    Index next = lists.starts[j];
    for_constraints(j, [&](Index i) { lists.items[next++] = i; });
  });
  return constraints;
}

bool is_saddle_point(const Pattern& pattern, const EntrySizes& entries, const Constraints& constraints,
                     bool symmetric) {
  Array<char> unheld = constraints.is_constraint;
  const auto count = std::ranges::count(unheld, 1);
  for (const Index i : constraints.on_unknown.items) unheld[i] = 0;
  // Such as the multiplier that fixes the mean pressure.
  if (std::ranges::count(unheld, 1) > count / 256) return false;
  for (Index i = 0; i < pattern.n && !symmetric; ++i) {
    if (!constraints.is_constraint[i]) continue;
    if (entries.sizes[pattern.diagonal[i]] > 0) return false;
    for (Index k = pattern.starts[i]; k < pattern.starts[i + 1]; ++k)
      if (pattern.is_padding(k) != pattern.is_padding(pattern.mirror()[k])) return false;
  }
  return true;
}

double spread_of_unknowns(const Pattern& pattern, const EntrySizes& entries) {
  double smallest = HUGE_VAL, largest = 0;
  for (Index i = 0; i < pattern.n; ++i) {
    if (is_weak(pattern, entries, i)) continue;
    const double scale = std::sqrt(entries.row_scales[i]) * std::sqrt(entries.column_scales[i]);
    smallest = std::min(smallest, scale), largest = std::max(largest, scale);
  }
  return largest > 0 ? largest / smallest : HUGE_VAL;
}

AssemblyTree defer_constraints(const AssemblyTree& tree, const Constraints& constraints, int threads) {
  const auto n = Index(tree.row_order.size());
  const Array<Index> positions = inverse_permutation(tree.row_order, threads);
  Lists reached{starts_of(threads, n, [&](Index p) { return constraints.on_unknown.size(tree.row_order[p]); }),
                Array<Index>(constraints.on_unknown.items.size())};
  parallel_for(threads, n, grain, [&](Index p) {
    std::ranges::transform(constraints.on_unknown[tree.row_order[p]], reached.items.begin() + reached.starts[p],
                           [&](Index row) { return positions[row]; });
  });
  Groups groups(n);
  for (Index p = 0; p < n; ++p)
    groups.eliminate(p, std::span(reached.items).subspan(reached.starts[p], reached.size(p)));

  // A later unknown that a constraint waits for is joined to it through earlier positions, and so is in an ancestor.
  Array<Index> steps(n), delays(n, 0);
  parallel_for(threads, tree.fronts(), 256, [&](Index front) {
    Index step = tree.first_pivot[front];
    for (const char wanted : {0, 1})
      for (Index p = tree.first_pivot[front]; p < tree.first_pivot[front + 1]; ++p) {
        if (constraints.is_constraint[tree.row_order[p]] != wanted) continue;
        for (Index f = front; groups.ready_after(p) >= tree.first_pivot[f + 1] && tree.parent[f] != none;
             f = tree.parent[f])
          ++delays[step];
        steps[step++] = p;
      }
  });
  return delay_pivots(tree, steps, steps, delays);
}

}  // namespace frond
