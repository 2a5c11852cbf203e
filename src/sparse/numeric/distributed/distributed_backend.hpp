// The back end of several ranks. Each factors its subtrees with the host's back end or a GPU's, and its part of the
// fronts above them. All its calls but device() and enter() are collective.
#pragma once

#include <functional>

#include "misc/comm/communicator.hpp"
#include "sparse/numeric/backend.hpp"

namespace frond {

// What one rank brings to it.
struct RankResources {
  int threads = 1;
  int ordering_threads = 1;  // for work that the other ranks of the node sleep through
  int node = 0;              // the lowest of the ranks that share this one's memory
  bool is_pinned = false;    // to one core, while the node has more for each rank
  bool needs_gpu = false;    // the host may not stand in for a GPU that is too small
  int block_size = 0;        // as in the options
};

template <class T> struct RankGpu {
  std::unique_ptr<Backend<T>> backend;  // null if the rank has no GPU
  bool was_sought = false;
  bool takes_device_buffers = false;  // the communicator does, on all the ranks
};

// Collective. Opens a rank's GPU if it has not been sought yet, and a factorization of so many flops is worth it.
template <class T> using SeekGpu = std::function<void(RankGpu<T>& gpu, double flops)>;

// This rank will give `own_values` of the values. The communicator must outlive the back end.
template <class T>
std::unique_ptr<Backend<T>> make_distributed_backend(const Communicator& comm, const RankResources& resources,
                                                     Offset own_values, SeekGpu<T> seek_gpu);

}  // namespace frond
