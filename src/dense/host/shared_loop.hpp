#pragma once

#include "misc/waiting.hpp"

namespace frond {

// Work-sharing for the loops of one thread: other threads that are waiting for it take some of the iterations.
class SharedLoop {
 public:
  // Calls body(item, thread) on each item, and returns when all are finished. The body must not throw.
  template <class Body> void for_each(Index items, int thread, const Body& body) {
    if (items == 1) return body(0, thread);
    body_ = &body;
    call_ = [](const void* own, Index item, int helper) { (*static_cast<const Body*>(own))(item, helper); };
    finished_.store(0, std::memory_order_relaxed);
    unclaimed_.store(items, std::memory_order_release);
    work(thread);
    wait_for(finished_, items);
  }

  // Takes items from whatever loops start, until `done` is positive.
  void help_until(const std::atomic<Index>& done, int thread) {
    const auto is_done = [&] { return done.load(std::memory_order_acquire) > 0; };
    while (!is_done()) {
      wait_until([&] { return unclaimed_.load(std::memory_order_relaxed) > 0 || is_done(); });
      work(thread);
    }
  }

 private:
  void work(int thread) {
    for (Index left = unclaimed_.load(std::memory_order_relaxed); left > 0;) {
      if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
      --left;
      call_(body_, left, thread);
      ++finished_;
    }
  }

  const void* body_ = nullptr;
  void (*call_)(const void*, Index, int) = nullptr;
  std::atomic<Index> unclaimed_ = 0;
  std::atomic<Index> finished_ = 0;
};

}  // namespace frond
