// The transpose map of a symmetric pattern gives the entry (j, i) for each entry (i, j).
#pragma once

#include <atomic>
#include <mutex>

#include "misc/array.hpp"
#include "misc/types.hpp"

namespace frond {

// Most solves of a matrix that is given as a triangle never need the map, so it is then found on first use. Once it is
// known it never changes, and any threads may ask for it.
class LazyTransposeMap {
 public:
  // For a pattern that is still being built.
  void set(Array<Index> entries) {
    entries_ = std::move(entries);
    is_known_ = true;
  }

  bool is_known() const { return is_known_.load(std::memory_order_acquire); }

  template <class Find> const Array<Index>& get(const Find& find) {
    if (is_known()) return entries_;
    const std::scoped_lock lock(mutex_);
    if (!is_known()) set(find());
    return entries_;
  }

 private:
  Array<Index> entries_;
  std::mutex mutex_;
  std::atomic<bool> is_known_ = false;
};

}  // namespace frond
