// Every parallel region takes its size from here, because GNU OpenMP hangs in a forked child, exits if it cannot start
// a thread, and spins at its barriers for threads that have no core.
#pragma once

#include <chrono>

namespace frond {

// Create one just before a parallel region, and keep it until the region ends. It may grant fewer threads than were
// wanted, so the region's results must not depend on their number.
class TeamSize {
 public:
  // `seconds` estimates the work on one thread, for a region that may run for long without a barrier.
  explicit TeamSize(int wanted, double seconds = 0) noexcept;
  TeamSize(const TeamSize&) = delete;
  TeamSize& operator=(const TeamSize&) = delete;
  ~TeamSize();

  int threads() const { return threads_; }

 private:
  std::chrono::steady_clock::time_point start_;
  int threads_ = 1;
};

}  // namespace frond
