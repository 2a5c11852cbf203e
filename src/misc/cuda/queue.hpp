// Where kernels are sent: to a stream, or to the end of a graph that replays them later.
#pragma once

#include <array>

#include "misc/cuda/stream.hpp"

namespace frond {

struct LaunchShape {
  dim3 blocks;
  int threads;
  std::size_t shared_bytes = 0;
};

// A chain of kernels. It is built node by node, since a stream capture would break other threads' synchronizations.
class Graph {
 public:
  // With `overlap`, a kernel may start before the last has ended, and must call await_earlier_kernels().
  explicit Graph(bool overlap);
  void append(const void* kernel, const LaunchShape& grid, void** arguments);
  void launch(cudaStream_t stream);

 private:
  bool overlap_;
  Owned<cudaGraph_t, cudaGraphDestroy> graph_;
  Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
  cudaGraphNode_t last_ = nullptr;
};

class Queue {
 public:
  // `overlap` means what it does for a Graph.
  Queue(cudaStream_t stream, bool overlap) : stream_(stream), overlap_(overlap) {}
  explicit Queue(Graph& graph) : graph_(&graph) {}

  template <class... Parameters>
  void launch(void (*kernel)(Parameters...), const LaunchShape& grid,
              std::type_identity_t<Parameters>... arguments) const {
    std::array<void*, sizeof...(Parameters)> addresses{&arguments...};
    send(reinterpret_cast<const void*>(kernel), grid, addresses.data());
  }

 private:
  void send(const void* kernel, const LaunchShape& grid, void** arguments) const;

  cudaStream_t stream_ = nullptr;
  bool overlap_ = false;
  Graph* graph_ = nullptr;
};

}  // namespace frond
