// Each rank's share of its node's cores and GPUs. The calls are collective.
#pragma once

#include "sparse/accuracy/mpi/worker.hpp"

namespace frond {

// Checks the options too, and that all the ranks have given the same `scalar_type`.
Binding bind_rank(const Transport& transport, const Options& options, int scalar_type);

// Opens a rank's GPU if its options ask for one, or if they allow one and a factorization of so many flops is worth it.
// Each rank tries once. It is then settled whether MPI gets device buffers.
template <class T> void bind_gpu(Worker<T>& worker, double flops);

std::vector<Whereabouts> survey_ranks(MPI_Comm communicator, const Options& options);

}  // namespace frond
