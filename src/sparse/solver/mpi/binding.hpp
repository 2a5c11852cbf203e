// Each rank's share of its node's cores and GPUs. The calls are collective.
#pragma once

#include <optional>

#include "sparse/numeric/distributed/worker.hpp"

namespace frond {

// Checks the options too, and that all the ranks have given the same `scalar_type`.
Binding bind_rank(const Communicator& comm, const Options& options, int scalar_type);

// Built for CUDA, MPICH pins host buffers in MPI_Init, which leaves device 0 current as if the application had set it.
// Returns the GPU for this rank's place on its node if that may have happened and the options are not tied to a device.
// This call is not collective.
std::optional<GpuChoice> gpu_despite_mpi_init(const Options& options, int node_rank);

// Opens a rank's GPU if its options ask for one, or if they allow one and a factorization of so many flops is worth it.
// Each rank tries once. It is then settled whether MPI gets device buffers.
template <class T> void bind_gpu(Worker<T>& worker, double flops);

std::vector<RankPlacement> survey_ranks(MPI_Comm communicator, const Options& options);

}  // namespace frond
