// Runs the jobs of a schedule on a team of OpenMP threads, in the order of the tree or against it.
//
// A job is a sequence of tasks, which threads claim in order. A task may wait for earlier ones of its job, and since
// those are all under way, a team of any size finishes. Unlike OpenMP's own tasks, these cost no allocation, and no
// thread goes to sleep between them.
#pragma once

#include <atomic>
#include <vector>

#include "misc/monitor.hpp"
#include "misc/waiting.hpp"
#include "sparse/numeric/host/schedule.hpp"

namespace frond {

enum class Direction { upward, downward };

class Sweep {
 public:
  virtual Index tasks(Index job) const = 0;  // at least one
  virtual void run(Index job, Index task, int thread) noexcept = 0;

 protected:
  ~Sweep() = default;
};

class Dispatcher {
 public:
  Dispatcher(const Schedule& schedule, int team, const Monitor* monitor);

  const Schedule& schedule() const { return schedule_; }
  int team() const { return team_; }

  // The rest of the team stays idle. It starts all the same, since GNU OpenMP ends the threads that a region leaves
  // out.
  void run(Sweep& sweep, Direction direction, int threads);

  // How many of a running job's tasks are finished.
  const std::atomic<Index>& finished(Index job) const { return states_[job].finished; }

 private:
  struct alignas(64) State {
    std::atomic<Index> claimed, finished, blockers;
    Index tasks;
    int workers;
    double urgency[2];  // in each direction
  };

  void work(Sweep& sweep, int thread);
  Index choose();
  void release_successors(Index job);
  void make_ready(Index job);
  auto less_urgent() const;

  const Schedule& schedule_;
  int team_;
  const Monitor* monitor_;
  std::vector<State> states_;
  Direction direction_ = Direction::upward;

  alignas(64) std::atomic_flag locked_;
  std::vector<Index> ready_;                 // a heap of the jobs that nobody has begun
  std::vector<Index> open_;                  // begun, and perhaps with tasks to claim
  alignas(64) std::atomic<Index> on_offer_;  // the length of both lists, for idle threads to watch
  std::atomic<Index> unfinished_;
};

}  // namespace frond
