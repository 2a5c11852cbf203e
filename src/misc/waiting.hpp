// How threads wait for each other. All that spin also offer their cores, which the awaited thread may need.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "misc/types.hpp"

namespace frond {

// Leaves the core's units to its other hardware thread for a moment.
inline void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

// Spins for some microseconds at most, and returns whether that was enough.
template <class Ready> bool spin_until(Ready& ready) {
  constexpr int patience = 500;
  for (int tries = 0; tries < patience; ++tries) {
    if (ready()) return true;
    relax();
  }
  return false;
}

// For waits that are too short to sleep through.
template <class Ready> void wait_until(Ready ready) {
  if (spin_until(ready)) return;
  while (!ready()) std::this_thread::yield();
}

inline void wait_for(const std::atomic<Index>& counter, Index count) {
  wait_until([&] { return counter.load(std::memory_order_acquire) >= count; });
}

// Holds a lock that is never held for long.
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

// For waits of any length. The condition must be made of sequentially consistent atomics, and whoever makes it true
// must then ring.
class Bell {
 public:
  // A thread that is woken in vain spins again, since more work is likely to follow.
  template <class Ready> void wait_until(Ready ready) {
    while (!stay_awake_until(ready)) {
      std::unique_lock lock(mutex_);
      has_sleepers_ = true;
      if (ready()) return;
      rung_.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions): the loop asks again
    }
  }

  void ring() {
    if (!has_sleepers_) return;
    std::unique_lock lock(mutex_);
    has_sleepers_ = false;
    lock.unlock();
    rung_.notify_all();
  }

 private:
  // Waking a team takes about a hundredth of this time. On a busy core, most of it goes to other threads.
  static constexpr std::chrono::milliseconds time_awake{5};

  template <class Ready> static bool stay_awake_until(Ready& ready) {
    if (spin_until(ready)) return true;
    const auto end = std::chrono::steady_clock::now() + time_awake;
    while (std::chrono::steady_clock::now() < end) {
      std::this_thread::yield();
      if (spin_until(ready)) return true;
    }
    return false;
  }

  std::atomic<bool> has_sleepers_ = false;
  std::mutex mutex_;
  std::condition_variable rung_;
};

}  // namespace frond
