#include "sparse/numeric/host/dispatcher.hpp"

#include <omp.h>

#include <algorithm>

#include "misc/team_size.hpp"

namespace frond {
namespace {

// Holds a spin lock for its lifetime.
class SpinGuard {
 public:
  explicit SpinGuard(std::atomic_flag& locked) : locked_(locked) {
    wait_until(
        [&] { return !locked.test(std::memory_order_relaxed) && !locked.test_and_set(std::memory_order_acquire); });
  }
  SpinGuard(const SpinGuard&) = delete;
  SpinGuard& operator=(const SpinGuard&) = delete;
  ~SpinGuard() { locked_.clear(std::memory_order_release); }

 private:
  std::atomic_flag& locked_;
};

}  // namespace

Dispatcher::Dispatcher(const HostSchedule& schedule, int team_size, const Monitor* monitor)
    : schedule_(schedule), team_size_(team_size), monitor_(monitor), states_(schedule.size()) {
  ready_.reserve(schedule.size());
  begun_.reserve(schedule.size());
}

auto Dispatcher::has_lower_priority() const {
  const auto priority = direction_ == TreeDirection::upward ? &WorkUnit::upward_priority : &WorkUnit::downward_priority;
  return [this, priority](Index a, Index b) { return schedule_.units[a].*priority < schedule_.units[b].*priority; };
}

void Dispatcher::run(ScheduledTraversal& traversal, TreeDirection direction, int threads) {
  direction_ = direction;
  begun_.clear();
  available_units_ = 0;
  unfinished_units_ = schedule_.size();
  double seconds = 0;
  for (Index unit = 0; unit < schedule_.size(); ++unit) {
    UnitState& state = states_[unit];
    const Index predecessors =
        direction == TreeDirection::upward ? schedule_.children.size(unit) : schedule_.parent[unit] != none;
    state.claimed_tasks.store(0, std::memory_order_relaxed);
    state.finished_tasks.store(0, std::memory_order_relaxed);
    state.unfinished_predecessors.store(predecessors, std::memory_order_relaxed);
    state.tasks = traversal.task_count(unit);
    state.workers = 0;
    seconds += schedule_.units[unit].seconds;
    if (predecessors == 0) make_ready(unit);
  }
  if (threads == 1) {
    work(traversal, 0);
    return;
  }
  const TeamSize team(team_size_, seconds);
#pragma omp parallel num_threads(team.threads())
  if (omp_get_thread_num() < threads) work(traversal, omp_get_thread_num());
}

// One thread's loop: it joins a unit, and claims that unit's tasks until none is left.
void Dispatcher::work(ScheduledTraversal& traversal, int thread) {
  const auto all_finished = [&] { return unfinished_units_.load(std::memory_order_relaxed) == 0; };
  while (true) {
    wait_until([&] { return available_units_.load(std::memory_order_relaxed) > 0 || all_finished(); });
    if (all_finished()) return;
    const Index unit = choose_unit();
    if (unit == none) continue;
    UnitState& state = states_[unit];
    const Traced traced(monitor_, schedule_.units[unit].shared ? "shared front" : "subtrees", Span::Track::thread,
                        thread);
    while (true) {
      const Index task = state.claimed_tasks.fetch_add(1);
      if (task >= state.tasks) break;
      traversal.run_task(unit, task, thread);
      const Index finished = state.finished_tasks.fetch_add(1) + 1;
      if (finished == state.tasks) release_successors(unit);
    }
  }
}

// Returns a new unit if one is ready, or else the one whose workers have the most left to do, or else `none`.
Index Dispatcher::choose_unit() {
  const SpinGuard guard(lists_locked_);
  const auto unclaimed = [&](Index unit) {
    return states_[unit].tasks - states_[unit].claimed_tasks.load(std::memory_order_relaxed);
  };
  const auto seconds_left = [&](Index unit) {
    return schedule_.units[unit].seconds * unclaimed(unit) / states_[unit].tasks / states_[unit].workers;
  };

  Index chosen = none;
  if (ready_.empty()) {
    std::erase_if(begun_, [&](Index unit) { return unclaimed(unit) <= 0; });
    for (const Index unit : begun_)
      if (chosen == none || seconds_left(unit) > seconds_left(chosen)) chosen = unit;
  } else {
    std::pop_heap(ready_.begin(), ready_.end(), has_lower_priority());
    chosen = ready_.back();
    ready_.pop_back();
    if (states_[chosen].tasks > 1) begun_.push_back(chosen);
  }
  if (chosen != none) ++states_[chosen].workers;
  available_units_.store(Index(ready_.size() + begun_.size()), std::memory_order_relaxed);
  return chosen;
}

void Dispatcher::release_successors(Index unit) {
  const Index parent = schedule_.parent[unit];
  if (direction_ == TreeDirection::downward) {
    for (const Index child : schedule_.children[unit]) make_ready(child);
  } else if (parent != none) {
    const Index unfinished_siblings = states_[parent].unfinished_predecessors.fetch_sub(1) - 1;
    if (unfinished_siblings == 0) make_ready(parent);
  }
  --unfinished_units_;
}

void Dispatcher::make_ready(Index unit) {
  const SpinGuard guard(lists_locked_);
  ready_.push_back(unit);
  std::push_heap(ready_.begin(), ready_.end(), has_lower_priority());
  available_units_.store(Index(ready_.size() + begun_.size()), std::memory_order_relaxed);
}

}  // namespace frond
