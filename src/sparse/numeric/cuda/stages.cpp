#include "sparse/numeric/cuda/stages.hpp"

#include <algorithm>

namespace frond::gpu {

StageLimits limits_to_split_top(const SymbolicFactorization& symbolic) {
  std::vector<Index> level, below;
  for (Index f = 0; f < symbolic.fronts(); ++f)
    if (symbolic.tree.parent[f] == none) level.push_back(f);
  Index depth = 0;
  for (; depth == 0 || level.size() == 1; ++depth) {
    below.clear();
    for (const Index f : level) std::ranges::copy(symbolic.children_of(f), std::back_inserter(below));
    level.swap(below);
  }
  Offset updates = 0;
  for (const Index f : level) updates += Offset{symbolic.updates(f)} * symbolic.updates(f);
  return {.updates = updates - updates / 8, .only_depth = depth};
}

std::vector<Stage> make_stages(const SymbolicFactorization& symbolic, const StageLimits& limits,
                               Array<Index>& members) {
  members.clear();
  members.reserve(symbolic.fronts());
  for (Index f = 0; f < symbolic.fronts(); ++f)
    if (symbolic.tree.parent[f] == none) members.push_back(f);

  // The stages are formed from the roots down, which gives a postorder backwards.
  std::vector<Stage> stages, pending;
  // Cuts the members from `first` on, which are the children of one stage, into stages that keep to the limits.
  const auto group = [&](Index first, Index parent, Index depth) {
    const bool limited = limits.only_depth == none || limits.only_depth == depth;
    Offset panels = 0, updates = 0;
    for (Index i = first; i < Index(members.size()); ++i) {
      const Index f = members[i];
      const Offset panel = Offset{symbolic.rows(f)} * symbolic.pivots(f);
      const Offset update = Offset{symbolic.updates(f)} * symbolic.updates(f);
      if (i == first || (limited && (panels + panel > limits.panels || updates + update > limits.updates))) {
        pending.push_back({.first = i, .parent = parent, .depth = depth});
        panels = 0;
        updates = 0;
      }
      panels += panel;
      updates += update;
      pending.back().last = i + 1;
    }
  };
  group(0, none, 0);
  while (!pending.empty()) {
    const Stage stage = stages.emplace_back(pending.back());
    pending.pop_back();
    const Index first_child = Index(members.size());
    for (Index i = stage.first; i < stage.last; ++i)
      for (const Index child : symbolic.children_of(members[i])) members.push_back(child);
    group(first_child, Index(stages.size()) - 1, stage.depth + 1);
  }

  std::ranges::reverse(stages);
  Array<Index> in_order;
  in_order.reserve(members.size());
  for (Stage& stage : stages) {
    const Index first = Index(in_order.size());
    in_order.insert(in_order.end(), members.begin() + stage.first, members.begin() + stage.last);
    stage.first = first;
    stage.last = Index(in_order.size());
    if (stage.parent != none) stage.parent = Index(stages.size()) - 1 - stage.parent;
  }
  members = std::move(in_order);
  return stages;
}

}  // namespace frond::gpu
