// Parallel prefix sums, which turn the sizes of lists into their starts.
#pragma once

#include <numeric>
#include <vector>

#include "misc/array.hpp"
#include "misc/parallel.hpp"

namespace frond {

// An exclusive prefix sum in place. All elements but the last hold sizes on entry and starts on return, and the last
// receives the total. The total is also returned in 64 bits, so that the caller can tell whether it fits an I.
template <class I> Offset sizes_to_starts(Array<I>& sizes, int threads) {
  constexpr Offset grain = 1 << 15;
  const Offset count = Offset(sizes.size()) - 1;
  std::vector<Offset> before(ceil_div(count, grain) + 1, 0);
  parallel_ranges(threads, count, grain, [&](Offset begin, Offset end, int /*thread*/) {
    before[begin / grain + 1] = std::accumulate(sizes.begin() + begin, sizes.begin() + end, Offset{0});
  });
  std::partial_sum(before.begin(), before.end(), before.begin());
  parallel_ranges(threads, count, grain, [&](Offset begin, Offset end, int /*thread*/) {
    Offset start = before[begin / grain];
    for (Offset i = begin; i < end; ++i) {
      const I size = sizes[i];
      sizes[i] = I(start);
      start += size;
    }
  });
  sizes.back() = I(before.back());
  return before.back();
}

// Returns the starts of `count` lists, and then their end, where list i has size(i) items.
template <class I = Index, class Size> Array<I> starts_of(int threads, Index count, Size size) {
  Array<I> starts(std::size_t(count) + 1);
  parallel_for(threads, count, 4096, [&](Index i) { starts[i] = I(size(i)); });
  sizes_to_starts(starts, threads);
  return starts;
}

}  // namespace frond
