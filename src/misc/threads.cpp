// Asks OpenMP, the affinity mask and the control groups how many cores there are.
#include "misc/threads.hpp"

#include <omp.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>

#include "misc/control_groups.hpp"

namespace frond {
namespace {

// The CPU quota of one control group, in cores. Version 2 keeps the quota and its period in one file, and version 1 in
// two. A group without a limit says "max" or -1.
std::optional<int> quota_of(const std::filesystem::path& group, bool unified) {
  std::int64_t quota = 0;
  std::int64_t period = 0;
  if (unified) {
    std::ifstream(group / "cpu.max") >> quota >> period;
  } else {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return int((quota - 1) / period + 1);
}

bool openmp_pins_threads() { return omp_get_proc_bind() != omp_proc_bind_false && omp_get_num_places() > 0; }

cpu_set_t affinity_mask() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof(cores), &cores);
  return cores;
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& root) {
  std::optional<int> tightest;
  for (const auto& [folder, unified] : control_groups("cpu", root))
    if (const auto cores = quota_of(folder, unified)) tightest = std::min(*cores, tightest.value_or(*cores));
  return tightest;
}

int default_threads() {
  if (most_threads() == 1) return 1;
  static const std::optional<int> quota = cpu_quota();
  int cores = omp_get_num_procs();
  if (openmp_pins_threads()) {
    const cpu_set_t places = usable_cores();
    cores = CPU_COUNT(&places);
  }
  cores = std::min({cores, quota.value_or(cores), most_threads()});
  for (int level = 1; level <= omp_get_level(); ++level) cores /= omp_get_team_size(level);
  return std::clamp(cores, 1, omp_get_max_threads());
}

int most_threads() { return omp_get_active_level() >= omp_get_max_active_levels() ? 1 : omp_get_thread_limit(); }

// This reads all places, because asking for the caller's own partition of them would make GNU OpenMP pin a thread that
// it has not met before.
cpu_set_t usable_cores() {
  if (!openmp_pins_threads()) return affinity_mask();
  cpu_set_t cores{};
  std::array<int, CPU_SETSIZE> members{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    const int count = omp_get_place_num_procs(place);
    if (count > CPU_SETSIZE) return affinity_mask();
    omp_get_place_proc_ids(place, members.data());
    for (int k = 0; k < count; ++k) CPU_SET(members[k], &cores);
  }
  return cores;
}

Unpinned::Unpinned() {
  if (!openmp_pins_threads()) return;
  pinned_ = affinity_mask();
  const cpu_set_t cores = usable_cores();
  sched_setaffinity(0, sizeof(cores), &cores);
}

Unpinned::~Unpinned() {
  if (pinned_) sched_setaffinity(0, sizeof(*pinned_), &*pinned_);
}

}  // namespace frond
