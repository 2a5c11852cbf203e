#include "sparse/numeric/host/layout.hpp"

#include <algorithm>
#include <array>

#include "sparse/numeric/factorization.hpp"
#include "sparse/numeric/host/parcels.hpp"

namespace frond {
namespace {

class Planner {
 public:
  Planner(const SymbolicFactorization& symbolic, Layout& layout)
      : symbolic_(symbolic), layout_(layout), places_(layout.places), height_(layout.height) {}

  void list_strips();
  void decide_fates();
  void place_panels();
  void place_stacks();
  void place_shared_vectors();

 private:
  Offset triangle(Offset strips) const { return strips * (strips + 1) / 2 * height_ * height_; }
  Offset update_size(Index front) const { return triangle(layout_.padded(symbolic_.updates(front)) / height_); }
  Index vector_rows(Index front) const {
    return layout_.padded(symbolic_.pivots(front)) + layout_.padded(symbolic_.updates(front));
  }

  template <class Size, class Stays> Offset stack_up(Offset Place::*field, Size size, Stays stays);

  const SymbolicFactorization& symbolic_;
  Layout& layout_;
  Array<Place>& places_;
  Index height_;
};

// Panels with the same number of pivots share a list.
void Planner::list_strips() {
  std::vector<Index> strips;  // the most under each number of pivots
  for (Index front = 0; front < symbolic_.fronts(); ++front) {
    const Index pivots = symbolic_.pivots(front);
    if (pivots >= Index(strips.size())) strips.resize(pivots + 1, none);
    strips[pivots] = std::max(strips[pivots], vector_rows(front) / height_);
    layout_.most_pivots = std::max(layout_.most_pivots, pivots);
    layout_.most_rows = std::max(layout_.most_rows, vector_rows(front));
  }

  Array<Offset>& starts = layout_.strip_starts;
  for (Index strip = 0; strip <= layout_.most_rows / height_; ++strip) starts.push_back(triangle(strip));
  std::vector<Index> lists(strips.size());
  for (Index pivots = 0; pivots < Index(strips.size()); ++pivots) {
    lists[pivots] = Index(starts.size());
    Offset start = 0;
    for (Index strip = 0; strip <= strips[pivots]; ++strip) {
      starts.push_back(start);
      start += Offset(std::min(pivots, (strip + 1) * height_ - layout_.padding(pivots))) * height_;
    }
  }
  for (Index front = 0; front < symbolic_.fronts(); ++front)
    places_[front].panel_strips = lists[symbolic_.pivots(front)];
}

void Planner::decide_fates() {
  for (const Job& job : layout_.factoring.jobs)
    for (Index front = job.fronts.begin; front < job.fronts.end; ++front) {
      const Index parent = symbolic_.tree.parent[front];
      const bool has_stacked_child = front > job.fronts.begin && symbolic_.tree.parent[front - 1] == front;
      if (parent == none)
        places_[front].fate = Fate::lasting;
      else if (parent < job.fronts.end)
        places_[front].fate = Fate::stacked;
      else
        places_[front].fate = has_stacked_child ? Fate::shipped : Fate::deferred;
      places_[front].parent_pivots =
          parent == none ? 0 : updates_before(symbolic_, front, symbolic_.tree.first_pivot[parent + 1]);
    }
  for (const Job& job : layout_.solving.jobs)
    for (Index front = job.fronts.begin; front < job.fronts.end; ++front) {
      const Index parent = symbolic_.tree.parent[front];
      places_[front].vectors_on_stack =
          parent == none ? symbolic_.updates(front) == 0 && !job.shared : parent < job.fronts.end;
    }
}

void Planner::place_panels() {
  Offset length = layout_.margin();
  for (Index front = 0; front < symbolic_.fronts(); ++front) {
    places_[front].panel = length;
    length += layout_.strip_starts[places_[front].panel_strips + vector_rows(front) / height_];
  }
  for (Index front = 0; front < symbolic_.fronts(); ++front) {
    const bool lasting = places_[front].fate == Fate::lasting;
    places_[front].update = lasting ? length : 0;
    if (lasting) length += update_size(front);
  }
  layout_.shared = layout_.lasting = length;
}

// Fronts of even and of odd depth use separate stacks, so that a front is built beside its children and never moved.
// A front of size zero is not on the stack. One that does not stay for its parent is gone when the next begins.
template <class Size, class Stays> Offset Planner::stack_up(Offset Place::*field, Size size, Stays stays) {
  std::vector<char> odd(symbolic_.fronts());
  for (Index front = symbolic_.fronts() - 1; front >= 0; --front)
    odd[front] = char(symbolic_.tree.parent[front] != none && !odd[symbolic_.tree.parent[front]]);

  std::array<Offset, 2> top{}, peak{};
  for (Index front = 0; front < symbolic_.fronts(); ++front) {
    const bool own = odd[front];
    if (size(front) > 0) places_[front].*field = top[own];
    peak[own] = std::max(peak[own], top[own] + size(front));
    if (stays(front)) top[own] += size(front);
    for (const Index child : symbolic_.children_of(front))
      if (stays(child)) top[!own] -= size(child);
  }
  for (Index front = 0; front < symbolic_.fronts(); ++front)
    if (size(front) > 0 && odd[front]) places_[front].*field += peak[0];
  return peak[0] + peak[1];
}

void Planner::place_stacks() {
  const auto is = [&](Index front, Fate fate) { return places_[front].fate == fate; };
  const Offset updates = stack_up(
      &Place::update,
      [&](Index front) { return is(front, Fate::stacked) || is(front, Fate::shipped) ? update_size(front) : 0; },
      [&](Index front) { return is(front, Fate::stacked); });
  const Offset rows = stack_up(
      &Place::vector_row, [&](Index front) { return places_[front].vectors_on_stack ? vector_rows(front) : 0; },
      [&](Index front) { return symbolic_.tree.parent[front] != none; });
  layout_.stack = std::max(updates, rows * solve_columns);
}

// Jobs of even and of odd depth use separate regions. In each, siblings lie apart and a job overlaps its descendants.
void Planner::place_shared_vectors() {
  const Schedule& schedule = layout_.solving;
  const Index jobs = schedule.size();
  std::vector<std::array<Offset, 2>> extent(jobs + 1);  // in the job's own region, and in the other; last, the forest's
  const auto parent_of = [&](Index job) { return schedule.parent[job] == none ? jobs : schedule.parent[job]; };
  const auto for_each_output = [&](Index job, auto visit) {
    for (Index front = schedule.jobs[job].fronts.begin; front < schedule.jobs[job].fronts.end; ++front)
      if (!places_[front].vectors_on_stack) visit(front);
  };
  for (Index job = 0; job < jobs; ++job) {
    Offset rows = 0;
    for_each_output(job, [&](Index front) { rows += vector_rows(front); });
    extent[job][0] = std::max(extent[job][0], rows);
    for (int region = 0; region < 2; ++region) extent[parent_of(job)][1 - region] += extent[job][region];
  }

  std::vector<std::array<Offset, 2>> next(jobs + 1);
  next[jobs] = {0, extent[jobs][0]};
  for (Index job = jobs - 1; job >= 0; --job) {
    for (int region = 0; region < 2; ++region) {
      next[job][region] = next[parent_of(job)][1 - region];
      next[parent_of(job)][1 - region] += extent[job][region];
    }
    Offset row = next[job][0];
    for_each_output(job, [&](Index front) { places_[front].vector_row = row, row += vector_rows(front); });
  }
  layout_.shared = std::max(layout_.shared, layout_.lasting + (extent[jobs][0] + extent[jobs][1]) * solve_columns);
}

}  // namespace

Layout::Layout(const SymbolicFactorization& symbolic, Method method, int scalar_bytes, Index height, int threads)
    : height(height),
      factoring(factor_schedule(symbolic, method, scalar_bytes, threads)),
      solving(solve_schedule(symbolic, scalar_bytes, threads)),
      places(symbolic.fronts(), Place{}) {
  Planner planner(symbolic, *this);
  planner.list_strips();
  planner.decide_fates();
  planner.place_panels();
  planner.place_stacks();
  route_parcels(symbolic, *this);
  planner.place_shared_vectors();
}

Offset Layout::bytes() const {
  return Offset(places.size() * (sizeof(Place) + sizeof(Index)) + strip_starts.size() * sizeof(Offset) +
                parcels.size() * (sizeof(Parcel) + sizeof(Index)));
}

}  // namespace frond
