// The multifrontal factorization; see Duff and Reid, "The multifrontal solution of indefinite sparse symmetric linear
// equations". Each front is assembled, its panel is factored, and its update matrix is formed:
//
//   [ F11 F12 ]   [ L11 ]                       [ 0 0 ]
//   [ F21 F22 ] = [ L21 ] D [ M11^T  M21^T ]  + [ 0 S ],   S = F22 - L21 D M21^T.
//
// Large fronts are factored by tiles, left-looking, as in Kurzak et al., "Scheduling dense linear algebra operations on
// multicore processors": a task makes one tile from start to finish, waiting for each block of steps as it needs it, so
// the look-ahead is as deep as there are threads.
//
// Pivots are first sought inside diagonal blocks. With PivotRules::whole_front they are then tested against their whole
// columns, and if any fails, the panel is assembled again and searched as a whole. A pivot that still fails is dropped,
// and it is for the caller to delay it.
#pragma once

#include "misc/parallel.hpp"
#include "sparse/numeric/factorization.hpp"
#include "sparse/numeric/host/assembly.hpp"
#include "sparse/numeric/host/dispatcher.hpp"
#include "sparse/numeric/host/progress_meter.hpp"

namespace frond {

template <class F> class HostMultifrontal final : ScheduledTraversal {
 public:
  HostMultifrontal(const FactorMemory<F>& memory, const AssemblyMap& assembly_map, const Kernels<F>& kernels,
                   int team_size, const Monitor* monitor);

  FactorStatus factor(const F* entries, const PivotRules& rules);

 private:
  // A front is assembled in large tiles, and its panel is factored in tiles that divide those.
  struct Tiling {
    FrontBlocking assembly;
    FrontBlocking factor;
  };

  // The state of one block row of a panel.
  struct alignas(64) BlockRow {
    std::atomic<Index> finished_tiles;
    Outcome outcome;
  };

  // What the tasks of one tiled front tell each other.
  struct PanelState {
    std::vector<std::atomic<Index>> assembled;  // for each assembly tile, one once it is assembled
    std::vector<BlockRow> rows;
    // Whether factoring by tiles was given up, because a pivot is not positive or fails against its whole column.
    std::atomic<bool> abandoned;
    std::atomic<Index> pivots_final;  // one once the panel's pivots are accepted, or have been chosen again
    Crew crew;                        // the threads that help to choose them again

    void allocate(Index assembly_tiles, Index blocks);
    void reset(const Tiling& tiling, bool abandon);
  };

  struct alignas(64) ThreadState {
    PanelState panel;  // for the fronts of its serial units
    Outcome outcome;   // for all the pivots that it has accepted
  };

  // A front, as the thread that is at work on it sees it.
  struct ActiveFront {
    Index index;
    FrontAssembler<F> assembler;
    Eliminator<F> eliminator;
    int thread;

    const Front<F>& view() const { return assembler.front(); }
  };

  void reset(const PivotRules& rules);
  FactorStatus collect_status() const;

  Index task_count(Index unit) const override;
  void run_task(Index unit, Index task, int thread) noexcept override;
  void factor_serial_unit(const WorkUnit& unit, int thread);
  void factor_in_one_piece(const ActiveFront& front);

  Tiling tiling_of(Index front, const WorkUnit& unit) const;
  Index tile_task_count(Index front, const Tiling& tiling) const;
  Index finishing_task_count(const Tiling& tiling) const;
  void run_tile_task(const ActiveFront& front, const Tiling& tiling, PanelState& panel, Index task);
  void factor_panel_tile(const ActiveFront& front, const Tiling& tiling, PanelState& panel, Index i, Index j);
  void finish_panel(const ActiveFront& front, const Tiling& tiling, PanelState& panel);

  bool test_pivots(const ActiveFront& front, const Outcome& outcome);
  void accept_pivots(const ActiveFront& front, const Outcome& outcome);
  void factor_with_whole_search(const ActiveFront& front, const FrontBlocking& assembly, Crew& crew);

  ActiveFront activate(Index front, int thread) const;
  void count_progress(const ActiveFront& front, Index parts);
  bool is_needed(const ActiveFront& front) const;

  const FactorMemory<F>& memory_;
  const SymbolicFactorization& symbolic_;
  const AssemblyMap& assembly_map_;
  const HostSchedule& schedule_;
  const Kernels<F>& kernels_;
  Dispatcher dispatcher_;
  ProgressMeter meter_;
  std::vector<PanelState> shared_panels_;  // one for each unit; only the shared units use theirs
  std::vector<ThreadState> threads_;
  // It marks the fronts whose block pivots have failed since whole_front was turned on. Those are not tried again.
  Array<char> needs_whole_search_;

  // These belong to the factorization that is under way.
  const F* entries_ = nullptr;
  PivotRules rules_;
  std::atomic<Index> first_not_positive_ = 0;  // the lowest position so far whose pivot is not positive, or n
  FirstException* failure_ = nullptr;
};

}  // namespace frond
