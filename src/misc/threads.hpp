// How many threads, and which cores, the calling thread may use.
#pragma once

#include <sched.h>

#include <filesystem>
#include <optional>

namespace frond {

// The number of threads that OpenMP would choose, but no more than this caller's share of the usable cores and of the
// CPU quota.
int default_threads();

// The most threads that OpenMP would grant this caller: one inside a parallel region, unless nesting is on.
int most_threads();

// The cores of the caller's affinity mask. If OpenMP pins threads, it has narrowed that mask to one place, so the
// result is then the cores of all its places.
cpu_set_t usable_cores();

// While this object lives, a thread that OpenMP has pinned may run on all the usable cores.
class Unpinned {
 public:
  Unpinned();
  Unpinned(const Unpinned&) = delete;
  Unpinned& operator=(const Unpinned&) = delete;
  ~Unpinned();

 private:
  std::optional<cpu_set_t> pinned_;  // the mask to restore
};

// The tightest CPU quota on the process's control groups and their ancestors, in cores, rounded up.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace frond
