#include "misc/threads.hpp"

#include <gtest/gtest.h>
#include <omp.h>
#include <sched.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <thread>

#include "numeric/trial.hpp"
#include "sparse/numeric/host/host_factorization.hpp"

namespace frond::test {
namespace {

std::optional<int> quota_with(const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = testing::TempDir() + "frond-quota-" + std::to_string(getpid());
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const std::optional<int> quota = cpu_quota(root);
  std::filesystem::remove_all(root);
  return quota;
}

TEST(Threads, QuotaIsTheTightestOnTheWayToTheRoot) {
  EXPECT_EQ(quota_with({}), std::nullopt);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000\n"}}), std::nullopt);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "50000 100000\n"}}), 1);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/jobs/one\n"},
                        {"sys/fs/cgroup/jobs/cpu.max", "250000 100000\n"},
                        {"sys/fs/cgroup/jobs/one/cpu.max", "800000 100000\n"}}),
            3);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n0::/\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "400000\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
            4);
}

TEST(Threads, DefaultFollowsTheAffinityMask) {
  if (omp_get_proc_bind() != omp_proc_bind_false) GTEST_SKIP() << "OpenMP places its own threads";
  std::thread([] {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    ASSERT_EQ(sched_setaffinity(0, sizeof mask, &mask), 0);
    EXPECT_EQ(default_threads(), 1);
  }).join();
}

TEST(Threads, DefaultSharesTheCoresInsideAParallelRegion) {
  const int cores = omp_get_num_procs(), levels = omp_get_max_active_levels();
  for (const int allowed : {1, 2}) {
    omp_set_max_active_levels(allowed);
#pragma omp parallel num_threads(2)
    EXPECT_LE(default_threads(), allowed == 1 ? 1 : std::max(cores / 2, 1));
  }
  omp_set_max_active_levels(levels);
}

// The back end is scheduled for more threads than OpenMP gives it there.
TEST(Threads, SameBitsInsideAParallelRegion) {
  const Subject host =
      subject("host", {},
              []<class F>(F, const SymbolicFactorization& symbolic, const AssemblyMap& assembly_map, Method method) {
                return make_host_factorization<F>(symbolic, assembly_map, method, 4);
              });
  const Problem problem({{{150, 2}, {120, 2}, {400, none}}}, {Method::ldlt, false, false}, Diagonal::paired);
  const auto solve = [&] {
    Trial trial(host, problem);
    trial.factor({});
    return trial.check_solve(1);
  };
  const std::vector<Number> outside = solve();
#pragma omp parallel num_threads(2)
  EXPECT_EQ(solve(), outside);
}

}  // namespace
}  // namespace frond::test
