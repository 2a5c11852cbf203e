#include "misc/team.hpp"

#include <omp.h>

#include <array>
#include <csignal>

#include "misc/tasks.hpp"
#include "misc/threads.hpp"
#include "misc/waiting.hpp"
#include "support/process.hpp"

namespace frond::test {
namespace {

// The caller stays in its work until every worker has come.
void on_every_thread(int threads, const std::function<void(int)>& work) {
  std::atomic<Index> arrived = 0;
  run_on_team(threads, [&](int thread) {
    work(thread);
    ++arrived;
    wait_for(arrived, threads);
  });
}

bool is_asleep(pid_t thread) {
  std::string status;
  std::getline(std::ifstream("/proc/self/task/" + std::to_string(thread) + "/stat"), status);
  return status.find(") S ") != std::string::npos;
}

TEST(Team, CallsEachNumberOnceAndNoneBeyondTheCount) {
  for (const int threads : {5, 2, 1, 4}) {
    std::array<std::atomic<int>, 5> calls{};
    on_every_thread(threads, [&](int thread) { ++calls.at(thread); });
    for (int thread = 0; thread < 5; ++thread) EXPECT_EQ(calls[thread], thread < threads) << threads;
  }
}

TEST(Team, LeavesNoWorkerInALoopThatHasEnded) {
  std::vector<int> counts(6, 0);
  for (int turn = 0; turn < 20'000; ++turn) parallel_for(2 + turn % 4, 6, 1, [&](int k) { ++counts[k]; });
  EXPECT_EQ(counts, std::vector<int>(6, 20'000));
}

TEST(Team, SleepsWhenIdleAndWakesAgain) {
  std::array<pid_t, 3> before{}, after{};
  on_every_thread(3, [&](int thread) { before[thread] = gettid(); });
  wait_until([&] { return is_asleep(before[1]) && is_asleep(before[2]); });
  on_every_thread(3, [&](int thread) { after[thread] = gettid(); });
  EXPECT_EQ(after, before);
}

std::atomic<bool> is_held_up = false;

void hold_up(int /*signal*/) {
  is_held_up = true;
  while (is_held_up) sched_yield();
}

// A signal handler stands in for another process that has taken the worker's core.
TEST(Team, DoesNotWaitForAWorkerThatCannotRun) {
  std::array<pid_t, 2> members{};
  on_every_thread(2, [&](int thread) { members[thread] = gettid(); });
  const auto previous = std::signal(SIGUSR1, hold_up);
  std::atomic<Index> items = 0;
  wait_until([&] { return is_asleep(members[1]); });
  tgkill(getpid(), members[1], SIGUSR1);
  wait_until([] { return is_held_up.load(); });
  for (int turn = 0; turn < 3; ++turn) {
    parallel_for(2, 100, 1, [&](int /*item*/) { ++items; });
    with_tasks(2, [&] { task_for(100, true, [&](Index /*item*/) { ++items; }); });
  }
  is_held_up = false;
  std::signal(SIGUSR1, previous);
  EXPECT_EQ(items, 600);
}

TEST(Team, EndsWithItsThread) {
  std::array<pid_t, 3> members{};
  std::thread([&] { on_every_thread(3, [&](int thread) { members[thread] = gettid(); }); }).join();
  for (const pid_t member : members) {
    ASSERT_NE(member, 0);
    wait_until([&] { return tgkill(getpid(), member, 0) != 0; });
  }
}

TEST(Team, StartsNoThreadsFromItsWorkers) {
  const int offered = omp_get_max_threads();
  on_every_thread(3, [&](int thread) {
    EXPECT_EQ(omp_get_max_threads(), thread == 0 ? offered : 1);
    const pid_t own = gettid();
    parallel_for(3, 1000, 1, [&](int /*item*/) { EXPECT_EQ(gettid(), own); });
  });
}

// OpenMP reads its environment as it loads, so the checks run in a new process.
TEST(Team, UsesAllThePlacesWhereOpenMpPinsTheCaller) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto check = [] {
    const int cores = omp_get_num_procs();
    on_every_thread(3, [&](int thread) { EXPECT_EQ(cores_in_mask(), thread == 0 ? 1 : cores); });
    const cpu_set_t usable = usable_cores();
    EXPECT_EQ(CPU_COUNT(&usable), cores);
    _exit(HasFailure());
  };
  setenv("OMP_PROC_BIND", "spread", 1);
  setenv("OMP_PLACES", "threads", 1);
  EXPECT_EXIT(check(), testing::ExitedWithCode(0), "");
  unsetenv("OMP_PROC_BIND");
  unsetenv("OMP_PLACES");
}

void branch(int depth, std::atomic<Index>& leaves) {
  if (depth == 0) return task_for(3, true, [&](Index /*item*/) { ++leaves; });
  task_for(2, true, [&](Index /*side*/) { add_task([depth, &leaves] { branch(depth - 1, leaves); }); });
}

TEST(Tasks, AllRunBeforeTheCallReturns) {
  for (const int threads : {1, 2, 5}) {
    std::atomic<Index> leaves = 0;
    with_tasks(threads, [&] { branch(9, leaves); });
    EXPECT_EQ(leaves, 3 << 9);
  }
}

TEST(Tasks, ShareALoopAmongThreadsWithDifferentNumbers) {
  std::array<std::atomic<int>, 4> items{};
  std::atomic<Index> arrived = 0;
  with_tasks(4, [&] {
    task_for(4, true, [&](Index /*item*/) {
      ++items.at(task_thread());
      ++arrived;
      wait_for(arrived, 4);
    });
  });
  for (const std::atomic<int>& count : items) EXPECT_EQ(count, 1);
}

TEST(Tasks, PassAnExceptionToTheCaller) {
  const auto throwing = [] {
    task_for(8, true, [](Index item) {
      if (item == 5) throw std::range_error("five");
    });
  };
  EXPECT_THROW(with_tasks(3, [&] { add_task(throwing); }), std::range_error);
}

}  // namespace
}  // namespace frond::test
