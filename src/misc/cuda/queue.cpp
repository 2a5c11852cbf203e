#include "misc/cuda/queue.hpp"

namespace frond {

Graph::Graph(bool overlap) : overlap_(overlap) {
  cudaGraph_t graph = nullptr;
  check(cudaGraphCreate(&graph, 0), "create a graph");
  graph_.reset(graph);
}

void Graph::append(const void* kernel, const LaunchShape& grid, void** arguments) {
  const cudaKernelNodeParams parameters{const_cast<void*>(kernel),   grid.blocks, dim3(grid.threads),
                                        unsigned(grid.shared_bytes), arguments,   nullptr};
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddKernelNode(&node, graph_.get(), nullptr, 0, &parameters), "extend a graph");
  if (last_) check(add_edge(graph_.get(), last_, node, overlap_), "extend a graph");
  last_ = node;
}

void Graph::launch(cudaStream_t stream) {
  if (!executable_) {
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, graph_.get()), "prepare a graph");
    executable_.reset(executable);
  }
  check(cudaGraphLaunch(executable_.get(), stream), "launch a graph");
}

void Queue::send(const void* kernel, const LaunchShape& grid, void** arguments) const {
  constexpr std::size_t granted_unasked = 40 << 10;  // of 48 KiB, leaving room for static arrays
  if (grid.shared_bytes > granted_unasked)
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(grid.shared_bytes)),
          "reserve shared memory");
  if (graph_) return graph_->append(kernel, grid, arguments);
  cudaLaunchAttribute overlap{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{grid.blocks, dim3(grid.threads), grid.shared_bytes,
                                  stream_,     &overlap,           overlap_ ? 1U : 0U};
  check(cudaLaunchKernelExC(&config, kernel, arguments), "launch a kernel");
}

}  // namespace frond
