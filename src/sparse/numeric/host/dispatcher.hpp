// Runs the units of a schedule on a team of OpenMP threads, from the leaves up or from the roots down.
//
// A unit is a sequence of tasks, which threads claim in order. A task may wait for earlier ones of its unit, and since
// those are all under way, a team of any size finishes. Unlike OpenMP's own tasks, these cost no allocation, and no
// thread goes to sleep between them.
#pragma once

#include <atomic>
#include <vector>

#include "misc/monitor.hpp"
#include "misc/waiting.hpp"
#include "sparse/numeric/host/schedule.hpp"

namespace frond {

enum class TreeDirection { upward, downward };

// What a traversal of the tree, which is a factorization or a triangular solve, does in each unit.
class ScheduledTraversal {
 public:
  virtual Index task_count(Index unit) const = 0;  // every unit has at least one task
  virtual void run_task(Index unit, Index task, int thread) noexcept = 0;

 protected:
  ~ScheduledTraversal() = default;
};

// It holds the state of one traversal at a time. The schedule is only read, and must outlive it.
class Dispatcher {
 public:
  Dispatcher(const HostSchedule& schedule, int team_size, const Monitor* monitor);

  const HostSchedule& schedule() const { return schedule_; }
  int team_size() const { return team_size_; }

  // Runs every task on the first `threads` of the team. The rest start all the same and stay idle, since GNU OpenMP
  // ends the threads that a region leaves out.
  void run(ScheduledTraversal& traversal, TreeDirection direction, int threads);

  // How many of a running unit's tasks are finished.
  const std::atomic<Index>& finished_tasks(Index unit) const { return states_[unit].finished_tasks; }

 private:
  struct alignas(64) UnitState {
    std::atomic<Index> claimed_tasks;
    std::atomic<Index> finished_tasks;
    std::atomic<Index> unfinished_predecessors;
    Index tasks;
    int workers;  // the number of threads that have joined the unit
  };

  void work(ScheduledTraversal& traversal, int thread);
  Index choose_unit();
  void release_successors(Index unit);
  void make_ready(Index unit);
  auto has_lower_priority() const;

  const HostSchedule& schedule_;
  int team_size_;
  const Monitor* monitor_;
  std::vector<UnitState> states_;
  TreeDirection direction_ = TreeDirection::upward;

  alignas(64) std::atomic_flag lists_locked_;
  std::vector<Index> ready_;                        // a heap of the units that can start, and that nobody has begun
  std::vector<Index> begun_;                        // the units that are under way and may have tasks left to claim
  alignas(64) std::atomic<Index> available_units_;  // the length of both lists, for idle threads to watch
  std::atomic<Index> unfinished_units_;
};

}  // namespace frond
