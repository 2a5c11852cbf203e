// For tests of the process itself: its children, its threads and its limits.
#pragma once

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <functional>

// A sanitizer's runtime defines it.
extern "C" [[gnu::weak]] void __sanitizer_print_stack_trace();  // NOLINT(bugprone-reserved-identifier,readability-*)

namespace frond::test {

// Sanitizers cannot live with a limit on the address space, nor with a fork while another thread allocates.
inline bool is_sanitized() { return __sanitizer_print_stack_trace != nullptr; }

// For EXPECT_TRUE: a forked child gets to the end of the checks, and they hold. An alarm ends one that hangs.
inline testing::AssertionResult holds_in_child(const std::function<void()>& checks) {
  constexpr int passed = 42;  // which no library exits with
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(100);
    EXPECT_NO_THROW(checks());
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : passed);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) return testing::AssertionFailure() << "there is no child";
  if (WIFSIGNALED(status)) return testing::AssertionFailure() << "the child got signal " << WTERMSIG(status);
  if (WEXITSTATUS(status) != passed) return testing::AssertionFailure() << "its status is " << WEXITSTATUS(status);
  return testing::AssertionSuccess();
}

inline int threads_in_process() {
  return int(std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}));
}

inline int cores_in_mask() {
  cpu_set_t mask{};
  sched_getaffinity(0, sizeof(mask), &mask);
  return CPU_COUNT(&mask);
}

// While it lives, the address space can grow by so many MiB only.
class AddressLimit {
 public:
  explicit AddressLimit(rlim_t spare_mebibytes) {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    getrlimit(RLIMIT_AS, &before_);
    const rlimit limit{pages * getpagesize() + (spare_mebibytes << 20), before_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
  }
  AddressLimit(const AddressLimit&) = delete;
  AddressLimit& operator=(const AddressLimit&) = delete;
  ~AddressLimit() { setrlimit(RLIMIT_AS, &before_); }

 private:
  rlimit before_{};
};

}  // namespace frond::test
