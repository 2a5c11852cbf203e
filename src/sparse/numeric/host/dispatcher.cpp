#include "sparse/numeric/host/dispatcher.hpp"

#include <omp.h>

#include <algorithm>

#include "misc/team_size.hpp"

namespace frond {
namespace {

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

// A job is as urgent as the longest path that waits for it. Going up, though, parents come before all leaves: their
// children's updates are still in cache, and leaves are better at filling the gaps.
Dispatcher::Dispatcher(const Schedule& schedule, int team, const Monitor* monitor)
    : schedule_(schedule), team_(team), monitor_(monitor), states_(schedule.size()) {
  constexpr int up = int(Direction::upward), down = int(Direction::downward);
  double total = 0;
  for (Index job = schedule.size() - 1; job >= 0; --job) {
    const Index parent = schedule.parent[job];
    states_[job].urgency[up] = schedule.jobs[job].seconds + (parent == none ? 0 : states_[parent].urgency[up]);
    total += schedule.jobs[job].seconds;
  }
  for (Index job = 0; job < schedule.size(); ++job) {
    double below = 0;
    for (const Index child : schedule.children[job]) below = std::max(below, states_[child].urgency[down]);
    states_[job].urgency[down] = schedule.jobs[job].seconds + below;
    if (schedule.children.size(job) > 0) states_[job].urgency[up] += total;
  }
  ready_.reserve(schedule.size());
  open_.reserve(schedule.size());
}

auto Dispatcher::less_urgent() const {
  return [this](Index a, Index b) { return states_[a].urgency[int(direction_)] < states_[b].urgency[int(direction_)]; };
}

void Dispatcher::run(Sweep& sweep, Direction direction, int threads) {
  direction_ = direction;
  open_.clear();
  on_offer_ = 0;
  unfinished_ = schedule_.size();
  double seconds = 0;
  for (Index job = 0; job < schedule_.size(); ++job) {
    State& state = states_[job];
    const Index blockers =
        direction == Direction::upward ? schedule_.children.size(job) : schedule_.parent[job] != none;
    state.claimed.store(0, std::memory_order_relaxed);
    state.finished.store(0, std::memory_order_relaxed);
    state.blockers.store(blockers, std::memory_order_relaxed);
    state.tasks = sweep.tasks(job);
    state.workers = 0;
    seconds += schedule_.jobs[job].seconds;
    if (blockers == 0) make_ready(job);
  }
  if (threads == 1) return work(sweep, 0);
  const TeamSize team(team_, seconds);
#pragma omp parallel num_threads(team.threads())
  if (omp_get_thread_num() < threads) work(sweep, omp_get_thread_num());
}

void Dispatcher::work(Sweep& sweep, int thread) {
  while (true) {
    wait_until([&] {
      return on_offer_.load(std::memory_order_relaxed) > 0 || unfinished_.load(std::memory_order_relaxed) == 0;
    });
    if (unfinished_.load(std::memory_order_relaxed) == 0) return;
    const Index job = choose();
    if (job == none) continue;
    State& state = states_[job];
    const Traced traced(monitor_, schedule_.jobs[job].shared ? "shared front" : "subtrees", Span::Track::thread,
                        thread);
    for (Index task = state.claimed++; task < state.tasks; task = state.claimed++) {
      sweep.run(job, task, thread);
      if (++state.finished == state.tasks) release_successors(job);
    }
  }
}

// A new job if there is one; otherwise the one whose workers have the most left to do.
Index Dispatcher::choose() {
  const SpinGuard guard(locked_);
  const auto unclaimed = [&](Index job) {
    return states_[job].tasks - states_[job].claimed.load(std::memory_order_relaxed);
  };
  const auto load = [&](Index job) {
    return schedule_.jobs[job].seconds * unclaimed(job) / states_[job].tasks / states_[job].workers;
  };

  Index job = none;
  if (ready_.empty()) {
    std::erase_if(open_, [&](Index other) { return unclaimed(other) <= 0; });
    for (const Index other : open_)
      if (job == none || load(other) > load(job)) job = other;
  } else {
    std::pop_heap(ready_.begin(), ready_.end(), less_urgent());
    job = ready_.back();
    ready_.pop_back();
    if (states_[job].tasks > 1) open_.push_back(job);
  }
  if (job != none) ++states_[job].workers;
  on_offer_.store(Index(ready_.size() + open_.size()), std::memory_order_relaxed);
  return job;
}

void Dispatcher::release_successors(Index job) {
  const Index parent = schedule_.parent[job];
  if (direction_ == Direction::downward) {
    for (const Index child : schedule_.children[job]) make_ready(child);
  } else if (parent != none && --states_[parent].blockers == 0) {
    make_ready(parent);
  }
  --unfinished_;
}

void Dispatcher::make_ready(Index job) {
  const SpinGuard guard(locked_);
  ready_.push_back(job);
  std::push_heap(ready_.begin(), ready_.end(), less_urgent());
  on_offer_.store(Index(ready_.size() + open_.size()), std::memory_order_relaxed);
}

}  // namespace frond
