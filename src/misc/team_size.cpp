// Decides the size of each parallel region. It guards against three hazards, in the order of this file: forks, threads
// that cannot start, and cores that are busy.
//
// The library, its modules and the command each have a copy of this file's state, and all share OpenMP's threads with
// the application. So no copy assumes that it has seen all the regions.
#include "misc/team_size.hpp"

#include <fcntl.h>
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "misc/address_space.hpp"
#include "misc/threads.hpp"

namespace frond {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Held while a pool grows, so that two callers do not both count on the same room for threads.
std::mutex pool_growth_mutex;

// Set in a forked child that has inherited a pool without its threads. This thread can then never have a team.
thread_local bool is_serial_for_good = false;

// In a child, only the pool of the thread that forked matters. OpenMP ends that pool on request, unless the thread is
// inside a region, and each process then starts a new one when it needs one.
thread_local bool has_ended_pool = false;

void before_fork() {
  has_ended_pool = !is_serial_for_good && omp_pause_resource_all(omp_pause_soft) == 0;
  pool_growth_mutex.lock();
}

void in_child() {
  pool_growth_mutex.unlock();
  is_serial_for_good = !has_ended_pool;
}

[[maybe_unused]] const int fork_handlers = pthread_atfork(
    before_fork, [] { pool_growth_mutex.unlock(); }, in_child);

// The stack size that the environment asks of OpenMP, in bytes, or zero. It is read at load time, as OpenMP reads it.
const std::size_t requested_stack = []() -> std::size_t {
  for (const char* name : {"OMP_STACKSIZE", "GOMP_STACKSIZE"}) {
    const char* text = std::getenv(name);
    if (!text) continue;
    char* unit = nullptr;
    const std::size_t count = std::strtoull(text, &unit, 10);
    while (std::isspace(static_cast<unsigned char>(*unit))) ++unit;
    const std::size_t power = *unit ? std::string_view("bkmg").find(char(std::tolower(*unit))) : 1;
    if (count > 0 && power != std::string_view::npos) return count << (10 * power);
  }
  return 0;
}();

// Tries to have `count` threads alive at once, and returns how many started.
int count_startable_threads(int count, const pthread_attr_t& attributes) {
  std::vector<pthread_t> threads(count);
  std::mutex gate;
  const auto pass = [](void* mutex) -> void* {
    const std::lock_guard lock(*static_cast<std::mutex*>(mutex));
    return nullptr;
  };
  int started = 0;
  gate.lock();
  while (started < count && pthread_create(&threads[started], &attributes, pass, &gate) == 0) ++started;
  gate.unlock();
  for (int k = 0; k < started; ++k) pthread_join(threads[k], nullptr);
  return started;
}

// Returns the size, up to `wanted`, to which a team of `size` can safely grow. The workers leave at least as much
// address space free as they take. Under a limit on threads, they take half of those that are left.
int largest_safe_size(int size, int wanted) {
  constexpr std::size_t arena_bytes = std::size_t{64} << 20;  // what malloc reserves for each thread
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (requested_stack > 0) pthread_attr_setstacksize(&attributes, requested_stack);
  std::size_t stack_bytes = 0;
  pthread_attr_getstacksize(&attributes, &stack_bytes);
  int added = wanted - size;
  while (added > 0 && !has_address_space((size - 1 + 2 * added) * (stack_bytes + arena_bytes))) added /= 2;
  try {
    const int started = added > 0 ? count_startable_threads(added + 1, attributes) : 0;
    if (started <= added) added = started / 2;
  } catch (const std::bad_alloc&) {
    added = 0;
  }
  pthread_attr_destroy(&attributes);
  return size + added;
}

// OpenMP keeps a pool of workers for each calling thread, and ends those that a region leaves out, whoever opens that
// region. To learn how many are left, each worker holds a copy of its caller's token, and the caller reads the use
// count.
using Token = std::shared_ptr<char>;

// The token is kept under a pthread key. A thread_local token would register its destructor under the loader's lock,
// which the caller already holds if it solves while its own library is being loaded.
pthread_key_t token_key;
bool has_token_key = pthread_key_create(&token_key, [](void* token) { delete static_cast<Token*>(token); }) == 0;

// Workers may outlive this library, and must not then call the key's destructor.
[[gnu::destructor]] void delete_token_key() {
  if (std::exchange(has_token_key, false)) pthread_key_delete(token_key);
}

Token* own_token() { return has_token_key ? static_cast<Token*>(pthread_getspecific(token_key)) : nullptr; }

// Gives this thread a copy of the token, or a new token if `original` is null. Returns false if that fails.
bool hold_token(const Token* original) {
  try {
    const Token* const previous = own_token();
    auto token = std::make_unique<Token>(original ? *original : std::make_shared<char>());
    if (!has_token_key || pthread_setspecific(token_key, token.get()) != 0) return false;
    std::ignore = token.release();
    delete previous;
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

int token_holders() {
  const Token* const token = own_token();
  return token ? int(token->use_count()) : 1;
}

// An upper bound on the threads in this caller's pool, the caller included.
thread_local int pool_size = 1;
// After the pool has failed to grow as far as wanted, it is not tried again before this time.
thread_local Clock::time_point next_attempt;

// Starts the workers now, while there is known to be room, and returns the size of the pool. The C library aborts if it
// cannot allocate a thread's thread-local variables on their first use, so each worker touches them here.
int start_pool(int size) {
  if (!hold_token(nullptr)) return 1;
  const Token* const callers = own_token();
#pragma omp parallel num_threads(size)
  if (omp_get_thread_num() > 0) {
    std::ignore = std::current_exception();  // this allocates the C++ runtime's variables for exceptions
    hold_token(callers);
    pool_size = 1;  // this allocates the variables of this library
  }
  return token_holders();
}

// Returns how many of the wanted threads OpenMP has or can start, and grows the pool if need be.
int ensure_pool(int wanted, Clock::time_point now) {
  if (omp_get_level() > 0) return largest_safe_size(1, wanted);  // a nested region has no pool
  pool_size = std::min(pool_size, token_holders());
  if (wanted > pool_size && now >= next_attempt) {
    const std::lock_guard lock(pool_growth_mutex);
    if (const int size = largest_safe_size(pool_size, wanted); size > pool_size) pool_size = start_pool(size);
    if (pool_size < wanted) next_attempt = now + 1s;
  }
  pool_size = std::min(pool_size, wanted);
  return pool_size;
}

// Returns the fraction of its time since the last call that this thread has waited for a core. The result is zero if
// the wait is too short to matter, or if the kernel does not tell.
double fraction_waiting_for_core() {
  thread_local double ran_before = 0;
  thread_local double waited_before = 0;
  const int file = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  if (file < 0) return 0;
  std::array<char, 80> text{};
  const bool is_read = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  if (!is_read) return 0;
  char* rest = nullptr;
  const double ran = double(std::strtoull(text.data(), &rest, 10)) - ran_before;
  const double waited = double(std::strtoull(rest, nullptr, 10)) - waited_before;
  ran_before += ran;
  waited_before += waited;
  constexpr double least_nanoseconds = 2e6;
  return ran >= 0 && waited > least_nanoseconds && 3 * waited > ran ? waited / (ran + waited) : 0;
}

// Limits a caller's teams for a while, once their threads have kept waiting for cores.
class CoreContention {
 public:
  int limit(int wanted, Clock::time_point now) const { return now < limit_expiry_ ? std::min(wanted, limit_) : wanted; }

  // A region that has waited for a core is slow, so only slow regions count toward the next measurement.
  void note_region(int threads, Clock::duration time) {
    if (time < 500us) return;
    slow_time_ += time;
    if (slow_time_ < 10ms) return;
    slow_time_ = {};
    measure(threads);
  }

 private:
  static constexpr Clock::duration shortest_duration = 200ms;
  static constexpr Clock::duration longest_duration = 3200ms;

  // Asks each thread how long it has waited. One late wake-up is normal on idle cores, so a limit takes two bad
  // measurements in a row. Each further one doubles the time for which the limit holds.
  void measure(int threads) {
    double missing_cores = 0;
#pragma omp parallel num_threads(threads) reduction(+ : missing_cores)
    missing_cores += fraction_waiting_for_core();
    const Clock::time_point now = Clock::now();
    if (missing_cores > 0 && was_contended_) {
      limit_ = std::max(threads - int(std::ceil(missing_cores)), 1);
      limit_expiry_ = now + limit_duration_;
      limit_duration_ = std::min(2 * limit_duration_, longest_duration);
    } else if (missing_cores == 0 && now >= limit_expiry_) {
      limit_duration_ = std::max(limit_duration_ / 2, shortest_duration);
    }
    was_contended_ = missing_cores > 0;
  }

  Clock::duration slow_time_{};  // the time in slow regions since the last measurement
  bool was_contended_ = false;
  int limit_ = 1;
  Clock::time_point limit_expiry_;
  Clock::duration limit_duration_ = shortest_duration;
};

thread_local CoreContention contention;

}  // namespace

TeamSize::TeamSize(int wanted, double seconds) noexcept {
  if (wanted <= 1 || is_serial_for_good) return;
  const Clock::time_point now = Clock::now();
  // A long region is exempt from the limit. It loses little at its one barrier, and it would keep its small team after
  // the cores had become free.
  constexpr double long_seconds = 0.05;
  if (seconds < long_seconds * wanted) wanted = contention.limit(wanted, now);
  wanted = std::min(wanted, most_threads());
  if (wanted > 1) threads_ = ensure_pool(wanted, now);
  start_ = now;
}

TeamSize::~TeamSize() {
  if (threads_ > 1 && omp_get_level() == 0) contention.note_region(threads_, Clock::now() - start_);
}

}  // namespace frond
