// Loops for code that already runs inside an OpenMP task. Idle threads of the team join in.
#pragma once

#include "misc/parallel.hpp"

namespace frond {

// Calls body(i) for each i below the count, as tasks if they are `worth_sharing`, and waits for them.
template <class Body> void task_for(Index count, bool worth_sharing, Body body) {
  if (!worth_sharing || count <= 1) {
    for (Index i = 0; i < count; ++i) body(i);
    return;
  }
  FirstException failure;
#pragma omp taskloop grainsize(1) default(shared)
  for (std::size_t i = 0; i < std::size_t(count); ++i) failure.guard([&] { body(Index(i)); });
  failure.rethrow();
}

// Cuts a range of items into consecutive chunks of nearly equal size. Their number depends on the estimated `work`, and
// not on the number of threads.
class Chunks {
 public:
  Chunks(Index items, Offset work) : items_(items), count_(Index(std::clamp<Offset>(work / least_work, 1, most))) {}

  Index count() const { return count_; }
  Index begin(Index chunk) const { return Index(Offset{items_} * chunk / count_); }

  // Calls body(chunk, begin, end) on each chunk, as tasks, and waits for them.
  template <class Body> void for_each(Body body) const {
    task_for(count_, true, [&](Index chunk) { body(chunk, begin(chunk), begin(chunk + 1)); });
  }

  static constexpr Index most = 32;  // the largest number of chunks

 private:
  static constexpr Offset least_work = 1 << 17;
  Index items_;
  Index count_;
};

}  // namespace frond
