// Waits that are too short to sleep through.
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

// Spins at first, then offers its core, which the awaited thread may need.
template <class Ready> void wait_until(Ready ready) {
  constexpr int patience = 500;
  for (int tries = 0; !ready(); tries += tries < patience) tries < patience ? relax() : std::this_thread::yield();
}

inline void wait_for(const std::atomic<Index>& counter, Index count) {
  wait_until([&] { return counter.load(std::memory_order_acquire) >= count; });
}

}  // namespace frond
