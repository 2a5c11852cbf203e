// The calls of CUDA 13 that some toolkit since 12.0 lacks or spells otherwise. No other file asks for the version.
#pragma once

#include <cuda_runtime.h>

namespace frond {

#if CUDART_VERSION < 12050
// These toolkits give each function of the driver as their own version declares it.
// NOLINTNEXTLINE(readability-identifier-naming): the name is CUDA's
inline cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** address, unsigned /*version*/,
                                                    unsigned long long flags) {
  return cudaGetDriverEntryPoint(name, address, flags);
}
#endif

// Makes one kernel of a graph follow another. With `overlap`, it may start once the other allows that; before
// CUDA 12.3 a graph has no such edges, and it waits for the other's end.
inline cudaError_t add_edge(cudaGraph_t graph, cudaGraphNode_t from, cudaGraphNode_t to,
                            [[maybe_unused]] bool overlap) {
#if CUDART_VERSION < 12030
  return cudaGraphAddDependencies(graph, &from, &to, 1);
#else
  cudaGraphEdgeData edge{};
  if (overlap) {
    edge.from_port = cudaGraphKernelNodePortProgrammatic;
    edge.type = cudaGraphDependencyTypeProgrammatic;
  }
#if CUDART_VERSION < 13000
  return cudaGraphAddDependencies_v2(graph, &from, &to, &edge, 1);
#else
  return cudaGraphAddDependencies(graph, &from, &to, &edge, 1);
#endif
#endif
}

}  // namespace frond
