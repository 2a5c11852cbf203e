// Tasks that add further tasks, and loops inside them in which the idle threads of the team join.
#pragma once

#include <functional>

#include "misc/parallel.hpp"

namespace frond {

// Runs the first task and all that get added, on so many threads at most. An exception cancels the tasks that have
// not begun, and is thrown from here.
void with_tasks(int threads, const std::function<void()>& first);

// Only a task may add one.
void add_task(std::function<void()> task);

// The number of the thread that runs this task, and zero outside of tasks.
int task_thread();

// What task_for() does with a loop that is worth sharing.
void share_loop(Index count, const std::function<void(Index)>& body);

// Calls body(i) for each i below the count, on idle threads too if it is `worth_sharing`, and waits for them. The
// waiting thread takes up no other task, so the scratch space of its own stays as it is. An item with
// shared loops of its own is best put last: the caller takes that one, and the others help when they are done.
template <class Body> void task_for(Index count, bool worth_sharing, Body body) {
  if (worth_sharing && count > 1) return share_loop(count, std::ref(body));
  for (Index i = 0; i < count; ++i) body(i);
}

// Consecutive ranges of nearly equal size that cover a count. They do not depend on the thread count.
class Chunks {
 public:
  Chunks(Index items, Offset work) : items_(items), count_(Index(std::clamp<Offset>(work / least_work, 1, most))) {}

  Index count() const { return count_; }
  Index begin(Index chunk) const { return Index(Offset{items_} * chunk / count_); }

  // Calls body(chunk, begin, end) on each, as tasks.
  template <class Body> void for_each(Body body) const {
    task_for(count_, true, [&](Index chunk) { body(chunk, begin(chunk), begin(chunk + 1)); });
  }

  static constexpr Index most = 32;

 private:
  static constexpr Offset least_work = 1 << 17;
  Index items_;
  Index count_;
};

}  // namespace frond
