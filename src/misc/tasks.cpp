#include "misc/tasks.hpp"

#include <deque>
#include <memory>
#include <utility>

#include "misc/waiting.hpp"

namespace frond {
namespace {

// The tasks of one call of with_tasks(), oldest first.
class TaskQueue {
 public:
  void add(std::function<void()> task) {
    {
      const SpinGuard guard(locked_);
      tasks_.push_back(std::move(task));
      ++unfinished_;
      ++queued_;
    }
    bell_.ring();
  }

  // The first task is not queued, but counts as unfinished from the start.
  void run(const std::function<void()>& task) {
    failure_.guard(task);
    if (--unfinished_ == 0) bell_.ring();
  }

  void run_all() {
    while (unfinished_ > 0) {
      bell_.wait_until([&] { return queued_ > 0 || unfinished_ == 0; });
      if (const std::function<void()> task = take()) run(task);
    }
  }

  void rethrow() const { failure_.rethrow(); }

 private:
  // Empty if there is none.
  std::function<void()> take() {
    const SpinGuard guard(locked_);
    if (tasks_.empty()) return nullptr;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    --queued_;
    return task;
  }

  alignas(64) std::atomic_flag locked_;
  std::deque<std::function<void()>> tasks_;
  alignas(64) std::atomic<Index> queued_ = 0;
  std::atomic<Index> unfinished_ = 1;
  Bell bell_;
  FirstException failure_;
};

// A loop whose items go to any threads that ask. One that asks too late finds none, and leaves the body alone.
// The last item goes first, and so as a rule to the thread that started the loop.
class SharedLoop {
 public:
  SharedLoop(Index count, const std::function<void(Index)>& body) : count_(count), body_(body), unclaimed_(count) {}

  void take_part() {
    for (Index item = --unclaimed_; item >= 0; item = --unclaimed_) {
      failure.guard([&] { body_(item); });
      if (++finished_ == count_) bell_.ring();
    }
  }

  void wait() {
    bell_.wait_until([&] { return finished_ == count_; });
  }

  FirstException failure;

 private:
  Index count_;
  const std::function<void(Index)>& body_;
  std::atomic<Index> unclaimed_;
  std::atomic<Index> finished_ = 0;
  Bell bell_;
};

// Where a thread stands in with_tasks().
struct Membership {
  TaskQueue* queue = nullptr;
  int thread = 0;
  int threads = 1;
};

thread_local Membership membership;

}  // namespace

void with_tasks(int threads, const std::function<void()>& first) {
  TaskQueue queue;
  run_on_team(threads, [&](int thread) {
    const Membership outer = std::exchange(membership, {&queue, thread, threads});
    if (thread == 0) queue.run(first);
    queue.run_all();
    membership = outer;
  });
  queue.rethrow();
}

void add_task(std::function<void()> task) { membership.queue->add(std::move(task)); }

int task_thread() { return membership.thread; }

void share_loop(Index count, const std::function<void(Index)>& body) {
  const auto loop = std::make_shared<SharedLoop>(count, body);
  loop->failure.guard([&] {
    for (Index worker = 1; worker < std::min(count, membership.threads); ++worker)
      add_task([loop] { loop->take_part(); });
  });
  loop->take_part();
  loop->wait();
  loop->failure.rethrow();
}

}  // namespace frond
