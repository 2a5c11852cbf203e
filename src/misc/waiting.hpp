// Spin-waits, for delays that are too short to sleep through.
#pragma once

#include <atomic>
#include <thread>

#include "misc/types.hpp"

namespace frond {

// Leaves the core's units to its other hardware thread for a moment.
inline void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

// Waits until ready() is true. It spins at first, and then yields its core, which the awaited thread may need.
template <class Ready> void wait_until(Ready ready) {
  constexpr int most_spins = 500;
  int spins = 0;
  while (!ready()) {
    if (spins < most_spins) {
      relax();
      ++spins;
    } else {
      std::this_thread::yield();
    }
  }
}

// Waits until another thread has raised the counter to `count`.
inline void wait_for(const std::atomic<Index>& counter, Index count) {
  wait_until([&] { return counter.load(std::memory_order_acquire) >= count; });
}

}  // namespace frond
