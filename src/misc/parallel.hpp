// Parallel loops on OpenMP threads. No exception may leave a parallel region, so these catch the first one and throw it
// again after the region.
#pragma once

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>

#include "misc/team_size.hpp"
#include "misc/types.hpp"

namespace frond {

// Keeps the first exception thrown by any thread, and skips the work that follows it.
class FirstException {
 public:
  template <class Work> void guard(Work&& work) noexcept {
    if (caught()) return;
    try {
      work();
    } catch (...) {
      if (!caught_.exchange(true)) exception_ = std::current_exception();
    }
  }
  bool caught() const { return caught_.load(std::memory_order_relaxed); }
  void rethrow() const {
    if (exception_) std::rethrow_exception(exception_);
  }

 private:
  std::atomic<bool> caught_ = false;
  std::exception_ptr exception_;
};

// Calls body(begin, end, thread) on consecutive ranges of `grain` items. The ranges do not depend on the number of
// threads, and `thread` is below `threads`.
template <class I, class Body> void parallel_ranges(int threads, I count, decltype(+count) grain, Body body) {
  if (threads == 1 || count <= grain) {
    for (I begin = 0; begin < count; begin += std::min(grain, count - begin))
      body(begin, begin + std::min(grain, count - begin), 0);
    return;
  }
  FirstException failure;
  const I ranges = (count - 1) / grain + 1;
  const TeamSize team(threads);
#pragma omp parallel for schedule(dynamic) num_threads(team.threads())
  for (I range = 0; range < ranges; ++range) {
    const I begin = range * grain;
    failure.guard([&] { body(begin, begin + std::min(grain, count - begin), omp_get_thread_num()); });
  }
  failure.rethrow();
}

// Calls body(i) for each i below the count. A thread takes `grain` of them at a time.
template <class I, class Body> void parallel_for(int threads, I count, decltype(+count) grain, Body body) {
  parallel_ranges(threads, count, grain, [&](I begin, I end, int /*thread*/) {
    for (I i = begin; i < end; ++i) body(i);
  });
}

}  // namespace frond
