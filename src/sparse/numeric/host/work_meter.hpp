// Adds up the work of a factorization's threads, so that the caller's thread can report on it.
#pragma once

#include <atomic>
#include <vector>

#include "misc/monitor.hpp"
#include "sparse/symbolic/symbolic_factorization.hpp"

namespace frond {

class WorkMeter {
 public:
  WorkMeter(const SymbolicFactorization& symbolic, int threads, const Monitor* monitor)
      : symbolic_(symbolic),
        monitor_(monitor && monitor->reports() ? monitor : nullptr),
        done_(monitor_ ? threads : 0) {
    for (Index front = 0; front < symbolic.fronts() && monitor_; ++front) total_ += work_of(symbolic, front);
  }

  void reset() {
    for (Done& done : done_) done.work = 0;
    reported_ = 0;
  }

  // Counts one of a front's equal parts. On thread 0, which is the caller's, it throws if the caller cancels.
  void count(int thread, Index front, Index parts) {
    if (!monitor_) return;
    const double own = done_[thread].work.load(std::memory_order_relaxed) + work_of(symbolic_, front) / parts;
    done_[thread].work.store(own, std::memory_order_relaxed);
    constexpr double least_step = 1e8, most_steps = 1000;
    if (thread > 0 || own - reported_ < std::max(least_step, total_ / most_steps / double(done_.size()))) return;
    reported_ = own;
    double all = 0;
    for (const Done& done : done_) all += done.work.load(std::memory_order_relaxed);
    monitor_->report(Phase::factorization, all / total_);
  }

 private:
  struct alignas(64) Done {
    std::atomic<double> work;
  };

  const SymbolicFactorization& symbolic_;
  const Monitor* monitor_;
  std::vector<Done> done_;
  double total_ = 0, reported_ = 0;
};

}  // namespace frond
