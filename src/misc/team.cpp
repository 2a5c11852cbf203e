#include "misc/team.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <cstdint>
#include <list>
#include <new>
#include <tuple>
#include <utility>

#include "misc/address_space.hpp"
#include "misc/threads.hpp"
#include "misc/waiting.hpp"

namespace frond {
namespace {

// The address space that a worker usually takes: 8 MiB for its stack, and 64 for its arena of malloc.
constexpr std::size_t worker_bytes = std::size_t{72} << 20;

// Whether this thread must do any further work alone.
thread_local bool is_engaged = false;

class Team {
 public:
  Team() = default;
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team() {
    is_dismissed_ = true;
    for (Worker& worker : workers_) worker.bell.ring();
    for (Worker& worker : workers_) worker.thread.join();
  }

  void run(int threads, TeamWork work) {
    if (size() < threads) grow(threads);
    work_ = work;
    invitation_ = {++invitations_, threads};
    for (Worker& worker : workers_)
      if (worker.number < threads) worker.bell.ring();
    work(0);
    invitation_ = {invitations_, 0};
    callers_bell_.wait_until([&] { return busy_workers_ == 0; });
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct alignas(64) Worker {
    int number = 0;
    Bell bell;
    std::thread thread;
  };

  struct Invitation {
    std::uint32_t serial = 0;
    int threads = 0;  // zero once it is withdrawn

    bool operator==(const Invitation&) const = default;
  };

  int size() const { return int(workers_.size()) + 1; }

  void grow(int threads) {
    if (Clock::now() < next_attempt_) return;
    const Unpinned unpinned;  // for the workers to inherit
    while (size() < threads)
      if (!add_worker()) {
        next_attempt_ = Clock::now() + std::chrono::seconds(1);
        break;
      }
    callers_bell_.wait_until([&] { return started_workers_ == size() - 1; });
  }

  // Under a limit on the address space, the workers leave at least as much of it free as they take.
  bool add_worker() {
    if (!has_address_space((size() + 1) * worker_bytes)) return false;
    try {
      std::list<Worker> added(1);
      Worker& worker = added.front();
      worker.number = size();
      worker.thread = std::thread([this, &worker] { serve(worker); });
      workers_.splice(workers_.end(), added);
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  void serve(Worker& worker) {
    prepare_thread();
    ++started_workers_;
    callers_bell_.ring();
    Invitation answered;
    while (true) {
      Invitation latest;
      worker.bell.wait_until([&] {
        latest = invitation_;
        return (worker.number < latest.threads && latest != answered) || is_dismissed_;
      });
      if (is_dismissed_) return;
      // Either the caller sees this worker busy and waits for it, or the worker sees the invitation withdrawn.
      ++busy_workers_;
      if (invitation_.load() == latest) work_(worker.number);
      if (--busy_workers_ == 0) callers_bell_.ring();
      answered = latest;
    }
  }

  // The C library aborts if it cannot allocate a thread's variables on their first use. So a worker uses those of
  // this library and those for exceptions at once, while there is known to be room.
  static void prepare_thread() {
    is_engaged = true;
    std::ignore = std::current_exception();
    omp_set_num_threads(1);  // for this thread alone, so that a BLAS which follows OpenMP starts no more from it
  }

  alignas(64) std::atomic<Invitation> invitation_;
  std::atomic<bool> is_dismissed_ = false;
  TeamWork work_;

  alignas(64) std::atomic<int> busy_workers_ = 0;
  std::atomic<int> started_workers_ = 0;
  Bell callers_bell_;

  alignas(64) std::list<Worker> workers_;
  std::uint32_t invitations_ = 0;
  Clock::time_point next_attempt_;  // to grow, after one has failed
};

thread_local Team* own_team = nullptr;

// A forked child has none of the workers, and their locks may be held. It abandons the team and starts another.
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { own_team = nullptr; });

// Ends the team with its thread, unless that exits in the middle of its work. Until then, dlclose leaves the code of
// the workers in place. Destructors that run later may still solve, alone.
struct TeamOwner {
  ~TeamOwner() {
    if (!std::exchange(is_engaged, true)) delete own_team;
  }
};

// Null if there is no memory for one.
Team* find_team() {
  if (own_team || !has_address_space(worker_bytes)) return own_team;
  thread_local const TeamOwner owner;
  try {
    own_team = new Team;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  return own_team;
}

std::atomic<decltype(&run_on_team)> borrowed = nullptr;

}  // namespace

void run_on_team(int threads, TeamWork work) noexcept {
  if (const auto lender = borrowed.load()) return lender(threads, work);
  threads = is_engaged ? 1 : std::min(threads, most_threads());
  Team* const team = threads > 1 ? find_team() : nullptr;
  if (!team) return work(0);
  is_engaged = true;
  team->run(threads, work);
  is_engaged = false;
}

}  // namespace frond

void frond_borrow_teams(decltype(&frond::run_on_team) lender) {
  if (lender != frond::run_on_team) frond::borrowed = lender;
}
