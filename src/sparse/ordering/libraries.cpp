// Calls METIS and SuiteSparse's AMD, and shields the application from METIS's use of global state.
#include "sparse/ordering/libraries.hpp"

#include <amd.h>
#include <metis.h>
#include <pthread.h>

#include <array>
#include <cmath>
#include <csignal>
#include <cstdlib>
#include <mutex>

#include "misc/error.hpp"

namespace frond {
namespace {

// METIS seeds and draws from rand(), and installs signal handlers. It puts the old handlers back, but without their
// flags. While this guard lives, METIS has a generator of its own; afterwards the application's generator and handlers
// are restored.
class ProcessStateGuard {
 public:
  ProcessStateGuard() : application_generator_(initstate(1, generator_.data(), generator_.size())) {
    for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], nullptr, &handlers_[i]);
  }
  ProcessStateGuard(const ProcessStateGuard&) = delete;
  ProcessStateGuard& operator=(const ProcessStateGuard&) = delete;
  ~ProcessStateGuard() {
    for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &handlers_[i], nullptr);
    setstate(application_generator_);
  }

 private:
  static constexpr std::array signals{SIGABRT, SIGTERM};
  std::array<struct sigaction, signals.size()> handlers_{};
  alignas(std::int32_t) std::array<char, 128> generator_{};
  char* application_generator_;
};

std::mutex metis_mutex;

// fork() waits for any call of METIS to end. The child would otherwise inherit a lock that nobody releases, and METIS's
// signal handlers.
[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { metis_mutex.lock(); }, [] { metis_mutex.unlock(); }, [] { metis_mutex.unlock(); });

}  // namespace

Array<Index> order_by_metis(const GraphView& graph) {
  if (graph.n == 0) return {};
  // METIS takes its own index type, and no loops.
  idx_t n = graph.n;
  Array<idx_t> starts(std::size_t(n) + 1);
  Array<idx_t> adjacent;
  Array<idx_t> weights(n);
  adjacent.reserve(graph.starts[n]);
  starts[0] = 0;
  for (Index v = 0; v < graph.n; ++v) {
    for (const Index u : graph.neighbors(v))
      if (u != v) adjacent.push_back(u);
    starts[v + 1] = idx_t(adjacent.size());
    weights[v] = graph.weight(v);
  }

  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_COMPRESS] = 0;
  Array<idx_t> order(n);
  Array<idx_t> positions(n);

  const int status = [&] {
    const std::lock_guard lock(metis_mutex);
    const ProcessStateGuard guard;
    return METIS_NodeND(&n, starts.data(), adjacent.data(), weights.data(), options.data(), order.data(),
                        positions.data());
  }();
  // METIS returns this status when it has caught a SIGTERM, which was meant for the application.
  if (status == METIS_ERROR) {
    std::raise(SIGTERM);
    fail(ErrorCode::cancelled, "a signal has interrupted METIS");
  }
  if (status != METIS_OK) fail(ErrorCode::out_of_memory, "METIS could not order a graph of ", n, " vertices");
  return {order.begin(), order.end()};
}

Array<Index> order_by_amd(const GraphView& graph) {
  if (graph.n == 0 || graph.starts[graph.n] == 0) return identity_permutation(graph.n, 1);
  // AMD's time for a vertex grows as the square of its degree, so it is told to order the densest vertices last.
  constexpr Index affordable_degree = 512;
  std::array<double, AMD_CONTROL> control{};
  amd_defaults(control.data());
  const Index limit = std::max(degree_statistics(graph, 1).dense_threshold, affordable_degree);
  control[AMD_DENSE] = std::min(control[AMD_DENSE], limit / std::sqrt(graph.n));
  Array<Index> order(graph.n);
  if (amd_order(graph.n, graph.starts, graph.adjacent, order.data(), control.data(), nullptr) < AMD_OK)
    fail(ErrorCode::out_of_memory, "AMD could not order a graph of ", graph.n, " vertices");
  return order;
}

}  // namespace frond
