// The multifrontal factorization; see Duff and Reid, "The multifrontal solution of indefinite sparse symmetric linear
// equations". Large fronts are factored by tiles, left-looking, as in Kurzak et al., "Scheduling dense linear algebra
// operations on multicore processors": a task makes one tile from start to finish, waiting for each block of steps as
// it needs it, so the look-ahead is as deep as there are threads.
#pragma once

#include "misc/parallel.hpp"
#include "sparse/numeric/factorization.hpp"
#include "sparse/numeric/host/assembly.hpp"
#include "sparse/numeric/host/dispatcher.hpp"
#include "sparse/numeric/host/work_meter.hpp"

namespace frond {

template <class F> class FactorSweep final : Sweep {
 public:
  FactorSweep(const FrontStorage<F>& storage, const AssemblyMap& assembly_map, const Kernels<F>& kernels, int team,
              const Monitor* monitor);

  FactorStatus factor(const F* entries, const PivotRules& rules);

 private:
  // A front's tasks are, in order: the assembly tiles of its panel; the tiles of its panel; one for each block of
  // pivots, to settle the panel, and with whole_front one more for each thread, to help with that; the assembly tiles
  // of its update matrix, if it forms one.
  struct Tiling {
    Blocking assembly, factor;
  };

  struct alignas(64) BlockRow {
    std::atomic<Index> finished;  // of its tiles in the panel
    Outcome outcome;
  };

  // Of one front's tasks.
  struct Progress {
    std::vector<std::atomic<Index>> assembled;  // one for each tile that is
    std::vector<BlockRow> rows;
    std::atomic<bool> abandoned;  // the panel: a pivot is not positive, or fails the test against its whole column
    std::atomic<Index> settled;   // one when the panel is final
    Crew crew;

    void reserve(const Tiling& tiling);
    void reset(const Tiling& tiling, bool abandon);
  };

  struct alignas(64) Worker {
    Progress progress;
    Outcome outcome;
  };

  // A front and the thread that is at work on it.
  struct Task {
    Index index;
    Assembly<F> assembly;
    Eliminator<F> eliminator;
    int thread;

    const Front<F>& front() const { return assembly.front(); }
  };

  Index tasks(Index job) const override;
  void run(Index job, Index number, int thread) noexcept override;

  void factor_small(const Task& task);
  void run_tile_task(const Task& task, const Tiling& tiling, Progress& progress, Index number);
  void factor_panel_tile(const Task& task, const Tiling& tiling, Progress& progress, Index i, Index j);
  void settle_panel(const Task& task, const Tiling& tiling, Progress& progress);

  bool holds(const Task& task, const Outcome& outcome);
  void accept(const Task& task, const Outcome& outcome);
  void factor_whole_panel(const Task& task, const Blocking& assembly, Crew& crew);

  Tiling tiling_of(Index front, const Job& job) const;
  Index settling_tasks(const Tiling& tiling) const;
  Index task_count(Index front, const Tiling& tiling) const;
  bool is_small(Index front) const;
  bool goes_on(const Task& task, Index parts);

  const FrontStorage<F>& storage_;
  const SymbolicFactorization& symbolic_;
  const AssemblyMap& assembly_map_;
  const Schedule& schedule_;
  const Kernels<F>& kernels_;
  Dispatcher dispatcher_;
  WorkMeter meter_;
  std::vector<Progress> progress_;  // of each shared job
  std::vector<Worker> workers_;
  Array<char> hard_;  // fronts whose blocks have failed since whole_front was turned on, and are not tried again

  const F* entries_ = nullptr;
  PivotRules rules_;
  std::atomic<Index> not_positive_ = 0;  // the lowest such position so far, or n
  FirstException* failure_ = nullptr;
};

}  // namespace frond
