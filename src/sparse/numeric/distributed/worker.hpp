#pragma once

#include "misc/comm/mpi/dispatch.hpp"
#include "misc/rank_placement.hpp"
#include "sparse/numeric/distributed/rank_factors.hpp"
#include "sparse/numeric/distributed/rank_system.hpp"

namespace frond {

// What a rank's caller has passed to the call in progress.
template <class T> struct Offer {
  const char* call = nullptr;  // null to take part in any
  PatternView pattern;
  const T* values = nullptr;
  DenseView<const T> inputs[2] = {{nullptr, 0}, {nullptr, 0}};
  DenseView<T> output{nullptr, 0};
  Operation operation = Operation::plain;
};

// Where a rank runs, and what it may take there.
struct Binding {
  Options options = Options::defaults();  // with a count of threads
  int node = 0;                           // the same for ranks that share memory
  int node_rank = 0, node_ranks = 1;
  int ordering_threads = 1;  // for work that the other ranks of the node sleep through
  RankPlacement place;
};

// One rank's part of a solver. The first rank's is like the others.
template <class T> class Worker {
 public:
  // The transport must outlive it. bind_gpu is collective, and may give it a GPU for a factorization of so many flops.
  Worker(const Communicator& comm, void (*bind_gpu)(Worker&, double flops)) : comm(comm), bind_gpu(bind_gpu) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    try {
      const auto inside = enter();
      factors.reset(), gpu.reset();
    } catch (const std::exception&) {
      // The device has shut down. Calls to free what it held could crash.
      std::ignore = factors.release(), std::ignore = gpu.release();
    }
  }

  std::shared_ptr<void> enter() const { return gpu ? gpu->enter() : nullptr; }
  // For a pointer that has come from the first rank.
  template <class U> U* if_first(U* pointer) const { return comm.leads() ? pointer : nullptr; }
  // On the first rank: whether it takes all the values, and the back end gets them from there.
  bool gathers_values() const { return !options.schur.empty(); }
  T* block(int number) { return number == none ? nullptr : blocks[number].data(); }

  const Communicator& comm;
  void (*const bind_gpu)(Worker&, double);

  const Dispatch<Worker> everywhere{comm, *this};
  Binding binding;
  const Options& options = binding.options;

  Offer<T> offer;
  Partition given;         // of the caller's values
  Array<T> given_values;   // a copy of those that are on a device
  int data_device = none;  // of those values, or else of the pattern

  std::unique_ptr<Backend<T>> host, gpu;  // the second may be null
  bool has_sought_gpu = false;            // and no rank failed, without which `gpu` is not fit for use
  Backend<T>* backend = nullptr;          // the one that has its subtrees
  std::unique_ptr<RankSystem<T>> system;
  std::unique_ptr<RankFactors<T>> factors;
  const T* packed = nullptr;
  std::vector<Array<T>> blocks;
  Offset factor_bytes = 0;  // on the host, as last described
  Offset most_bytes = 0;    // that any rank needs in all
};

// For the first rank: a back end whose every call is carried out by all the workers. Its values are those that they
// were offered, whatever pointer it is given. Its blocks serve only as names, and its other arrays are whole, on the
// host.
template <class T> std::unique_ptr<Backend<T>> make_distributed_backend(Worker<T>& worker);

}  // namespace frond
