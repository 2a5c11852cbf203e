#include "misc/team_size.hpp"

#include <omp.h>

#include <atomic>
#include <thread>

#include "misc/threads.hpp"
#include "support/process.hpp"

namespace frond::test {
namespace {

// The number of threads that come to a region. The default is one too long to shrink on busy cores.
int members(int wanted, double seconds = 1e3) {
  std::atomic<int> count = 0;
  const TeamSize team(wanted, seconds);
#pragma omp parallel num_threads(team.threads())
  ++count;
  return count;
}

void forbid_threads() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{1} << 50);
  ASSERT_EQ(pthread_setattr_default_np(&attributes), 0);
}

// OpenMP reads its environment as it loads, so the checks run in a new process.
void expect_with_variable(const char* name, const char* value, void (*checks)()) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    checks();
    _exit(testing::Test::HasFailure());
  };
  setenv(name, value, 1);
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
  unsetenv(name);
}

TEST(TeamSize, IsWholeOnBothSidesOfAFork) {
  EXPECT_EQ(members(3), 3);
  EXPECT_TRUE(holds_in_child([] { EXPECT_EQ(members(3), 3); }));
  EXPECT_EQ(members(3), 3);
}

TEST(TeamSize, IsOneAfterAForkInsideARegion) {
  EXPECT_EQ(members(3), 3);
#pragma omp parallel num_threads(1)
  EXPECT_TRUE(holds_in_child([] { EXPECT_EQ(members(3), 1); }));
  EXPECT_EQ(members(3), 3);
}

TEST(TeamSize, NoticesThatAnotherRegionHasEndedWorkers) {
  const auto check = [] {
    ASSERT_EQ(members(5), 5);
    const int before = threads_in_process();
    forbid_threads();
    EXPECT_EQ(members(5), 5);
#pragma omp parallel num_threads(2)
    EXPECT_EQ(omp_get_num_threads(), 2);
    while (threads_in_process() > before - 3) std::this_thread::yield();
    EXPECT_EQ(members(5), 2);
  };
  EXPECT_TRUE(holds_in_child(check));
}

TEST(TeamSize, RespectsALimitOnThreads) {
  if (is_sanitized()) GTEST_SKIP() << "a sanitizer has threads of its own";
  EXPECT_TRUE(holds_in_child([] {
    constexpr uid_t nobody = 65534;  // since root has no such limit
    if (getuid() == 0 && setuid(nobody) != 0) forbid_threads();
    const rlimit limit{6, 6};
    ASSERT_EQ(setrlimit(RLIMIT_NPROC, &limit), 0);
    EXPECT_LE(members(16), 3);
  }));
}

TEST(TeamSize, CountsOnOpenMpsStacks) {
  if (is_sanitized()) GTEST_SKIP() << "a sanitizer needs all of its address space";
  expect_with_variable("OMP_STACKSIZE", "1 G", [] {
    const AddressLimit limit(3000);
    EXPECT_EQ(members(8), 2);
  });
}

TEST(TeamSize, ShrinksWhileThreadsWaitForACoreAndGrowsAgain) {
  if (!std::ifstream("/proc/thread-self/schedstat")) GTEST_SKIP() << "the kernel does not tell how long threads wait";
  if (omp_get_proc_bind() != omp_proc_bind_false) GTEST_SKIP() << "OpenMP places its own threads";
  const auto check = [] {
    cpu_set_t mask{};
    CPU_SET(sched_getcpu(), &mask);
    ASSERT_EQ(sched_setaffinity(0, sizeof(mask), &mask), 0);
    // Each thread spins until the other has come. The child's alarm ends a loop that would never end.
    for (int size = 2; size == 2;) {
      std::atomic<int> arrived = 0;
      const TeamSize team(2);
      size = team.threads();
#pragma omp parallel num_threads(size)
      {
        ++arrived;
        while (arrived < size) continue;
      }
    }
    EXPECT_EQ(members(2), 2);
    while (members(2, 0) < 2) std::this_thread::yield();
  };
  EXPECT_TRUE(holds_in_child(check));
}

TEST(Places, AreAllUsableWhereOpenMpPinsTheCaller) {
  expect_with_variable("OMP_PROC_BIND", "spread", [] {
    const int pinned = cores_in_mask();
    const cpu_set_t usable = usable_cores();
    EXPECT_EQ(CPU_COUNT(&usable), omp_get_num_procs());
    {
      const Unpinned unpinned;
      EXPECT_EQ(members(2), 2);
      EXPECT_EQ(cores_in_mask(), omp_get_num_procs());
    }
    EXPECT_EQ(cores_in_mask(), pinned);
  });
}

}  // namespace
}  // namespace frond::test
