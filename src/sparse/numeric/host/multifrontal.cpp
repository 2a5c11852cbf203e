#include "sparse/numeric/host/multifrontal.hpp"

namespace frond {

template <class F>
HostMultifrontal<F>::HostMultifrontal(const FactorMemory<F>& memory, const AssemblyMap& assembly_map,
                                      const Kernels<F>& kernels, int team_size, const Monitor* monitor)
    : memory_(memory),
      symbolic_(memory.symbolic()),
      assembly_map_(assembly_map),
      schedule_(memory.layout().factor_schedule),
      kernels_(kernels),
      dispatcher_(schedule_, team_size, monitor),
      meter_(symbolic_, memory.layout().total_work, schedule_.threads, monitor),
      shared_panels_(schedule_.size()),
      threads_(schedule_.threads),
      needs_whole_search_(symbolic_.fronts(), 0) {
  for (Index u = 0; u < schedule_.size(); ++u) {
    const WorkUnit& unit = schedule_.units[u];
    if (!unit.shared) continue;
    const Tiling tiling = tiling_of(unit.fronts.begin, unit);
    shared_panels_[u].allocate(tiling.assembly.panel_tiles(), tiling.factor.blocks());
  }
  for (ThreadState& thread : threads_)
    thread.panel.allocate(memory.layout().most_serial_panel_tiles, memory.layout().most_serial_blocks);
}

template <class F> FactorStatus HostMultifrontal<F>::factor(const F* entries, const PivotRules& rules) {
  FirstException failure;
  failure_ = &failure;
  entries_ = entries;
  reset(rules);
  dispatcher_.run(*this, TreeDirection::upward, schedule_.threads);
  failure.rethrow();
  return collect_status();
}

template <class F> void HostMultifrontal<F>::reset(const PivotRules& rules) {
  if (rules_.whole_front && (!rules.whole_front || rules.repeatable)) std::ranges::fill(needs_whole_search_, 0);
  rules_ = rules;
  rules_.whole_front = rules.whole_front && memory_.method() != Method::cholesky;
  first_not_positive_ = symbolic_.n();
  for (Index u = 0; u < schedule_.size(); ++u) {
    const WorkUnit& unit = schedule_.units[u];
    const Index front = unit.fronts.begin;
    if (unit.shared) shared_panels_[u].reset(tiling_of(front, unit), needs_whole_search_[front]);
  }
  for (ThreadState& thread : threads_) thread.outcome = {};
  meter_.reset();
}

template <class F> FactorStatus HostMultifrontal<F>::collect_status() const {
  Outcome all;
  for (const ThreadState& thread : threads_) all.include(thread.outcome);
  const bool cholesky = memory_.method() == Method::cholesky;
  const double unit_diagonal = symbolic_.fronts() > 0 ? 1 : 0;
  return {.not_positive = first_not_positive_ < symbolic_.n() ? first_not_positive_.load() : none,
          .null = all.null,
          .failed = all.failed,
          .growth = cholesky ? 0 : std::max({all.growth.multiplier, all.growth.entry, unit_diagonal}),
          .definite = !cholesky && memory_.method() != Method::lu && all.growth.definite,
          .smallest_pivot = all.growth.smallest_pivot,
          .negative = all.growth.negative};
}

template <class F> void HostMultifrontal<F>::PanelState::allocate(Index assembly_tiles, Index blocks) {
  assembled = std::vector<std::atomic<Index>>(assembly_tiles);
  rows = std::vector<BlockRow>(blocks);
}

template <class F> void HostMultifrontal<F>::PanelState::reset(const Tiling& tiling, bool abandon) {
  for (Index k = 0; k < tiling.assembly.panel_tiles(); ++k) assembled[k].store(0, std::memory_order_relaxed);
  for (Index i = 0; i < tiling.factor.blocks(); ++i) {
    rows[i].finished_tiles.store(0, std::memory_order_relaxed);
    rows[i].outcome = {};
  }
  abandoned.store(abandon, std::memory_order_relaxed);
  pivots_final.store(tiling.factor.pivot_blocks() == 0, std::memory_order_relaxed);
}

// A serial unit is one task, and a shared front has the tasks of run_tile_task.
template <class F> Index HostMultifrontal<F>::task_count(Index unit) const {
  if (!schedule_.units[unit].shared) return 1;
  const Index front = schedule_.units[unit].fronts.begin;
  return std::max(tile_task_count(front, tiling_of(front, schedule_.units[unit])), 1);
}

template <class F> void HostMultifrontal<F>::run_task(Index unit, Index task, int thread) noexcept {
  const WorkUnit& own = schedule_.units[unit];
  if (!own.shared) {
    factor_serial_unit(own, thread);
    return;
  }
  const ActiveFront front = activate(own.fronts.begin, thread);
  const Tiling tiling = tiling_of(front.index, own);
  count_progress(front, tile_task_count(front.index, tiling));
  // The tasks of a front that is not needed still run, without their arithmetic, since others may wait for them.
  if (!is_needed(front)) shared_panels_[unit].abandoned = true;
  run_tile_task(front, tiling, shared_panels_[unit], task);
}

template <class F> void HostMultifrontal<F>::factor_serial_unit(const WorkUnit& unit, int thread) {
  for (Index f = unit.fronts.begin; f < unit.fronts.end; ++f) {
    const ActiveFront front = activate(f, thread);
    if (is_factored_in_one_piece(symbolic_, f)) {
      count_progress(front, 1);
      if (!is_needed(front)) return;
      factor_in_one_piece(front);
    } else {
      const Tiling tiling = tiling_of(f, unit);
      const Index tasks = tile_task_count(f, tiling);
      PanelState& panel = threads_[thread].panel;
      panel.reset(tiling, needs_whole_search_[f]);
      for (Index task = 0; task < tasks; ++task) {
        count_progress(front, tasks);
        if (!is_needed(front)) return;
        run_tile_task(front, tiling, panel, task);
      }
    }
    front.assembler.store_slices();
  }
}

template <class F> void HostMultifrontal<F>::factor_in_one_piece(const ActiveFront& front) {
  const Front<F>& view = front.view();
  const Range pivots{view.first_row(), view.pivots};
  const Range updates{view.pivots, view.rows};
  if (view.pivots > 0 && !needs_whole_search_[front.index]) {
    Outcome outcome;
    front.assembler.assemble_panel({{pivots.begin, view.rows}, pivots}, assembly_map_, entries_);
    // F11 = L11 D M11^T
    front.eliminator.factor_block(view, pivots, outcome);
    // L21 = F21 M11^-T D^-1, and M21 likewise.
    if (outcome.not_positive == none) front.eliminator.factor_below(view, {updates, pivots}, outcome);
    if (test_pivots(front, outcome))
      accept_pivots(front, outcome);
    else if (rules_.whole_front)
      needs_whole_search_[front.index] = 1;
    else
      return;  // A pivot is not positive.
  }
  if (needs_whole_search_[front.index]) {
    const FrontBlocking assembly(memory_.layout(), view.pivots, view.rows, 2 * serial_tile);
    factor_with_whole_search(front, assembly, threads_[front.thread].panel.crew);
  }
  // S = F22 - L21 D M21^T
  if (front.assembler.forms_update() && !failure_->caught()) front.assembler.form_update({updates, updates});
}

template <class F> auto HostMultifrontal<F>::tiling_of(Index front, const WorkUnit& unit) const -> Tiling {
  const Index pivots = symbolic_.pivots(front);
  const Index rows = symbolic_.rows(front);
  return {{memory_.layout(), pivots, rows, unit.assembly_tile}, {memory_.layout(), pivots, rows, unit.factor_tile}};
}

template <class F> Index HostMultifrontal<F>::tile_task_count(Index front, const Tiling& tiling) const {
  const bool implicit = memory_.layout().placements[front].update_storage == UpdateStorage::implicit;
  const Index assembly_tasks = implicit ? tiling.assembly.panel_tiles() : tiling.assembly.tiles();
  return assembly_tasks + tiling.factor.panel_tiles() + finishing_task_count(tiling);
}

// There is one for each block of pivots. With whole_front there is also one for each other thread, to bring it to the
// crew that helps with a search of the whole panel.
template <class F> Index HostMultifrontal<F>::finishing_task_count(const Tiling& tiling) const {
  return tiling.factor.pivot_blocks() + (rules_.whole_front ? schedule_.threads - 1 : 0);
}

// The tasks of a tiled front are numbered through four stages.
template <class F>
void HostMultifrontal<F>::run_tile_task(const ActiveFront& front, const Tiling& tiling, PanelState& panel, Index task) {
  // 1. Assemble a tile of the panel.
  if (task < tiling.assembly.panel_tiles()) {
    if (!panel.abandoned) front.assembler.assemble_panel(tiling.assembly.tile(task), assembly_map_, entries_);
    panel.assembled[task].store(1, std::memory_order_release);
    return;
  }
  task -= tiling.assembly.panel_tiles();

  // 2. Factor a tile of the panel.
  if (task < tiling.factor.panel_tiles()) {
    const auto [i, j] = tiling.factor.blocks_of_tile(task);
    factor_panel_tile(front, tiling, panel, i, j);
    return;
  }
  task -= tiling.factor.panel_tiles();

  // 3. Finish the panel. The first task makes the pivots final. Each of the next applies the row exchanges of one
  // diagonal block to the columns left of it.
  if (task == 0 && front.view().pivots > 0) {
    finish_panel(front, tiling, panel);
    return;
  }
  panel.crew.help_until(panel.pivots_final, front.thread);
  if (task < tiling.factor.pivot_blocks()) {
    if (!panel.abandoned) front.eliminator.reorder_left(front.view(), tiling.factor[task]);
    return;
  }
  task -= finishing_task_count(tiling);
  if (task < 0 || !front.assembler.forms_update()) return;

  // 4. Form a tile of the update matrix: S(i, j) = F22(i, j) - L21(i, :) D M21(j, :)^T.
  const bool panel_is_factored = rules_.whole_front ? !failure_->caught() : !panel.abandoned;
  if (panel_is_factored) front.assembler.form_update(tiling.assembly.tile(tiling.assembly.panel_tiles() + task));
}

// L(i, j) = (F(i, j) - sum over p < j of L(i, p) D(p) M(j, p)^T) M(j, j)^-T D(j)^-1, and M(i, j) likewise.
template <class F>
void HostMultifrontal<F>::factor_panel_tile(const ActiveFront& front, const Tiling& tiling, PanelState& panel, Index i,
                                            Index j) {
  const FrontBlocking& blocking = tiling.factor;
  const FrontBlocking& assembly = tiling.assembly;
  const Tile tile{blocking[i], blocking[j]};
  BlockRow& row = panel.rows[i];
  const auto wait_for_tiles = [&](Index in_row_i, Index in_row_j) {
    wait_for(row.finished_tiles, in_row_i);
    wait_for(panel.rows[j].finished_tiles, in_row_j);
  };

  const Index enclosing_tile =
      assembly.tile_number(assembly.block_of(tile.rows.begin), assembly.block_of(tile.columns.begin));
  wait_for(panel.assembled[enclosing_tile], 1);
  for (Index p = 0; p < j; ++p) {
    wait_for_tiles(p + 1, p + 1);
    if (panel.abandoned) break;
    // F(i, j) -= L(i, p) D(p) M(j, p)^T
    front.assembler.subtract_steps(tile, blocking[p], false);
  }
  wait_for_tiles(j, i == j ? j : j + 1);
  if (!panel.abandoned) {
    if (i == j)  // F(j, j) = L(j, j) D(j) M(j, j)^T
      front.eliminator.factor_block(front.view(), tile.columns, row.outcome);
    else  // L(i, j) = F(i, j) M(j, j)^-T D(j)^-1
      front.eliminator.factor_below(front.view(), tile, row.outcome);
    if (!test_pivots(front, row.outcome)) panel.abandoned = true;
  }
  ++row.finished_tiles;
}

// Waits for every tile of the panel, and then accepts its pivots or chooses them again.
template <class F>
void HostMultifrontal<F>::finish_panel(const ActiveFront& front, const Tiling& tiling, PanelState& panel) {
  const FrontBlocking& blocking = tiling.factor;
  Outcome outcome;
  for (Index i = 0; i < blocking.blocks(); ++i) {
    wait_for(panel.rows[i].finished_tiles, std::min(i + 1, blocking.pivot_blocks()));
    outcome.include(panel.rows[i].outcome);
  }
  if (!panel.abandoned)
    accept_pivots(front, outcome);
  else if (rules_.whole_front)
    factor_with_whole_search(front, tiling.assembly, panel.crew);
  panel.pivots_final = 1;
}

// Returns whether the pivots that were chosen inside diagonal blocks may stand, and notes one that is not positive.
template <class F> bool HostMultifrontal<F>::test_pivots(const ActiveFront& front, const Outcome& outcome) {
  if (outcome.not_positive == none) return !rules_.whole_front || outcome.is_stable(rules_);
  const Index position = symbolic_.tree.first_pivot[front.index] + outcome.not_positive;
  // This is an atomic minimum: a failed exchange reloads `lowest`.
  Index lowest = first_not_positive_;
  while (position < lowest)
    if (first_not_positive_.compare_exchange_weak(lowest, position)) break;
  return false;
}

template <class F> void HostMultifrontal<F>::accept_pivots(const ActiveFront& front, const Outcome& outcome) {
  threads_[front.thread].outcome.include(outcome);
  memory_.set_pivoted(front.index, outcome.pivoted);
}

// Assembles the panel afresh, and factors it with threshold pivoting among all its pivot rows.
template <class F>
void HostMultifrontal<F>::factor_with_whole_search(const ActiveFront& front, const FrontBlocking& assembly,
                                                   Crew& crew) {
  failure_->guard([&] {
    needs_whole_search_[front.index] = 1;
    crew.for_each(assembly.panel_tiles(), front.thread, [&](Index tile, int thread) {
      const FrontAssembler<F> assembler(memory_, kernels_, front.index, thread);
      assembler.assemble_panel(assembly.tile(tile), assembly_map_, entries_);
    });
    Outcome outcome;
    front.eliminator.factor_panel(front.view(), crew, outcome);
    accept_pivots(front, outcome);
  });
}

template <class F> auto HostMultifrontal<F>::activate(Index front, int thread) const -> ActiveFront {
  return {front, {memory_, kernels_, front, thread}, {kernels_, rules_, memory_.pivoting_workspace(thread)}, thread};
}

// Counts one of a front's equal parts as done. If the caller cancels in reply, that is kept as the failure.
template <class F> void HostMultifrontal<F>::count_progress(const ActiveFront& front, Index parts) {
  failure_->guard([&] { meter_.count(front.thread, front.index, std::max(parts, 1)); });
}

// No front is needed after a failure. Those before a pivot that is not positive are, so that the one reported does not
// depend on timing.
template <class F> bool HostMultifrontal<F>::is_needed(const ActiveFront& front) const {
  return symbolic_.tree.first_pivot[front.index] <= first_not_positive_.load(std::memory_order_relaxed) &&
         !failure_->caught();
}

#define FROND_INSTANTIATE(F) template class HostMultifrontal<F>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
