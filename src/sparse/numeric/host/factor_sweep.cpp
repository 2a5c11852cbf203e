#include "sparse/numeric/host/factor_sweep.hpp"

namespace frond {

template <class F>
FactorSweep<F>::FactorSweep(const FrontStorage<F>& storage, const AssemblyMap& assembly_map, const Kernels<F>& kernels,
                            int team, const Monitor* monitor)
    : storage_(storage),
      symbolic_(storage.symbolic()),
      assembly_map_(assembly_map),
      schedule_(storage.layout().factoring),
      kernels_(kernels),
      dispatcher_(schedule_, team, monitor),
      meter_(symbolic_, schedule_.threads, monitor),
      progress_(schedule_.size()),
      workers_(schedule_.threads),
      hard_(symbolic_.fronts(), 0) {
  for (Index job = 0; job < schedule_.size(); ++job) {
    const Job& own = schedule_.jobs[job];
    for (Index f = own.fronts.begin; f < own.fronts.end; ++f)
      if (own.shared)
        progress_[job].reserve(tiling_of(f, own));
      else if (!is_small(f))
        for (Worker& worker : workers_) worker.progress.reserve(tiling_of(f, own));
  }
}

template <class F> FactorStatus FactorSweep<F>::factor(const F* entries, const PivotRules& rules) {
  const Method method = storage_.method();
  const bool cholesky = method == Method::cholesky;
  FirstException failure;
  failure_ = &failure;
  entries_ = entries;
  if (rules_.whole_front && (!rules.whole_front || rules.repeatable)) std::ranges::fill(hard_, 0);
  rules_ = rules;
  rules_.whole_front = rules.whole_front && !cholesky;
  not_positive_ = symbolic_.n();
  for (Index job = 0; job < schedule_.size(); ++job)
    if (const Job& own = schedule_.jobs[job]; own.shared)
      progress_[job].reset(tiling_of(own.fronts.begin, own), hard_[own.fronts.begin]);
  for (Worker& worker : workers_) worker.outcome = {};
  meter_.reset();

  dispatcher_.run(*this, Direction::upward, schedule_.threads);
  failure.rethrow();

  Outcome all;
  for (const Worker& worker : workers_) all.include(worker.outcome);
  return {
      .not_positive = not_positive_ < symbolic_.n() ? not_positive_.load() : none,
      .null = all.null,
      .failed = all.failed,
      .growth = cholesky ? 0 : std::max({all.growth.multiplier, all.growth.entry, symbolic_.fronts() > 0 ? 1.0 : 0.0}),
      .definite = !cholesky && method != Method::lu && all.growth.definite,
      .smallest_pivot = all.growth.smallest_pivot,
      .negative = all.growth.negative};
}

template <class F> void FactorSweep<F>::Progress::reserve(const Tiling& tiling) {
  if (const Index tiles = tiling.assembly.panel_tiles(); tiles > std::ssize(assembled))
    assembled = std::vector<std::atomic<Index>>(tiles);
  if (const Index blocks = tiling.factor.blocks(); blocks > std::ssize(rows)) rows = std::vector<BlockRow>(blocks);
}

template <class F> void FactorSweep<F>::Progress::reset(const Tiling& tiling, bool abandon) {
  for (Index k = 0; k < tiling.assembly.panel_tiles(); ++k) assembled[k].store(0, std::memory_order_relaxed);
  for (Index i = 0; i < tiling.factor.blocks(); ++i)
    rows[i].finished.store(0, std::memory_order_relaxed), rows[i].outcome = {};
  abandoned.store(abandon, std::memory_order_relaxed);
  settled.store(tiling.factor.pivot_blocks() == 0, std::memory_order_relaxed);
}

template <class F> Index FactorSweep<F>::tasks(Index job) const {
  const Job& own = schedule_.jobs[job];
  return own.shared ? std::max(task_count(own.fronts.begin, tiling_of(own.fronts.begin, own)), 1) : 1;
}

template <class F> void FactorSweep<F>::run(Index job, Index number, int thread) noexcept {
  const Job& own = schedule_.jobs[job];
  for (Index f = own.fronts.begin; f < own.fronts.end; ++f) {
    const Task task{f, {storage_, kernels_, f, thread}, {kernels_, rules_, storage_.workspace(thread)}, thread};
    if (own.shared) {
      const Tiling tiling = tiling_of(f, own);
      if (!goes_on(task, task_count(f, tiling))) progress_[job].abandoned = true;
      return run_tile_task(task, tiling, progress_[job], number);
    }
    if (is_small(f)) {
      if (!goes_on(task, 1)) return;
      factor_small(task);
    } else {
      const Tiling tiling = tiling_of(f, own);
      Progress& progress = workers_[thread].progress;
      progress.reset(tiling, hard_[f]);
      for (Index next = 0, count = task_count(f, tiling); next < count; ++next) {
        if (!goes_on(task, count)) return;
        run_tile_task(task, tiling, progress, next);
      }
    }
    task.assembly.ship();
  }
}

template <class F> void FactorSweep<F>::factor_small(const Task& task) {
  const Front<F>& front = task.front();
  const Range pivots{front.first_row(), front.pivots}, updates{front.pivots, front.rows};
  if (front.pivots > 0 && !hard_[task.index]) {
    Outcome outcome;
    task.assembly.assemble_panel({{pivots.begin, front.rows}, pivots}, assembly_map_, entries_);
    task.eliminator.factor_block(front, pivots, outcome);
    if (outcome.not_positive == none) task.eliminator.factor_below(front, {updates, pivots}, outcome);
    if (holds(task, outcome))
      accept(task, outcome);
    else if (rules_.whole_front)
      hard_[task.index] = 1;
    else
      return;
  }
  if (hard_[task.index])
    factor_whole_panel(task, {storage_.layout(), front.pivots, front.rows, 2 * serial_tile},
                       workers_[task.thread].progress.crew);
  if (task.assembly.forms_update() && !failure_->caught()) task.assembly.form_update({updates, updates});
}

template <class F>
void FactorSweep<F>::run_tile_task(const Task& task, const Tiling& tiling, Progress& progress, Index number) {
  if (number < tiling.assembly.panel_tiles()) {
    if (!progress.abandoned) task.assembly.assemble_panel(tiling.assembly.tile(number), assembly_map_, entries_);
    return progress.assembled[number].store(1, std::memory_order_release);
  }
  number -= tiling.assembly.panel_tiles();
  if (number < tiling.factor.panel_tiles()) {
    const auto [i, j] = tiling.factor.tile_at(number);
    return factor_panel_tile(task, tiling, progress, i, j);
  }
  number -= tiling.factor.panel_tiles();
  if (number == 0 && task.front().pivots > 0) return settle_panel(task, tiling, progress);
  progress.crew.help_until(progress.settled, task.thread);
  if (number < tiling.factor.pivot_blocks()) {
    if (!progress.abandoned) task.eliminator.reorder_left(task.front(), tiling.factor[number]);
    return;
  }
  number -= settling_tasks(tiling);
  if (number >= 0 && task.assembly.forms_update() &&
      !(rules_.whole_front ? failure_->caught() : progress.abandoned.load())) {
    task.assembly.form_update(tiling.assembly.tile(tiling.assembly.panel_tiles() + number));
  }
}

// L(i, j) = (A(i, j) - sum over p < j of L(i, p) D(p) M(j, p)^T) M(j, j)^-T D(j)^-1
template <class F>
void FactorSweep<F>::factor_panel_tile(const Task& task, const Tiling& tiling, Progress& progress, Index i, Index j) {
  const Blocking &blocking = tiling.factor, &assembly = tiling.assembly;
  const Tile tile{blocking[i], blocking[j]};
  BlockRow& row = progress.rows[i];
  const auto reach = [&](Index in_row_i, Index in_row_j) {
    wait_for(row.finished, in_row_i), wait_for(progress.rows[j].finished, in_row_j);
    return !progress.abandoned;
  };

  wait_for(
      progress
          .assembled[assembly.tile_number(assembly.block_of(tile.rows.begin), assembly.block_of(tile.columns.begin))],
      1);
  for (Index p = 0; p < j && reach(p + 1, p + 1); ++p) task.assembly.subtract_steps(tile, blocking[p], false);
  if (reach(j, i == j ? j : j + 1)) {
    if (i == j)
      task.eliminator.factor_block(task.front(), tile.columns, row.outcome);
    else
      task.eliminator.factor_below(task.front(), tile, row.outcome);
    if (!holds(task, row.outcome)) progress.abandoned = true;
  }
  ++row.finished;
}

template <class F> void FactorSweep<F>::settle_panel(const Task& task, const Tiling& tiling, Progress& progress) {
  const Blocking& blocking = tiling.factor;
  Outcome outcome;
  for (Index i = 0; i < blocking.blocks(); ++i) {
    wait_for(progress.rows[i].finished, std::min(i + 1, blocking.pivot_blocks()));
    outcome.include(progress.rows[i].outcome);
  }
  if (!progress.abandoned)
    accept(task, outcome);
  else if (rules_.whole_front)
    factor_whole_panel(task, tiling.assembly, progress.crew);
  progress.settled = 1;
}

// Whether the pivots that were chosen inside diagonal blocks may stand. Notes one that is not positive.
template <class F> bool FactorSweep<F>::holds(const Task& task, const Outcome& outcome) {
  if (outcome.not_positive == none) return !rules_.whole_front || outcome.is_stable(rules_);
  const Index position = symbolic_.tree.first_pivot[task.index] + outcome.not_positive;
  for (Index lowest = not_positive_; position < lowest && !not_positive_.compare_exchange_weak(lowest, position);) {
  }
  return false;
}

template <class F> void FactorSweep<F>::accept(const Task& task, const Outcome& outcome) {
  workers_[task.thread].outcome.include(outcome);
  storage_.set_pivoted(task.index, outcome.pivoted);
}

template <class F> void FactorSweep<F>::factor_whole_panel(const Task& task, const Blocking& assembly, Crew& crew) {
  failure_->guard([&] {
    hard_[task.index] = 1;
    Outcome outcome;
    crew.for_each(assembly.panel_tiles(), task.thread, [&](Index tile, int thread) {
      Assembly<F>(storage_, kernels_, task.index, thread).assemble_panel(assembly.tile(tile), assembly_map_, entries_);
    });
    task.eliminator.factor_panel(task.front(), crew, outcome);
    accept(task, outcome);
  });
}

template <class F> auto FactorSweep<F>::tiling_of(Index front, const Job& job) const -> Tiling {
  const Index pivots = symbolic_.pivots(front), rows = symbolic_.rows(front);
  return {{storage_.layout(), pivots, rows, job.assembly_tile}, {storage_.layout(), pivots, rows, job.tile}};
}

template <class F> Index FactorSweep<F>::settling_tasks(const Tiling& tiling) const {
  return tiling.factor.pivot_blocks() + (rules_.whole_front ? schedule_.threads - 1 : 0);
}

template <class F> Index FactorSweep<F>::task_count(Index front, const Tiling& tiling) const {
  const bool deferred = storage_.layout().places[front].fate == Fate::deferred;
  return (deferred ? tiling.assembly.panel_tiles() : tiling.assembly.tiles()) + tiling.factor.panel_tiles() +
         settling_tasks(tiling);
}

// Such a front fits in cache and needs no tiles.
template <class F> bool FactorSweep<F>::is_small(Index front) const {
  return symbolic_.rows(front) <= 2 * serial_tile && symbolic_.pivots(front) <= serial_tile;
}

// Counts one of a front's parts, and tells whether it is still needed. Fronts before a pivot that is not positive are,
// so that the one reported does not depend on timing.
template <class F> bool FactorSweep<F>::goes_on(const Task& task, Index parts) {
  failure_->guard([&] { meter_.count(task.thread, task.index, std::max(parts, 1)); });
  return symbolic_.tree.first_pivot[task.index] <= not_positive_.load(std::memory_order_relaxed) && !failure_->caught();
}

#define FROND_INSTANTIATE(F) template class FactorSweep<F>;
FROND_FOR_EACH_SCALAR(FROND_INSTANTIATE)

}  // namespace frond
