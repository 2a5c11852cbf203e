// Adds up the work of a factorization's threads, so that the caller's thread can report its progress.
#pragma once

#include <atomic>
#include <vector>

#include "misc/monitor.hpp"
#include "sparse/symbolic/symbolic_factorization.hpp"

namespace frond {

// It does nothing unless the monitor takes reports. Work is in the units of work_of.
class ProgressMeter {
 public:
  ProgressMeter(const SymbolicFactorization& symbolic, double total_work, int threads, const Monitor* monitor)
      : symbolic_(symbolic),
        monitor_(monitor && monitor->reports() ? monitor : nullptr),
        counters_(monitor_ ? threads : 0),
        total_work_(total_work) {}

  void reset() {
    for (Counter& counter : counters_) counter.work = 0;
    work_at_last_report_ = 0;
  }

  // Counts one of a front's equal parts. On thread 0, which is the caller's, it throws if the caller cancels.
  void count(int thread, Index front, Index parts) {
    if (!monitor_) return;
    const double own_work = counters_[thread].work.load(std::memory_order_relaxed) + work_of(symbolic_, front) / parts;
    counters_[thread].work.store(own_work, std::memory_order_relaxed);

    constexpr double least_interval = 1e8;
    constexpr double most_reports = 1000;
    const double interval = std::max(least_interval, total_work_ / most_reports / double(counters_.size()));
    if (thread > 0 || own_work - work_at_last_report_ < interval) return;
    work_at_last_report_ = own_work;
    double all_work = 0;
    for (const Counter& counter : counters_) all_work += counter.work.load(std::memory_order_relaxed);
    monitor_->report(Phase::factorization, all_work / total_work_);
  }

 private:
  struct alignas(64) Counter {
    std::atomic<double> work;
  };

  const SymbolicFactorization& symbolic_;
  const Monitor* monitor_;
  std::vector<Counter> counters_;  // one for each thread
  double total_work_;
  double work_at_last_report_ = 0;  // what thread 0 had done by then
};

}  // namespace frond
