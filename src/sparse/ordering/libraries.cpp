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

// METIS seeds and draws from rand(), and installs signal handlers that it puts back without their flags. For its
// lifetime this gives METIS a generator of its own, and then restores what the application had.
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

std::mutex metis_turn;

// A fork waits for its turn too. The child would otherwise inherit a lock that nobody releases, and METIS's handlers.
[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { metis_turn.lock(); }, [] { metis_turn.unlock(); }, [] { metis_turn.unlock(); });

}  // namespace

Array<Index> order_by_metis(const GraphView& graph) {
  if (graph.n == 0) return {};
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
    const std::lock_guard lock(metis_turn);
    const ProcessStateGuard guard;
    return METIS_NodeND(&n, starts.data(), adjacent.data(), weights.data(), options.data(), order.data(),
                        positions.data());
  }();
  if (status == METIS_ERROR) {  // its answer to a SIGTERM, which was meant for the application
    std::raise(SIGTERM);
    fail(ErrorCode::cancelled, "a signal has interrupted METIS");
  }
  if (status != METIS_OK) fail(ErrorCode::out_of_memory, "METIS could not order a graph of ", n, " vertices");
  return {order.begin(), order.end()};
}

Array<Index> order_by_amd(const GraphView& graph) {
  if (graph.n == 0 || graph.starts[graph.n] == 0) return identity_permutation(graph.n, 1);
  // The time for a hub grows as the square of its degree, so AMD is told to set the larger ones aside.
  constexpr Index affordable_degree = 512;
  std::array<double, AMD_CONTROL> control{};
  amd_defaults(control.data());
  const Index limit = std::max(take_census(graph, 1).highest_ordinary, affordable_degree);
  control[AMD_DENSE] = std::min(control[AMD_DENSE], limit / std::sqrt(graph.n));
  Array<Index> order(graph.n);
  if (amd_order(graph.n, graph.starts, graph.adjacent, order.data(), control.data(), nullptr) < AMD_OK)
    fail(ErrorCode::out_of_memory, "AMD could not order a graph of ", graph.n, " vertices");
  return order;
}

}  // namespace frond
