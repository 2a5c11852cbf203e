#pragma once

#include <sched.h>

#include <filesystem>
#include <optional>

namespace frond {

// OpenMP's choice, but no more than this caller's share of the usable cores and of the CPU quota.
int default_threads();

// The most threads that OpenMP would grant this caller: one inside a parallel region, unless nesting is on.
int most_threads();

// The cores of the caller's affinity mask or, if OpenMP pins threads, of all its places. It has then narrowed the mask
// to one place.
cpu_set_t usable_cores();

// While it lives, a thread that OpenMP has pinned may run on all the usable cores.
class Unpinned {
 public:
  Unpinned();
  Unpinned(const Unpinned&) = delete;
  Unpinned& operator=(const Unpinned&) = delete;
  ~Unpinned();

 private:
  std::optional<cpu_set_t> pinned_;
};

// The tightest CPU quota on the process's control groups and their ancestors, in cores, rounded up.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace frond
