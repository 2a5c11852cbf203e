// Loops on a team of threads. No exception may leave the work of a team, so these carry it out.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>

#include "misc/team.hpp"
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

// Calls body(begin, end, thread) on consecutive ranges of `grain` items; they do not depend on the thread count.
template <class I, class Body> void parallel_ranges(int threads, I count, decltype(+count) grain, Body body) {
  if (threads == 1 || count <= grain) {
    for (I begin = 0; begin < count; begin += std::min(grain, count - begin))
      body(begin, begin + std::min(grain, count - begin), 0);
    return;
  }
  FirstException failure;
  const Offset ranges = (count - 1) / grain + 1;
  struct alignas(64) {  // a cache line of its own, apart from the variables that the body reads
    std::atomic<Offset> next = 0;
  } claims;
  run_on_team(int(std::min<Offset>(threads, ranges)), [&](int thread) {
    for (Offset range = claims.next++; range < ranges; range = claims.next++) {
      const I begin = I(range) * grain;
      failure.guard([&] { body(begin, begin + std::min(grain, count - begin), thread); });
    }
  });
  failure.rethrow();
}

template <class I, class Body> void parallel_for(int threads, I count, decltype(+count) grain, Body body) {
  parallel_ranges(threads, count, grain, [&](I begin, I end, int /*thread*/) {
    for (I i = begin; i < end; ++i) body(i);
  });
}

}  // namespace frond
